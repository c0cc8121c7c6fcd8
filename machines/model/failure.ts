import type { RetryPolicy } from './action.ts'
import type { ErrorCategory, Remedy } from './errors.ts'
import type { Phase } from './plan.ts'

/** What went wrong, as the worker that saw it reports it. */
export interface Cause {
  category: ErrorCategory
  message: string
  exceptionType: string
  /** A stack trace, or the tail of a command's output. */
  traceback: string
  /** The kind of actor that failed, or `runtime`. */
  mode: string
  /** Advice that is more exact than the category's. */
  hint?: string
  remedy?: Remedy
  /** The descendant plan that it began in. */
  childId?: string
  retryAfterMs?: number
}

/** One failed try: the cause, and what the chart made of it. */
export interface Failure extends Omit<Cause, 'retryAfterMs'> {
  phase: Phase
  stepIndex: number | null
  attempt: number
  retryCount: number
  maxRetries: number
  at: string
}

/** The longest wait that a timer can hold. */
const MAX_DELAY_MS = 2 ** 31 - 1

export function isRetriable(category: ErrorCategory): boolean {
  return category === 'transient'
}

export function mayRetry({ retries }: { retries: number }, failed: { cause: Cause; policy: RetryPolicy }): boolean {
  return isRetriable(failed.cause.category) && retries < failed.policy.maxRetries
}

/**
 * Doubles with each retry, then takes 50–100% of that by `jitter` (0 to 1), so that plans which failed together
 * do not come back together. It is never less than the server asked for.
 */
export function backoffMs(policy: RetryPolicy, retries: number, jitter: number, retryAfterMs = 0): number {
  const ceiling = Math.min(policy.initialDelayMs * 2 ** Math.min(retries, 40), policy.maxDelayMs)
  return Math.min(Math.ceil(Math.max(ceiling * (0.5 + jitter / 2), retryAfterMs)), MAX_DELAY_MS)
}

/** A failure that the chart itself has found. */
export function ownCause(category: ErrorCategory, exceptionType: string, message: string): Cause {
  return { category, message, exceptionType, traceback: message, mode: 'runtime' }
}
