import type { Action, Arguments, ArgumentValue } from './action.ts'

const PLACEHOLDER = /\{([\w-]+)\}/g
const MAX_TITLE_LENGTH = 200

/** Gives a function that fills `{name}` in a text, for each argument that the action declares or the plan has. */
export function filler(action: Action, args: Arguments): (text: string) => string {
  const declared = new Set(action.arguments.map(({ name }) => name))
  return (text) =>
    text.replace(PLACEHOLDER, (placeholder, name: string) => {
      if (Object.hasOwn(args, name)) return inWords(args[name])
      return declared.has(name) ? '' : placeholder
    })
}

/** The description's first line, or the action's name. It is in every write of the record, so a long one is cut. */
export function titleOf({ action, args }: { action: Action; args: Arguments }): string {
  const [line = ''] = filler(
    action,
    args,
  )(action.description)
    .trim()
    .split(/[\r\n]/, 1)
  const letters = Array.from(line.trimEnd() || action.name)
  return letters.length > MAX_TITLE_LENGTH ? `${letters.slice(0, MAX_TITLE_LENGTH - 1).join('')}…` : letters.join('')
}

function inWords(value: ArgumentValue = ''): string {
  const items = Array.isArray(value) ? value : [value]
  return items.map((item) => (typeof item === 'string' ? item : JSON.stringify(item))).join(', ')
}
