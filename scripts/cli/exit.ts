import { type ErrorCode, PlanchartError, type PlanView } from '../../index.ts'

export const EXIT = { ok: 0, failed: 1, usage: 2, notFound: 3, conflict: 4, stoppedShort: 5, interrupted: 130 } as const

const BY_CODE: Record<ErrorCode, number> = {
  INVALID_INPUT: EXIT.usage,
  LIMIT_EXCEEDED: EXIT.usage,
  NOT_FOUND: EXIT.notFound,
  ALREADY_EXISTS: EXIT.conflict,
  ILLEGAL_STATE: EXIT.conflict,
  PLAN_OWNED: EXIT.conflict,
  STORE_BUSY: EXIT.conflict,
  STORE_DAMAGED: EXIT.failed,
  STORE_TOO_NEW: EXIT.failed,
  IO_ERROR: EXIT.failed,
  CLOSED: EXIT.stoppedShort,
}

/** A person was asked, and did not say yes. */
export class Declined extends Error {}

export function exitCodeOfError(error: unknown): number {
  if (error instanceof Declined) return EXIT.stoppedShort
  return error instanceof PlanchartError ? BY_CODE[error.code] : EXIT.failed
}

/** For a command that set the plan to work, and has seen it come to rest. */
export function exitCodeOfWork({ state, applied, warnings }: PlanView & { warnings?: string[] }): number {
  // A push that failed is a failure of the command that made it, and of no later one.
  if (warnings?.includes(applied?.push?.error ?? '')) return EXIT.failed
  if (state === 'complete' || state === 'applied') return EXIT.ok
  if (state === 'errored') return EXIT.failed
  return state === 'constrained' ? EXIT.conflict : EXIT.stoppedShort
}

/** A failure is worse than a refusal, and a refusal than a plan that only waits. */
export function worstOf(exitCodes: number[]): number {
  const unfinished = exitCodes.filter((code) => code !== EXIT.ok)
  return unfinished.length > 0 ? Math.min(...unfinished) : EXIT.ok
}
