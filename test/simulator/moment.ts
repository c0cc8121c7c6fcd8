import { type Files, merged } from './files.ts'
import type { Deed } from './undos.ts'

export interface Call {
  id: string
  key: string
  result: unknown
  hasFiles: boolean
}

/** An edit by hand or a sync. */
export interface Change {
  from: Files
  to: Files
  base: Files
}

/** All that a checkpoint must bring back. */
export interface Moment {
  checkpointId: string | null
  steps: string[]
  outputs: unknown[]
  /** The children that the next step has had merged. */
  children: string[]
  files: Files
  base: Files
  /** Those of the unfinished step. */
  calls: Call[]
  /** Where the plan stood before the first of them, and what has been changed since by others than the step. */
  origin?: { step: string; moment: Moment; changes: Change[]; hasFiles: boolean }
  deeds: Deed[]
}

/** One run of a step, as the actor lived it. */
export interface Try {
  token: string
  name: string
  hasUndo: boolean
  before: Moment
  /** With the calls that it has begun and recorded. */
  reached: Moment
  files: Files
  /** Without what an unfinished call has written. */
  settled: Files
  /** What its calls returned, by name. */
  results: Map<string, string>
  /** It returned, and had not been stopped. No other try may be journaled as finished. */
  mayCount: boolean
  /** What it wrote may stay, though it did not finish. */
  mayStay: boolean
}

export const NOTHING: Moment = {
  checkpointId: null,
  steps: [],
  outputs: [],
  children: [],
  files: {},
  base: {},
  calls: [],
  deeds: [],
}

/** The deeds of finished steps, merged children and recorded calls. */
export function reliedOn({ deeds, calls, steps, outputs, children }: Moment) {
  const finished = steps.slice(0, outputs.length)
  return deeds.filter(
    ({ step, planId, key }) =>
      finished.includes(step) ||
      children.includes(planId) ||
      calls.some((call) => call.key === key) ||
      outputs.flat().some((output) => Object(output).planId === planId),
  )
}

export function filesWithoutCalls({ origin, files }: Moment) {
  return origin?.changes.reduce((onto, { from, to }) => merged(from, to, onto), origin.moment.files) ?? files
}

/** For files that the unfinished step has written, which go if its calls do. */
export function withFiles(moment: Moment, files: Files): Moment {
  return { ...moment, files, origin: moment.origin && { ...moment.origin, hasFiles: true } }
}
