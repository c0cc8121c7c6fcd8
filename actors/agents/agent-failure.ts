import { type ErrorCategory, WorkError } from '../../machines/model/errors.ts'
import type { ExecResult } from './actor.ts'

/** Why an agent program failed, as far as it has said. */
export interface Trouble {
  words: string
  /** The HTTP status that its provider answered with. */
  status?: number
  /** Where the program's own code for the failure settles it. */
  category?: ErrorCategory
  hint?: string
}

/** `sysexits.h` calls it EX_TEMPFAIL. */
const TRY_AGAIN = 75
const MAX_TAIL_LENGTH = 64 * 1024

const STATUS = /(?:\bstatus(?: code)?|API Error|"code"):? ?([45]\d\d)\b/i
const RETRY_IN = /(?:retry|try again) (?:in|after) (\d+(?:\.\d+)?) ?(ms|s)/i
const SPENT = /quota|usage limit|credit balance|prompt is too long|context.?(window|length)/i
const UNAUTHENTICATED = /\b40[13]\b|api.key|not logged in|\/login|unauthori[sz]ed|authenticat|auth method/i
const BUSY = /\b(408|429|50[0234]|529)\b|overloaded|high demand|at capacity|rate.?limit|internal (server )?error\b./i
const UNREACHABLE =
  /timed out|connection.?(error|refused|failed|reset)|(unable to|cannot) connect|disconnected|fetch failed|\bE(CONN[A-Z]+|TIMEDOUT|NOTFOUND|AI_AGAIN)\b/i

class AgentFailed extends WorkError {
  override readonly name = 'AgentFailed'
  /** Where the backoff looks for how long to wait. */
  headers: Record<string, number> | undefined
}

export function statusIn(words: string): number | undefined {
  return Number(STATUS.exec(words)?.[1]) || undefined
}

/** A rate limit and a spent quota share their status and often their words. Only the first says when to come back. */
function categoryOf({ words, status = statusIn(words) ?? 0 }: Trouble): ErrorCategory {
  if (status === 401 || status === 403) return 'authentication'
  if (RETRY_IN.test(words)) return 'transient'
  if (SPENT.test(words)) return 'provider'
  if (status === 408 || status === 429 || status >= 500) return 'transient'
  if (UNAUTHENTICATED.test(words)) return 'authentication'
  if (status > 0) return 'provider'
  return BUSY.test(words) || UNREACHABLE.test(words) ? 'transient' : 'execution'
}

/** `printed` is what the program wrote that is not in the log. */
export function failureOf(actorName: string, trouble: Trouble, printed: string): WorkError {
  const { words, category = categoryOf(trouble), hint } = trouble
  const output = printed.slice(-MAX_TAIL_LENGTH)
  const error = new AgentFailed(category, `Actor ${actorName} failed: ${words}`, { output, hint })
  const [, wait, unit] = RETRY_IN.exec(words) ?? []
  if (wait) error.headers = { 'retry-after-ms': Number(wait) * (unit === 'ms' ? 1 : 1000) }
  return error
}

/** For a program that has ended without saying why. */
export function exitOf(actorName: string, { exitCode, signal }: ExecResult, printed: string): WorkError {
  const ending = exitCode === null ? `was killed by ${signal}` : `exited with code ${exitCode}`
  const output = printed.slice(-MAX_TAIL_LENGTH)
  return new AgentFailed(exitCode === TRY_AGAIN ? 'transient' : 'execution', `Actor ${actorName} ${ending}`, { output })
}

export function silence(idleTimeoutMs: number): Trouble {
  return {
    category: 'transient',
    words: `it made no progress for ${idleTimeoutMs} ms`,
    hint: 'Check that its provider can be reached. If it runs commands that take this long, raise its `idle_timeout`.',
  }
}

export const OUT_OF_BUDGET: Trouble = { category: 'budget', words: 'it has spent what was left of max_cost' }
