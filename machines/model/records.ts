import type { Action, Arguments, Step } from './action.ts'
import type { Usage } from './budget.ts'
import type { CallOutcome } from './calls.ts'
import type { NewDecision } from './decisions.ts'
import type { Failure } from './failure.ts'
import type { Applied, ApplyIntent, Revision } from './files.ts'
import type { Invariant } from './invariants.ts'
import type { Json, JsonObject } from './json.ts'
import type { CheckpointKind, Position } from './plan.ts'
import type { UndoReason } from './undos.ts'
import type { Verdict, Wait } from './waits.ts'

/** A plan's own copy of what it was asked to do. */
export interface Definition {
  action: Action
  args: Arguments
  /** Those of the arguments that are not defaults, which a reload may change. */
  givenArgs: Arguments
}

/** A step in a plan. `added` marks those that came after the strategy, which a reload leaves alone. */
export interface PlannedStep extends Step {
  added?: true
}

export interface NewCheckpoint {
  checkpointId: string
  kind: CheckpointKind
  stepIndex: number | null
  label: string
  /** The checkpoint whose files these started from. */
  parentId: string | null
  revision: Revision | null
  conflicts: string[]
  /** For a base: the branch that the project was on. */
  branch?: string | null
  /** For a child's merge: which child. */
  child?: { name: string; planId: string }
}

export type GuardName = 'action' | 'actors' | 'tools' | 'policy' | 'rollback' | 'resources' | 'validations'

/** One guard's verdict at the gate. */
export interface Check {
  /** One of the seven, or the name of a guard of the host's. */
  name: GuardName | (string & {})
  passed: boolean
  message: string
}

export interface ValidationResult {
  name: string
  mode: 'required' | 'informational'
  passed: boolean
  message: string
}

/** What the chart's actions ask to have journaled. The list of types may grow. */
export type JournalRecord =
  | ({ type: 'plan.created' } & Definition)
  | ({ type: 'action.reloaded' } & Definition)
  | { type: 'plan.state_changed'; from: Position; to: Position }
  | { type: 'plan.warning'; message: string }
  | { type: 'plan.replanned' }
  | { type: 'plan.prompted'; text: string; question: string | null }
  | { type: 'plan.corrected'; decisionId: string; mode: 'revert' | 'append'; guidance: string }
  | { type: 'input.requested'; question: string }
  /** `files` and `ref` say what it changed in a project. A child, a plan with no project and format 1 have neither. */
  | ({ type: 'plan.applied' } & Applied & Partial<Pick<ApplyIntent, 'files' | 'ref' | 'change'>>)
  | { type: 'plan.undo_planned'; planId: string }
  | { type: 'plan.push_requested' }
  | { type: 'plan.pushed'; remote: string | null; error: string | null }
  | { type: 'preflight.checked'; checks: Check[] }
  | { type: 'invariant.reconciled'; invariants: Invariant[]; overridden: Invariant[] }
  | ({ type: 'decision.created' } & NewDecision)
  | { type: 'usage.reported'; step: string | null; usage: Partial<Usage> }
  /** The steps from index `from` on are now these. `listed`: they follow the action's own list. `edited`: they no longer do. */
  | { type: 'steps.planned'; from: number; steps: PlannedStep[]; listed: boolean; edited?: true }
  | { type: 'step.started'; stepIndex: number; name: string; try: number }
  | { type: 'step.completed'; stepIndex: number; name: string; try: number; output: Json; checkpointId: string }
  /** A try ended without a result, or (with `try` null) a finished step was undone. */
  | { type: 'step.discarded'; stepIndex: number; try: number | null }
  | ({ type: 'checkpoint.created'; superseded: boolean } & NewCheckpoint)
  /** `stepIndex` is null for a strategist's call. */
  | ({ type: 'call.recorded'; stepIndex: number | null; hasFiles: boolean } & CallOutcome)
  /** Only for a step that has an undo. */
  | { type: 'call.started'; name: string; idempotencyKey: string }
  /** Its failure ended the try, so it will be made again. */
  | { type: 'call.voided'; stepIndex: number | null; callId: string }
  /** The call `from` and all after it, or with null all. The last live checkpoint is now the one named. */
  | { type: 'calls.dropped'; stepIndex: number | null; from: string | null; checkpointId: string | null }
  /** `name` is the one that the step gave its wait. A held step has none. */
  | ({ type: 'wait.opened'; stepIndex: number; name?: string; requestId: string | null } & Pick<
      Wait,
      'reason' | 'until' | 'signal' | 'details'
    >)
  | { type: 'signal.received'; name: string; payload: Json; signalId: string | null }
  | ({ type: 'approval.decided'; requestId: string | null; details: Json } & Verdict)
  | { type: 'step.rejected'; stepIndex: number }
  /** The running step has an undo. `output` is what a try that failed had written. */
  | { type: 'step.undoable'; stepIndex: number; idempotencyKey: string; output?: string }
  | { type: 'undo.requested'; reason: UndoReason }
  /** `planId` is that of a child, if the step was one of its, or of a fork's source. `heir` is the fork that it was skipped for. */
  | { type: 'undo.completed'; name: string; planId: string; deeds: string[]; skipped: boolean; heir?: string }
  | { type: 'checkpoint.restored'; checkpointId: string }
  | ({ type: 'validation.checked' } & ValidationResult)
  | { type: 'error.recorded'; error: Failure }
  | { type: 'error.annotated'; details: JsonObject }
  | { type: 'retry.scheduled'; retryCount: number; maxRetries: number; delayMs: number }

/** A record in the journal. */
export type JournalEvent = JournalRecord & { sequence: number; at: string }
