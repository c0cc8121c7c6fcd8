// What the server and the page say to each other. It is not public: the two are always of one version.
import type {
  Diff,
  ErrorsReport,
  JournalEvent,
  LegalMoves,
  PlanChanges,
  PlanView,
  Status,
  StepReport,
} from '../../index.ts'

/** As much of a plan as the list shows and searches. */
export interface Row
  extends Pick<PlanView, 'planId' | 'parentPlanId' | 'action' | 'project' | 'labels' | 'phase' | 'state' | 'substate'> {
  stepsDone: number
  totalSteps: number
  updatedAt: string
}

export interface RowChanges extends Omit<PlanChanges, 'plans'> {
  rows: Row[]
}

export interface Detail extends Pick<ErrorsReport, 'errors' | 'recoveryHints'> {
  view: Status
  moves: LegalMoves
  /** The step that waits for approval, or that asks for one. */
  held?: Pick<StepReport, 'index' | 'name' | 'run' | 'prompt'>
  /** Those after the sequence number that was asked for. */
  events: JournalEvent[]
  /** The ids of checkpoints and decisions that are no longer live. */
  superseded: string[]
}

export interface Changes extends Diff {
  /** Whether the patch was too long to send whole. */
  isCut: boolean
}

export interface Refusal {
  message: string
}
