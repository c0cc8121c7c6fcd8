import type { Call } from './calls.ts'
import type { Chain } from './decisions.ts'
import type { Definition, PlannedStep } from './records.ts'
import { Trail } from './trail.ts'
import type { Deed, Start } from './undos.ts'

/** A finished step. Its output stays in the journal, at this sequence number. */
export interface Result {
  name: string
  sequence: number
  checkpointId: string
  calls: Trail<Call>
}

/** All that a rollback restores besides files. */
export interface Line {
  steps: Trail<PlannedStep>
  results: Trail<Result>
  /** The definition that listed these steps, or null if a strategist or a person chose them. */
  listedBy: Definition | null
  decisions: Chain | null
  /** The decision that those made in steps hang from. */
  strategyId: string | null
  /** Those of the first unfinished step, and that step as it was when it made them. */
  calls: Trail<Call>
  caller: PlannedStep | undefined
  /** The names of the held steps that a person has rejected. */
  rejected: readonly string[]
  deeds: Trail<Deed>
  /** The latest start of the first unfinished step, if it has an undo. */
  start: Start | undefined
}

/** Shared by the many steps that make no call. Nothing is ever added to it. */
export const NO_CALLS: Trail<Call> = Trail.of()

export function emptyLine(decisions: Chain | null): Line {
  const unfinished = { calls: NO_CALLS, caller: undefined, start: undefined }
  return {
    steps: Trail.of(),
    results: Trail.of(),
    listedBy: null,
    decisions,
    strategyId: null,
    rejected: [],
    deeds: Trail.of(),
    ...unfinished,
  }
}

/** `{ ...line, ...changes }`, for the events of every step. `amend` says why it is spelled out. */
export function amendLine(line: Line, changes: Partial<Line>): Line {
  const { steps, results, listedBy, decisions, strategyId, calls, caller, rejected, deeds, start } = line
  return Object.assign(
    { steps, results, listedBy, decisions, strategyId, calls, caller, rejected, deeds, start },
    changes,
  )
}

export function withCall(calls: Trail<Call>, call: Call): Trail<Call> {
  return calls.length === 0 ? Trail.of([call]) : calls.with(calls.length, [call])
}

export function withDeed(line: Line, deed: Deed): Line {
  return line.deeds.find(deed.name) ? line : { ...line, deeds: line.deeds.with(line.deeds.length, [deed]) }
}

/** How many of the calls stay when the one with this id is dropped; with null, none. */
export function keptCalls(calls: Trail<Call>, from: string | null | undefined): number {
  const index = from ? calls.slice().findIndex(({ name }) => name === from) : 0
  return index < 0 ? calls.length : index
}

/** The deeds that stay with these calls. One that was cut short goes too, since it will get a new key. */
export function deedsWith({ deeds, results }: Line, kept: Trail<Call>): Trail<Deed> {
  const keys = new Set(kept.slice().map(({ idempotencyKey }) => idempotencyKey))
  const stays = (deed: Deed): boolean => deed.kind !== 'call' || deed.stepIndex < results.length || keys.has(deed.name)
  return Trail.of(deeds.slice().filter(stays))
}
