import ms from 'ms'
import { z } from 'zod'
import { LIMITS } from '../../machines/model/limits.ts'
import { toQualifiedName } from './names.ts'
import { describe, Misfit, type Problem, problemOf } from './problems.ts'

/** `setTimeout` fires at once when it is given more. */
const MAX_DURATION_MS = 2 ** 31 - 1

export function report(context: z.RefinementCtx, { path, message, isLimit }: Problem): void {
  context.addIssue({ code: 'custom', path: [...path], message, params: { isLimit } })
}

/** Makes a transform of a function that throws a `Misfit`. */
export function converting<In, Out>(convert: (value: In) => Out): (value: In, context: z.RefinementCtx) => Out {
  return (value, context) => {
    try {
      return convert(value)
    } catch (error) {
      report(context, problemOf(error))
      return z.NEVER
    }
  }
}

/** Refuses each item of a list whose name clashes with an earlier one. */
export function uniqueNames(
  what: string,
  identify: (name: string) => string = (name) => name,
): (items: { name: string }[], context: z.RefinementCtx) => void {
  return (items, context) => {
    const seen = new Set<string>()
    for (const [index, { name }] of items.entries()) {
      const identity = identify(name)
      if (seen.has(identity)) {
        report(context, {
          path: [index, 'name'],
          message: `must be unique: an earlier ${what} is ${describe(identity)} too`,
        })
      }
      seen.add(identity)
    }
  }
}

/** A key that is present but undefined would hide a default when spread over it, and would not survive storing. */
export function withoutUndefined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T
}

const withoutNul = z.string().refine((text) => !text.includes('\0'), 'must not hold a NUL byte')

/** A name or a phrase. */
export const label = withoutNul.trim().min(1)

/** Kept to the letter, since white space can matter to a shell. */
export const command = withoutNul.refine((text) => text.trim() !== '', 'must not be empty')

export function qualifiedName(what: string): z.ZodType<string, string> {
  return z.string().transform(converting((name) => toQualifiedName(name, what)))
}

/** A file gives text wherever text is allowed, so only the library can leave the unit out. */
export const durationInput = z.union([z.string(), z.number()])

/** In milliseconds. */
export const duration = durationInput.transform(
  converting((given) => toMilliseconds(given, MAX_DURATION_MS, 'almost 25 days')),
)

/** How long to wait. A deadline is stored, so it needs no timer that long. */
export const waitDuration = durationInput.transform(
  converting((given) => toMilliseconds(given, LIMITS.waitMs, '366 days')),
)

export const timeout = duration.refine((timeoutMs) => timeoutMs > 0, 'must be longer than zero; leave it out for none')

function toMilliseconds(given: string | number, maxMs: number, inWords: string): number {
  const durationMs = typeof given === 'number' ? given : readDuration(given.trim())
  if (durationMs === undefined) {
    throw new Misfit(`must be a number with one unit, such as 50ms, 2s, 5m or 1h, not ${describe(given)}`)
  }
  if (durationMs < 0) throw new Misfit('must not be negative')
  if (durationMs > maxMs) throw new Misfit(`must be at most ${maxMs}ms, which is ${inWords}`)
  return Math.round(durationMs)
}

function readDuration(text: string): number | undefined {
  // `ms` would take a bare "30" as milliseconds, where most people mean seconds.
  return /[a-z]$/i.test(text) ? ms(text as ms.StringValue) : undefined
}

/** In the largest unit that keeps it exact. */
function toDuration(durationMs: number): string {
  const exact = (['d', 'h', 'm', 's'] as const).find((unit) => durationMs > 0 && durationMs % ms(`1${unit}`) === 0)
  return exact ? `${durationMs / ms(`1${exact}`)}${exact}` : `${durationMs}ms`
}

/** `timeoutMs: 90000` becomes `timeout: '90s'`. */
export function withDurations(fields: object): object {
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) =>
      key.endsWith('Ms') ? [key.slice(0, -'Ms'.length), toDuration(value)] : [key, value],
    ),
  )
}
