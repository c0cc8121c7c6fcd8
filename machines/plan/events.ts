import type { RetryPolicy } from '../model/action.ts'
import type { Pool, Usage } from '../model/budget.ts'
import type { CallOutcome, Drop } from '../model/calls.ts'
import type { Choice } from '../model/decisions.ts'
import type { Cause } from '../model/failure.ts'
import type { ParentLink } from '../model/family.ts'
import type { Applied, ApplyIntent, Revision } from '../model/files.ts'
import type { Json, JsonObject } from '../model/json.ts'
import type { ApplyRequest, Candidate, Goal, Head, Plan, ProjectLink } from '../model/plan.ts'
import type { Definition, NewCheckpoint, PlannedStep, ValidationResult } from '../model/records.ts'
import type { Verdict, Wait } from '../model/waits.ts'
import type { Facts } from './gate.ts'

/** The chart has no clock and no source of ids, so every event brings the time and one fresh id. */
export interface Stamp {
  at: string
  id: string
}

/** The steps from index `from` on. */
export interface StepsFrom {
  from: number
  steps: PlannedStep[]
}

/** Where a rollback leads. */
export interface Restoration {
  head: Head
  baseId: string
  label: string
  nextStep: number
  totalSteps: number
  /** Finished steps from this index on are undone. */
  firstUndone: number
  /** The steps still to do, if the action has been reloaded since the checkpoint. */
  revised: StepsFrom | null
}

/** Where undoing a decision leads. */
export type Reversion = Pick<Plan, 'head' | 'baseId' | 'nextStep'>

/** What the chart needs to know of a step that is about to start. */
export interface StepStart {
  name: string
  /** The step as a person would be shown it, and its digest. Only a step that may be held has them. */
  shown?: { details: Json; digest: string }
  approval?: boolean
  keepPartial?: boolean
  pools?: Pool[]
}

/** What lies ahead in execute, which the record does not hold. It lets one commit end a step and begin the next. */
export interface Outlook {
  step?: StepStart
  /** The sandbox lacks the dependencies of its files. */
  needsSetup: boolean
  validations: 'none' | 'in execute' | 'at apply'
}

export interface Reload {
  definition: Definition
  actionFile: string | null
  revised: StepsFrom | null
}

/** What a move back does about undos. */
export interface UndoOptions {
  skip?: boolean
  /** A descendant has started a step that has one, or a fork's source has left it one. */
  inChildren?: boolean
  /** They are left until the plan is started, which the same command goes on to do. */
  defer?: boolean
}

/** What people and hosts ask for. */
export type Request =
  | { type: 'START'; goal: Goal }
  | { type: 'ADVANCE'; goal: Goal; apply?: ApplyRequest }
  | { type: 'RETRY'; goal?: Goal; apply?: ApplyRequest; fresh?: boolean; undo?: UndoOptions }
  /** `now` ends a sleep. `by` approves, if a step is held. A paused plan takes a `reload` only as it goes on. */
  | {
      type: 'RESUME'
      as?: 'retry' | 'recovery' | 'wake'
      goal?: Goal
      now?: boolean
      by?: string
      fresh?: boolean
      undo?: UndoOptions
      reload?: Reload
    }
  | ({ type: 'VERDICT'; mayApply?: boolean } & Verdict)
  | { type: 'SIGNAL'; name: string; payload: Json; signalId: string | null; mayApply?: boolean }
  | { type: 'PAUSE'; now: boolean; keep?: boolean; reason: 'command' | 'shutdown' }
  /** `isBlameless`: none of the plan's own work was running, so it cannot have been what killed its owner. */
  | { type: 'INTERRUPT'; message: string; isBlameless?: boolean }
  | { type: 'ROLLBACK'; to: Restoration; as?: 'fork'; undo?: UndoOptions }
  | { type: 'EXTEND'; steps: PlannedStep[] }
  /** `next` says what becomes of the first unfinished step: a `replaced` one has given its place to another. */
  | { type: 'EDIT'; steps: PlannedStep[]; summary: string; next: 'kept' | 'changed' | 'replaced' }
  | { type: 'VALIDATE' }
  | { type: 'PROMPT'; text: string }
  /** With nowhere to go back to, everything is kept. */
  | { type: 'CORRECT'; decisionId: string; guidance: string; to: Reversion | null; undo?: UndoOptions }
  | { type: 'REPLAN'; reason?: string; undo?: UndoOptions }
  | ({ type: 'RELOAD' } & Reload)
  | { type: 'SYNC'; merged: { revision: Revision; conflicts: string[] } | null }
  | { type: 'PUSH' }
  /** `planId` is the plan that has been made to undo this one. */
  | { type: 'TAKE_BACK'; planId: string }
  | { type: 'CANCEL'; reason?: string; undo?: UndoOptions }

