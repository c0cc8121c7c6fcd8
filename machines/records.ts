import type { Action, Arguments, Step } from './action.ts'
import type { Failure } from './failure.ts'
import type { Applied, Revision } from './files.ts'
import type { Check } from './gate.ts'
import type { Invariant } from './invariants.ts'
import type { Json, JsonObject } from './json.ts'
import type { CheckpointKind, Position } from './plan.ts'

/** A plan's own copy of what it was asked to do. */
export interface Definition {
  action: Action
  args: Arguments
  /** Those of the arguments that are not defaults, which a reload may change. */
  givenArgs: Arguments
  /** The file that the action was read from. */
  file: string | null
}

/** A step in a plan. `added` marks those that came after the strategy, which a reload leaves alone. */
export interface PlannedStep extends Step {
  added?: true
}

export type DecisionType =
  | 'prompt_definition'
  | 'invariant_enforced'
  | 'strategy_choice'
  | 'resource_selection'
  | 'implementation_choice'
  | 'tool_invocation'
  | 'subplan_spawn'
  | 'error_recovery'
  | 'validation_response'
  | 'user_intervention'

export interface Choice {
  decisionType: DecisionType
  question: string
  chosenOption: string
  alternatives?: string[]
  rationale?: string
  confidence?: number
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
  | ({ type: 'plan.applied' } & Applied)
  | { type: 'preflight.checked'; checks: Check[] }
  | { type: 'invariant.reconciled'; invariants: Invariant[]; overridden: Invariant[] }
  | ({ type: 'decision.created'; decisionId: string; parentId: string | null; checkpointId: string | null } & Choice)
  /** The steps from index `from` on are now these. `listed` says that they follow the action's own list. */
  | { type: 'steps.planned'; from: number; steps: PlannedStep[]; listed: boolean }
  | { type: 'step.started'; stepIndex: number; name: string; try: number }
  | { type: 'step.completed'; stepIndex: number; name: string; try: number; output: Json; checkpointId: string }
  /** A try ended without a result, or (with `try` null) a finished step was undone. */
  | { type: 'step.discarded'; stepIndex: number; try: number | null }
  | ({ type: 'checkpoint.created'; superseded: boolean } & NewCheckpoint)
  | { type: 'checkpoint.restored'; checkpointId: string }
  | ({ type: 'validation.checked' } & ValidationResult)
  | { type: 'error.recorded'; error: Failure }
  | { type: 'error.annotated'; details: JsonObject }
  | { type: 'retry.scheduled'; retryCount: number; maxRetries: number; delayMs: number }

/** A record in the journal. */
export type JournalEvent = JournalRecord & { sequence: number; at: string }
