import type { StepInput } from '../../../index.ts'
import { withSnakeKeys } from '../envelope.ts'
import { bold, dim, indent, quoted, type Text, visible } from './text.ts'

// Consent counts for what was shown, so nothing here is cut short or left out.

export function verbatim(text: string): Text[] {
  return text.replace(/\n$/, '').split('\n').map(visible).map(quoted)
}

function isBranch(value: unknown): value is object {
  return typeof value === 'object' && value !== null && Object.keys(value).length > 0
}

function entry(label: string, value: unknown): Text[] {
  const title = dim(visible(label))
  if (isBranch(value)) return [title, ...indent(entries(value))]
  if (typeof value !== 'string') return [[title, ' ', JSON.stringify(value)]]
  return value.includes('\n') ? [title, ...verbatim(value)] : [[title, ' ', visible(value) || '""']]
}

function entries(value: object): Text[] {
  return Object.entries(value).flatMap(([key, inner]) => entry(Array.isArray(value) ? '-' : `${key}:`, inner))
}

/** All of a step but its name, with the keys that its file would have. */
export function stepLines(step: Omit<StepInput, 'name'>): Text[] {
  const main = step.run === undefined ? 'prompt' : 'run'
  const { [main]: does, ...rest } = step
  const body = does === undefined ? [] : verbatim(main === 'run' ? `$ ${does}` : does)
  return [...body, ...indent(entries(withSnakeKeys(rest) as object))]
}

export function heldStepLines({ name, approval: _, ...step }: Record<string, unknown>): Text[] {
  const main = typeof step.run === 'string' ? 'run' : 'prompt'
  const { [main]: does, ...rest } = step
  const given = Object.entries(rest).filter(([, value]) => value !== null)
  return [
    ['The step is ', bold(visible(String(name))), typeof does === 'string' && ':'],
    ...(typeof does === 'string' ? verbatim(does) : []),
    ...indent(entries(Object.fromEntries(given))),
  ]
}

/** For a `ctx.approval`. */
export function approvalLines(name: string, details: unknown): Text[] {
  const title = ['It asks you to approve ', bold(visible(name))]
  if (details === null) return [title]
  if (isBranch(details)) return [[title, ':'], ...indent(entries(details))]
  return [[title, ':'], ...verbatim(typeof details === 'string' ? details : JSON.stringify(details))]
}
