import { InvalidArgumentError, Option } from 'commander'
import type { UseOptions } from '../../index.ts'

export type Pairs = Record<string, string>

export function flag(syntax: string, description: string): Option {
  return new Option(syntax, description)
}

/** A flag that collects its values. Any other takes only one. */
export class ListOption extends Option {
  constructor(syntax: string, description: string) {
    super(syntax, `${description}; may be repeated`)
  }
}

export function repeated(syntax: string, description: string): Option {
  return new ListOption(syntax, description).argParser<string[] | undefined>((value, earlier: string[] = []) => [
    ...earlier,
    value,
  ])
}

/** Only the first `=` divides, so a value may hold anything. */
export function pairs(name: string, description: string): Option {
  return new ListOption(`${name} <key=value>`, description).argParser<Pairs | undefined>(
    (pair, earlier: Pairs = {}) => {
      const divide = pair.indexOf('=')
      if (divide < 1) throw new InvalidArgumentError('Write it as key=value.')
      const key = pair.slice(0, divide)
      if (Object.hasOwn(earlier, key)) throw new InvalidArgumentError(`"${key}" is given twice.`)
      return { ...earlier, [key]: pair.slice(divide + 1) }
    },
  )
}

export function count(syntax: string, description: string): Option {
  return flag(syntax, description).argParser((value) => {
    if (/^[1-9]\d{0,14}$/.test(value)) return Number(value)
    throw new InvalidArgumentError('It must be a whole number above zero.')
  })
}

export const yes = flag('-y, --yes', 'do not ask first')
/** For a command that never asks, and that people give `--yes` from habit. */
export const neverAsks = flag('-y, --yes', 'do not ask first').hideHelp()
export const detach = flag('--detach', 'hand the plan to the workers, and do not wait for it')
export const noUndo = flag('--no-undo', 'skip the undos, and leave what the steps did outside the sandbox')
export const request = flag('--request <id>', 'refuse unless this request, which you were shown, is still the open one')
export const by = flag('--by <who>', 'who decides, for the journal (default: your user name)')
export const reason = flag('-r, --reason <text>', 'why, for the record')
export const update = flag('--update', 'replace the one that has this name')
export const include = repeated('--include <glob>', 'copy these ignored files, such as .env, into the sandbox')
export const base = flag('--base <ref>', 'start from this branch, tag or commit, and not from the files on disk')
export const automationProfile = flag(
  '--automation-profile <name>',
  'how far plans go unasked: manual, review, cautious, trusted, ci or one of your own',
)

export function invariants(description: string): Option {
  return new ListOption('--invariant <text>', description).argParser<string[] | undefined>((text, earlier = []) => {
    if (text.trim() === '') throw new InvalidArgumentError('It must not be empty.')
    return [...earlier, text.trim()]
  })
}

export interface NewPlanFlags {
  arg?: Pairs
  key?: string
  label?: Pairs
  commands?: UseOptions['commands']
}

export const newPlan = [
  pairs('--arg', "a value for one of the action's arguments"),
  flag('--key <key>', 'take the plan that has this key, if there is one, and make no other'),
  pairs('--label', 'a label to find the plan by'),
  flag('--commands <which>', "what agent programs may run: the plan's checks, what you approve, or all").choices([
    'checks',
    'ask',
    'all',
  ]),
]

export const message = flag('-m, --message <text>', "the commit's message (default: the action's description)")

export const landing = [
  flag('--branch <name>', "commit to this new branch, or finish the plan's draft, and leave the checkout alone"),
  message,
  flag('--commit-per-step', 'make one commit for each step that changed something'),
  flag('--verify', "run the project's pre-commit and commit-msg hooks"),
  flag('--push', 'then push the branch, never with force'),
]

export const confine = flag(
  '--confine',
  'let programs write only to the sandbox, and reach only the hosts that they need',
)
