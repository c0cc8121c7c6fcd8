import { distance } from 'fastest-levenshtein'
import { PlanchartError } from '../../machines/model/errors.ts'
import { describe, Misfit, problemOf, quote } from './problems.ts'

const MAX_NAME_LENGTH = 200

// A leading dash would read as an option, and a leading dot as a path.
const PART = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]*$/u
// Providers choose the names of models, and those hold more: `meta/llama3.1:8b`, `claude@2025`.
const ACTOR_PART = /^[\p{L}\p{N}_@][\p{L}\p{M}\p{N}_.:@-]*$/u

/**
 * Gives a name its namespace. `what` is the kind of thing named; an `'actor'` may hold more slashes, and colons.
 *
 * @example qualify('bump', 'action') // 'local/bump'
 */
export function qualify(name: string, what: string): string {
  try {
    return toQualifiedName(name, what)
  } catch (error) {
    throw new PlanchartError('INVALID_INPUT', `The ${what} name ${problemOf(error).message}`)
  }
}

/** `qualify` for use inside a larger check: it throws a `Misfit`. */
export function toQualifiedName(name: unknown, what: string): string {
  if (typeof name !== 'string') throw new Misfit(`must be text, not ${describe(name)}`)
  const qualified = (name.includes('/') ? name : `local/${name}`).normalize()
  if (qualified.length > MAX_NAME_LENGTH) {
    throw new Misfit(`must be at most ${MAX_NAME_LENGTH} characters long, with its namespace`)
  }
  const [namespace = '', ...parts] = qualified.split('/')
  const fits = what === 'actor' ? parts.every((part) => ACTOR_PART.test(part)) : PART.test(parts.join('/'))
  if (fits && PART.test(namespace)) return qualified
  throw new Misfit(
    `must be a name or namespace/name, made of letters, digits, "_", "-" and "." and starting with a letter or digit, not ${quote(name)}`,
  )
}

/**
 * The candidate that `word` is most likely a slip for, if any is close.
 *
 * @example nearest('timout', ['name', 'timeout']) // 'timeout'
 */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const typed = fold(word)
  let best: string | undefined
  let bestDistance = Infinity
  for (const candidate of candidates) {
    const known = fold(candidate)
    const edits = distance(typed, known)
    const isSlip = edits <= Math.max(2, known.length / 3) && edits < known.length
    const isShortForm = typed.length >= 3 && known.startsWith(typed)
    if ((isSlip || isShortForm) && edits < bestDistance) {
      best = candidate
      bestDistance = edits
    }
  }
  return best
}

/** What to say of a `word` that is not among the `known` keys or arguments. */
export function notKnown(what: string, word: string, known: string[]): string {
  const guess = nearest(word, known)
  if (guess !== undefined) return `is not a known ${what}. Did you mean "${guess}"?`
  return `is not a known ${what}. ${known.length > 0 ? `Choose from: ${known.join(', ')}` : 'There are none'}`
}

/** `maxRetries`, `max-retries` and `MAX_RETRIES` are all attempts at one word. */
export function fold(word: string): string {
  return word.toLowerCase().replaceAll(/[\s_-]/g, '')
}