/** What the scheduler and the activities report. */
export type Report =
  | { type: 'ADMIT' }
  | { type: 'CHECKED'; facts: Facts }
  | { type: 'STRATEGIZED'; steps: PlannedStep[]; listed: boolean; choice: Choice }
  | { type: 'PREPARED'; outlook: Outlook }
  | ({ type: 'STEP_START' } & StepStart)
  | {
      type: 'STEP_DONE'
      name: string
      output: Json
      revision: Revision | null
      added: PlannedStep[]
      question?: string
      outlook?: Outlook
    }
  /** A child plan has stopped short, and needs a person. */
  | { type: 'HOLD' }
  /** The open wait ends the try. */
  | { type: 'SUSPEND' }
  /** A call differs from the recorded one, so the step has to start again without that. */
  | { type: 'DIVERGED'; drop: Drop }
  /** The files are those of `head`, with the person's later checkpoints `kept` on top. `undo` is set if any is owed. */
  | { type: 'DROPPED'; drop: Drop; count: number; head: Head; kept: NewCheckpoint[]; undo?: UndoOptions }
  | { type: 'UNDO' }
  | { type: 'UNDONE' }
  /** A validation has failed. `step` may be added up to `limit.attempts` times, and then the plan fails with the cause. */
  | { type: 'FIX'; step: PlannedStep; problem: string; limit?: { attempts: number; cause: Cause; policy: RetryPolicy } }
  | { type: 'EXECUTED'; validated: boolean }
  /** `inPlace`: one call within a try failed, and a retry repeats only that. `onlyReplayed`: it recorded no new call. */
  | { type: 'FAILED'; cause: Cause; policy: RetryPolicy; jitter: number; inPlace?: boolean; onlyReplayed?: boolean }
  /** A recovered plan takes up the backoff that it was in. */
  | { type: 'BACK_OFF' }
  | { type: 'WAKE' }
  | { type: 'LOCKED' }
  | { type: 'MERGED'; candidate: Candidate }
  /** The candidate has passed the invariants and the validations. Hooks may have reworded its `intent`. */
  | { type: 'PASSED'; intent?: ApplyIntent }
  | { type: 'INTEND'; intent: ApplyIntent }
  | { type: 'WITHDRAW' }
  | { type: 'APPLIED'; applied: Applied }
  | { type: 'RESTORED' }

/** Bookkeeping, which changes no state. */
export type Note =
  | { type: 'CHECKPOINT'; checkpoint: Omit<NewCheckpoint, 'checkpointId'>; keep?: boolean }
  | { type: 'SANDBOX'; writing?: boolean; keep?: boolean; checkout?: Plan['checkout'] }
  | { type: 'VALIDATED'; result: ValidationResult }
  | { type: 'USAGE'; step: string | null; usage: Partial<Usage> }
  | { type: 'DECIDE'; decisionId: string; parentId: string; choice: Choice; call?: string }
  /** `revision` is set if it changed files. `position` counts the step's calls, this one included. */
  | { type: 'CALL_DONE'; outcome: CallOutcome; position: number; revision: Revision | null }
  | { type: 'CALL_STARTED'; name: string; idempotencyKey: string }
  | { type: 'CALL_VOIDED'; callId: string }
  /** A strategist's calls have no files and no undo, so they are dropped on the spot. */
  | { type: 'FORGET'; drop: Drop }
  /** A call has succeeded after this many repeats. */
  | { type: 'REFUND'; retries: number }
  /** With null, the open wait is given up. */
  | { type: 'WAIT'; wait: Wait | null }
  /** It is sent again with `output` if a command fails after it has written one. */
  | { type: 'UNDOABLE'; idempotencyKey: string; output?: string }
  | { type: 'UNDO_DONE'; name: string; planId: string; deeds: string[]; skipped: boolean; heir?: string }
  /** A child's work, merged onto this checkpoint. */
  | { type: 'CHILD_DONE'; childId: string; link: ParentLink; onto: string; commit: string | null }
  | { type: 'PUSHED'; remote: string | null; error: string | null }
  | { type: 'DELEGATE'; waiting: boolean }
  | { type: 'RELOCATE'; moved: ProjectLink['moved']; actionFile: string | null }
  | { type: 'ANNOTATE'; details: JsonObject }
  | { type: 'WARN'; message: string }

export type Unstamped = Request | Report | Note
export type PlanEvent = Unstamped & Stamp
export type EventOf<Type extends PlanEvent['type']> = Extract<PlanEvent, { type: Type }>
