import type { Action, Script, ScriptOptions } from './action.ts'
import { listPaths } from './paths.ts'

/** What a shell reads as one word or skips: here-documents, quotes, escapes and comments. */
const INERT = /<<-?\s*['"]?(\w+)['"]?(?:.*\n)*?\s*\1$|'[^']*'|"(?:\\[^]|[^"\\])*"|\\[^]|(?<=^|\s)#.*/gm
/** Line breaks and semicolons that only continue a command, or belong to an `if`, a loop or a group. */
const JOINTS = /(?<=&&|\|\|?|\b(?:then|do|else|in)|[{(])\s*\n|[;\n]\s*(?=(?:then|do|done|else|elif|fi|esac)\b|[})])|;;/g
const STOPS_ON_ERROR = /\bset\s+(?:[-+]\w+\s+)*(?:-[a-zA-Z]*e|-o\s+errexit)/

/** The interpreter that a script's first line names, with its one argument. */
export function interpreterOf(run: string): string[] | undefined {
  return /^#![ \t]*(\S+)[ \t]*(.*)/
    .exec(run)
    ?.slice(1)
    .map((word) => word.trim())
    .filter(Boolean)
}

/** The programs that would run these scripts, besides `sh`. */
export function interpretersOf(action: Action, scripts: Partial<Script>[]): string[] {
  return scripts.flatMap(({ run, shell = action.shell }) =>
    run === undefined ? [] : (interpreterOf(run)?.slice(0, 1) ?? (shell === 'bash' ? [shell] : [])),
  )
}

/** Under plain `sh`, only the last of several commands decides whether a script fails. */
function canHideFailure({ run, shell }: ScriptOptions & { run?: string }, separators: RegExp): boolean {
  if (run === undefined || shell !== undefined || run.startsWith('#!')) return false
  const code = run.replace(INERT, (inert) => (inert.startsWith('#') ? '' : '_'))
  const commands = code.replace(JOINTS, ' ').split(STOPS_ON_ERROR.test(code) ? /$^/ : separators)
  return commands.filter((command) => command.trim() !== '').length > 1
}

/** A warning, if one of the action's commands could fail unnoticed. */
export function warnOfHiddenFailures({ shell, setup, steps, validations, invariants }: Action): string[] {
  if (shell !== undefined) return []
  const [list, listOrPipe] = [/[;\n]/, /[;\n]|(?<!\|)\|(?!\|)/]
  const names = [
    ...(setup && canHideFailure(setup, list) ? ['setup'] : []),
    ...steps.filter((step) => canHideFailure(step, list)).map(({ name }) => name),
    // `npm test | tee log` passes whatever the tests do.
    ...validations.filter((validation) => canHideFailure(validation, listOrPipe)).map(({ name }) => name),
    ...invariants.filter(({ check: run }) => canHideFailure({ run }, listOrPipe)).map(({ text }) => text),
  ]
  if (names.length === 0) return []
  const fix = 'Add `shell: bash` to the action to stop at the first failure, or `shell: sh` to keep it so.'
  return [`Under sh without \`set -e\`, only the last command can fail ${listPaths(names)}. ${fix}`]
}
