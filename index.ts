export type {
  ActiveStep,
  Actor,
  ChildResult,
  Context,
  DecisionInput,
  ExecOptions,
  ExecResult,
  StepContext,
  Strategy,
  UsageInput,
  Validator,
} from './actors/actor.ts'
export { detectActor } from './actors/agents/detect.ts'
export type { Artifact, Diff, DiffOptions } from './actors/api/changes.ts'
export type { CorrectionImpact, DecisionReport, Explanation } from './actors/api/decisions.ts'
export type { ApplyOptions, CorrectOptions, Outcome, PlanHandle, RetryOptions } from './actors/api/handle.ts'
export type { InvariantInput } from './actors/api/invariants.ts'
export type { ListOptions, PlanList, UseOptions } from './actors/api/plans.ts'
export type { LogOptions } from './actors/api/reader.ts'
export type { Recovery } from './actors/api/recover.ts'
export type { CheckpointReport, ErrorsReport, ResumeSummary, Status, StepReport } from './actors/api/reports.ts'
export type { RollbackReport } from './actors/api/rollback.ts'
export type { PlanChanges } from './actors/api/watch-plans.ts'
export type { Clock } from './actors/clock.ts'
export type { Launch, RuntimeOptions } from './actors/options.ts'
export type { Reach } from './actors/owner/commands.ts'
export { createRuntime, type Runtime } from './actors/runtime.ts'
export type {
  DoctorReport,
  ExportOptions,
  ExportReport,
  Finding,
  GcOptions,
  GcReport,
  ImportOptions,
  ImportReport,
} from './actors/upkeep/index.ts'
export type { RecoveryHint } from './machines/advice.ts'
export type { Usage } from './machines/budget.ts'
export type { DecisionType } from './machines/decisions.ts'
export { type ErrorCategory, type ErrorCode, PlanchartError } from './machines/errors.ts'
export type { Applied, FileChange } from './machines/files.ts'
export type { Invariant } from './machines/invariants.ts'
export type { Json } from './machines/json.ts'
export type { LegalMoves, Move } from './machines/moves.ts'
export { PHASES, type Phase, STATES, type State } from './machines/plan.ts'
export type { Profile } from './machines/profiles.ts'
export type { JournalEvent } from './machines/records.ts'
export type { ErrorDetails, ErrorReport, PlanView, WaitingFor } from './machines/view.ts'
export type { RegisteredAction } from './store/catalog/actions.ts'
export type { ActorInput, Prices, RegisteredActor } from './store/catalog/actor-types.ts'
export type { ProfileInput } from './store/catalog/profiles.ts'
export type { Project, ProjectInput } from './store/catalog/projects.ts'
export type { ActionInput, ChildInput, ChildrenInput, StepInput } from './store/input/types.ts'
export type { WatchEvent, WatchOptions } from './store/live/watch.ts'
export type { LogEntry } from './store/logs/index.ts'
export { printable } from './store/logs/printable.ts'
export type { Store } from './store/store.ts'
