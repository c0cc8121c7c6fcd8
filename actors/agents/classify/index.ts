import { type ErrorCategory, PlanchartError, type Remedy, WorkError } from '../../../machines/model/errors.ts'
import type { Cause } from '../../../machines/model/failure.ts'
import { printable } from '../../../store/logs/printable.ts'
import type { Secrets } from '../../../store/secrets.ts'
import { categoryOf, retryAfterMsOf } from './category.ts'
import { attempt, cluesOf, get, isText } from './clues.ts'
import { messageOf, stackOf, typeOf } from './describe.ts'

const MAX_TYPE_LENGTH = 200
const MAX_MESSAGE_LENGTH = 4000
const MAX_TRACEBACK_LENGTH = 8000
const MODEL_CATEGORIES = new Set<unknown>(['transient', 'provider', 'execution'])

interface Known {
  category: ErrorCategory
  hint?: string
  remedy?: Remedy
  output?: string
  childId?: string
}

/**
 * Turns anything that was thrown into a cause that is safe to store. It never throws.
 *
 * @example classify({ status: 429, message: 'Slow down' }, 'function', secrets).category // 'transient'
 */
export function classify(thrown: unknown, mode: string, secrets: Secrets): Cause {
  // Masked before it is cut, or the cut could leave half a secret.
  const clean = (text: string, maxLength: number): string => shorten(secrets.mask(printable(text)).trimEnd(), maxLength)
  const clues = cluesOf(thrown)
  const { category, hint, remedy, output, childId }: Known = attempt(() => known(thrown)) ?? {
    category: categoryOf(clues),
  }
  const retryAfterMs = category === 'transient' ? retryAfterMsOf(clues) : undefined
  const exceptionType = clean(typeOf(thrown), MAX_TYPE_LENGTH) || 'Error'
  const message = clean(messageOf(thrown), MAX_MESSAGE_LENGTH) || exceptionType
  return {
    category,
    message,
    exceptionType,
    // A command that printed nothing has no traceback: our own stack would only mislead.
    traceback: clean(typeof output === 'string' ? output : stackOf(thrown), MAX_TRACEBACK_LENGTH) || message,
    mode: mode || 'runtime',
    ...(isText(hint) && { hint: clean(hint, MAX_MESSAGE_LENGTH) }),
    ...(remedy && { remedy }),
    ...(childId !== undefined && { childId }),
    ...(retryAfterMs !== undefined && { retryAfterMs }),
  }
}

/** A module actor that imports `planchart/ai` has a WorkError class of its own. */
function isFromAnotherCopy(thrown: unknown): thrown is Known {
  return get(thrown, 'name') === 'WorkError' && MODEL_CATEGORIES.has(get(thrown, 'category'))
}

function known(thrown: unknown): Known | undefined {
  if (thrown instanceof WorkError || isFromAnotherCopy(thrown)) return thrown
  if (!(thrown instanceof PlanchartError)) return undefined
  return { category: thrown.code === 'IO_ERROR' || thrown.code === 'STORE_BUSY' ? 'resource' : 'execution' }
}

/** Keeps both ends: a stack says most at its start, and a command's output at its end. */
function shorten(text: string, maxLength: number): string {
  const half = maxLength / 2 - 2
  const kept = text.length > maxLength ? `${text.slice(0, half)} … ${text.slice(-half)}` : text
  // The round trip mends a surrogate pair that was cut, and lets go of the long string that a slice would keep alive.
  return Buffer.from(kept).toString()
}
