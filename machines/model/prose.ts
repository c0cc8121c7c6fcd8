import type { Action, Arguments, ArgumentValue } from './action.ts'

const PLACEHOLDER = /\{([\w-]+)\}/g

/** Gives a function that fills `{name}` in a text, for each argument that the action declares. */
export function filler(action: Action, args: Arguments): (text: string) => string {
  const words = new Map(
    action.arguments.map(({ name }) => [name, Object.hasOwn(args, name) ? inWords(args[name]) : '']),
  )
  return (text) => text.replace(PLACEHOLDER, (placeholder, name: string) => words.get(name) ?? placeholder)
}

function inWords(value: ArgumentValue = ''): string {
  const items = Array.isArray(value) ? value : [value]
  return items.map((item) => (typeof item === 'string' ? item : JSON.stringify(item))).join(', ')
}
