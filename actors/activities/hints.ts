import { existsSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { isWithin } from '../../store/git/sandbox/repoint.ts'
import { hintOnConfinement } from './confined.ts'
import { environmentOf, hintOnPath, type Roots, rootsOf } from './environment.ts'
import type { Try } from './try.ts'

const NOT_FOUND = 127

/** The folders beside the project that a text names: by `../`, or as a tool resolves that in the sandbox. */
function siblingsIn(text: string, cwd: string, { project, sandbox }: Roots): string[] {
  const beside = `${dirname(sandbox)}/`
  const resolved = text
    .split(beside)
    .slice(1)
    .map((rest) => /^[\w.@-]*/.exec(rest)?.[0] ?? '')
  const relative = [...text.matchAll(/(?:\.\.\/)+([\w@][\w.@-]*)/g)]
    .filter(([path]) => !isWithin(sandbox, resolve(cwd, path)))
    .map(([, name = '']) => name)
  return [...relative, ...resolved]
    .filter((name) => name !== '' && !existsSync(beside + name))
    .map((name) => join(dirname(project), name))
    .filter((path) => path !== project && existsSync(path))
}

/** Advice on a failed command, if it failed for being in a sandbox. */
export async function hintOnFailure(
  attempt: Try,
  run: string,
  cwd: string,
  exitCode: number | null,
): Promise<string | undefined> {
  const [confined, roots] = [hintOnConfinement(attempt), await rootsOf(attempt)]
  if (confined !== undefined || !roots) return confined
  const [sibling] = siblingsIn(`${run}\n${attempt.output}`, cwd, roots)
  if (sibling) {
    return `The sandbox, at ${roots.sandbox}, has no siblings, so ${sibling} is not beside it. Name it by its absolute path, or have \`setup\` link it there. Then retry, with --reload if the action has changed.`
  }
  return exitCode === NOT_FOUND ? hintOnPath(await environmentOf(attempt), roots) : undefined
}
