// What the server and the page say to each other. It is not public: the two are always of one version.
import type {
  Diff,
  ErrorsReport,
  JournalEvent,
  Json,
  LegalMoves,
  PlanChanges,
  PlanView,
  RecoveryHint,
  Status,
  StepInput,
  StepReport,
  UnfinishedSteps,
} from '../../index.ts'

/** The list's stream says something at least this often, if the page asks it to. */
export const HEARTBEAT_MS = 2000

/** What a plan wants of a person. With `children`, it wants a resume once they have been seen to. */
export type Need = 'approval' | 'question' | 'failure' | 'apply' | 'execute' | 'resume' | 'children'

/** As much of a plan as the list shows and searches. */
export interface Row
  extends Pick<
    PlanView,
    'planId' | 'parentPlanId' | 'childName' | 'title' | 'action' | 'project' | 'labels' | 'phase' | 'state' | 'substate'
  > {
  stepsDone: number
  totalSteps: number
  updatedAt: string
  need: Need | null
  /** The start of its question or its error, or the step that is to be approved. */
  note: string | null
}

export interface RowChanges extends Omit<PlanChanges, 'plans'> {
  rows: Row[]
}

/** What a wait, an approval or a question belongs to. */
export interface WaitingStep extends Pick<StepReport, 'index' | 'name' | 'run' | 'prompt'> {
  /** The name that the step gave its wait. A held step has none. */
  call?: string
  /** The outputs that a held step takes `from` earlier ones. */
  from?: Record<string, Json>
}

/** A plan that the page can act on: the one that is open, or a descendant that holds it up. */
export interface Subject {
  view: PlanView
  held?: WaitingStep
}

export interface Detail extends Subject, Pick<ErrorsReport, 'errors'> {
  view: Status
  moves: LegalMoves
  /** Each with the plan that its command is for. */
  recoveryHints: (RecoveryHint & { planId: string })[]
  /** Whether a move back has stopped part way, so that a retry or a resume only goes on with its undos. */
  isUndoing: boolean
  /** The first few descendants that have failed or wait, each with the names that lead down to it. */
  blockers: (Subject & { name: string })[]
  /** Those after the sequence number that was asked for. */
  events: JournalEvent[]
  /** By call name. A tool's call is named by an id, which only the model's reply before it explains. */
  titles: Record<string, string>
  /** The ids of checkpoints and decisions that are no longer live. */
  superseded: string[]
}

/** Of a long plan, only the steps around the next one are listed. `text` has all that are unfinished. */
export interface Steps extends Omit<UnfinishedSteps, 'steps'> {
  lastFinished: string[]
  next: StepInput[]
  total: number
}

export interface Changes extends Diff {
  /** Whether the patch was too long to send whole. */
  isCut: boolean
}

export interface Refusal {
  message: string
}
