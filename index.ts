export type {
  ActiveStep,
  Actor,
  ChildResult,
  Context,
  DecisionInput,
  ExecOptions,
  ExecResult,
  OnceOptions,
  Review,
  ReviewRequest,
  Signalled,
  StepContext,
  Strategy,
  UndoContext,
  UsageInput,
  Validator,
} from './actors/agents/actor.ts'
export { detectActor } from './actors/agents/detect.ts'
export type { ApplyOptions, LandingOptions } from './actors/api/apply.ts'
export type { BlankOptions } from './actors/api/blank.ts'
export type { Artifact, Diff, DiffOptions } from './actors/api/changes.ts'
export type { CloseOptions } from './actors/api/close.ts'
export type { CorrectionImpact, DecisionReport, Explanation } from './actors/api/decisions.ts'
export type { ActionDefinition, DefinedAction, StartOptions } from './actors/api/define.ts'
export { fromPlan, type PlanActorLogic, type PlanActorSnapshot } from './actors/api/from-plan.ts'
export type { EditedSteps, UnfinishedSteps } from './actors/api/edit.ts'
export type {
  CorrectOptions,
  Outcome,
  ResumeOptions,
  RetryOptions,
  Reviewed,
  VerdictOptions,
} from './actors/api/handle-types.ts'
export type { PlanHandle } from './actors/api/handle.ts'
export { type FileKind, fileSchema } from './actors/api/file-schema.ts'
export type { InvariantInput } from './actors/api/invariants.ts'
export type { ListOptions, PlanList } from './actors/api/list.ts'
export type { UseOptions } from './actors/api/plans.ts'
export type { LogOptions } from './actors/api/reader.ts'
export type { Recovery } from './actors/api/recover.ts'
export type { CheckpointReport, ErrorsReport, ResumeSummary, Status, StepReport } from './actors/api/reports.ts'
export { PlanFailedError } from './actors/api/result.ts'
export type { ApplyReview } from './actors/api/review.ts'
export type { RollbackReport } from './actors/api/rollback.ts'
export { createRuntime, type Runtime } from './actors/api/runtime.ts'
export type { ServeOptions } from './actors/api/serve.ts'
export type { UndoOptions } from './actors/api/undo.ts'
export type { ProgramExit, ShellOptions } from './actors/api/shell.ts'
export type { PlanChanges } from './actors/api/watch-plans.ts'
export type { ProfileInput } from './actors/catalog/profiles.ts'
export type { ProjectInput } from './actors/catalog/projects.ts'
export type { ConfigProposal } from './actors/catalog/propose-config.ts'
export type { Clock } from './actors/clock.ts'
export type { ProjectConfig, ProjectSettings } from './actors/input/config.ts'
export type { ActionInput, ChildInput, ChildrenInput, ConfineInput, StepInput } from './actors/input/types.ts'
export type { WatchEvent, WatchOptions } from './actors/live/watch.ts'
export type { Guard, Launch, RuntimeOptions } from './actors/options.ts'
export type { UndoReport } from './actors/plans/undos.ts'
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
export type { Usage } from './machines/model/budget.ts'
export type { Reach } from './machines/model/command.ts'
export type { DecisionType } from './machines/model/decisions.ts'
export { type ErrorCategory, type ErrorCode, PlanchartError } from './machines/model/errors.ts'
export type { Applied, FileChange, FileDiff } from './machines/model/files.ts'
export type { Invariant } from './machines/model/invariants.ts'
export type { Json } from './machines/model/json.ts'
export { type ActivityName, PHASES, type Phase, STATES, type State } from './machines/model/plan.ts'
export type { Profile } from './machines/model/profiles.ts'
export type { JournalEvent } from './machines/model/records.ts'
export type { UndoReason } from './machines/model/undos.ts'
export type { Verdict } from './machines/model/waits.ts'
export type { RecoveryHint } from './machines/plan/advice.ts'
export type { LegalMoves, Move } from './machines/plan/moves.ts'
export type { ErrorDetails, ErrorReport, PlanView, WaitingFor } from './machines/plan/view.ts'
export type { ActorInput, Prices, RegisteredActor } from './store/catalog/actor-types.ts'
export type { Project, RegisteredAction } from './store/catalog/entries.ts'
export type { LogEntry } from './store/logs/index.ts'
export { printable } from './store/logs/printable.ts'
export type { Store } from './store/store.ts'
