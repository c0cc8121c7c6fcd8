import type { Json } from './json.ts'
import type { Trail } from './trail.ts'

/** What is given again of an error. */
export interface CallError {
  name: string
  message: string
  status?: number
  code?: string | number
}

/** How a call ended. With neither a result nor an error, it gave nothing. */
export interface CallOutcome {
  /** Its name, and how often the try had used that name before: `fetch#0`. */
  callId: string
  name: string
  /** Of its kind and its input. */
  digest: string
  idempotencyKey: string
  result?: Json
  error?: CallError
  /** For a wait: the sequence number of the signal that it took. */
  signal?: number
}

/** A recorded call. Its result stays in the journal, at this sequence number. */
export interface Call {
  /** The call's id. A call that was made again has a second entry, which takes the place of the first. */
  name: string
  digest: string
  idempotencyKey: string
  sequence: number
  /** `void`: it failed, the try ended with that error, and so it is to be made again. */
  status: 'done' | 'failed' | 'void'
  signal?: number
  hasFiles: boolean
  /** The last live checkpoint before it. */
  after: string | null
}

/** The latest entry of each call, in the order in which the calls were first recorded. */
export function latestOf(calls: Trail<Call>): Map<string, Call> {
  return new Map(calls.slice().map((call) => [call.name, call]))
}

export function countOf(calls: Trail<Call>): number {
  return [...latestOf(calls).values()].filter(({ status }) => status !== 'void').length
}

/** Calls that are to be dropped before the step runs again: this one and all after it, or else all. */
export interface Drop {
  from?: string
  /** Completes "…, because". */
  reason: string
}
