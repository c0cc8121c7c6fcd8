import type { Commands } from './action.ts'
import { addUsage, type Budget, type Usage } from './budget.ts'
import type { Drop } from './calls.ts'
import type { Failure } from './failure.ts'
import type { ParentLink } from './family.ts'
import type {
  Applied,
  ApplyIntent,
  ApplyMode,
  Base,
  Change,
  ProjectIdentity,
  RemoteBranch,
  Revision,
  Selection,
} from './files.ts'
import type { JsonObject } from './json.ts'
import { LIMITS } from './limits.ts'
import type { Profile } from './profiles.ts'
import type { Undoing } from './undos.ts'
import type { Wait } from './waits.ts'

export const PHASES = ['strategize', 'execute', 'apply'] as const
export type Phase = (typeof PHASES)[number]

export const STATES = [
  'queued',
  'processing',
  'paused',
  'errored',
  'complete',
  'constrained',
  'applied',
  'cancelled',
] as const
export type State = (typeof STATES)[number]

/** The finer states below `queued` and `processing`. */
export type Substate =
  'waiting' | 'starting' | 'checking' | 'working' | 'finishing' | 'backoff' | 'committing' | 'undoing'

/** What the runtime is doing for a plan. The chart commands each one, and most are also the name of a state. */
export type ActivityName =
  | 'checking'
  | 'strategizing'
  | 'preparing'
  | 'stepping'
  | 'validating'
  | 'locking'
  | 'merging'
  | 'offering'
  | 'committing'
  | 'undoing'
  | 'restoring'

export type Position = `${Phase}/${State}`

export type CheckpointKind = 'base' | 'step' | 'partial' | 'manual' | 'sync' | 'child' | 'call'

/** What the chart needs to know of a checkpoint. The rest is in the journal. */
export interface Head {
  id: string
  /** Null for a plan with no project. */
  revision: Revision | null
  /** Paths that a sync left markers in. Apply refuses while any still has them. */
  conflicts: string[]
}

export interface ProjectLink {
  name: string
  /** The object store that holds this plan's checkpoints. */
  repository: string
  identity: ProjectIdentity
  /** The name of the project's root folder, as one safe path segment. Plans of the first release have none. */
  folder?: string
  /** Globs of ignored files that this plan includes, after those that the project is registered with. */
  include?: string[]
  base?: Base
  /** Set if its files travel through a remote. */
  remote?: RemoteBranch
  /** This plan works on a clone at `to`, for as long as the project is registered at `from`. */
  moved?: { from: string; to: string }
}

export interface Goal {
  /** The last phase that the current command asked for. */
  phase: Phase
  /** The profile may not take the plan further. */
  stop: boolean
  /** However far it leads, it ends before apply. */
  withholdsApply?: true
  /** The command reloaded the action, so children reload theirs. */
  reload?: true
  /** The command skips the undos of any calls that are dropped on the way. */
  skipsUndos?: true
  /** The command only opens the sandbox, or only validates it: with no fix, and wherever the action says they run. */
  validations?: 'skip' | 'only'
  /** How to apply when it gets there, in place of the way that the plan was made with. */
  apply?: ApplyRequest
}

/** What an apply would write, between its merge and its commit. */
export interface Candidate {
  /** Null with no project. */
  revision: Revision | null
  /** Whether these are the very files of the plan's last checkpoint. */
  isOwnTree: boolean
  /** For a project: how it would be written, and what to say once it has passed. */
  intent?: ApplyIntent
  warnings?: string[]
  /** For a child: the parent's checkpoint that it was merged onto. */
  onto?: string
}

export interface ApplyRequest extends Selection {
  mode: ApplyMode
  message: string | null
  commitPerStep?: true
  verify?: true
  push?: true
}

export interface UndoOf {
  planId: string
  /** What that plan's apply did to the files, if the project still has any of it. */
  change?: Change
  /** Its validations only warn. */
  isLenient: boolean
}

/** ISO 8601, or null for what has not happened. A start is the latest one. */
export interface Timestamps {
  createdAt: string
  updatedAt: string
  strategizeStartedAt: string | null
  strategizeCompletedAt: string | null
  executeStartedAt: string | null
  executeCompletedAt: string | null
  applyStartedAt: string | null
  appliedAt: string | null
  cancelledAt: string | null
}

/**
 * A plan's current record. It is written with every transition, so it stays small:
 * steps, outputs, decisions and past errors live in the journal. A record of format 1 has none of the optional fields.
 */
export interface Plan {
  id: string
  action: string
  title?: string
  /** The file that the action was read from. */
  actionFile: string | null
  project: ProjectLink | null
  parent: ParentLink | null
  labels: Record<string, string>
  /** The host's guards that it was made under. A process that lacks one does not get it through the gate. */
  guards?: string[]
  /** The version that each actor had when the gate first let it work on this plan; null for one that has none. */
  actorVersions?: Record<string, string | null>
  profile: Profile
  /** Its commands are confined, whatever its action says now or after a reload. */
  confined?: true
  /** What its agent programs may run, whatever their actors say. */
  commands?: Commands
  budget: Budget
  /** Its own, without its children's. The time of a spell in `processing` is added when that ends. */
  usage: Usage
  timestamps: Timestamps
  /** The span that its spans hang from, wherever they run. Only a plan that was made under a tracer has one. */
  trace?: { traceId: string; spanId: string; traceFlags: number }

  phase: Phase
  state: State
  substate: Substate | null
  activity?: ActivityName | null
  attempt: number
  goal: Goal
  pausedFor: 'command' | 'shutdown' | 'approval' | 'answer' | 'children' | 'timer' | 'signal'
  wait?: Wait
  /** The id of the latest approval or question. */
  requestId?: string
  /** When a plan that is paused for a wait may go on by itself. It is indexed. */
  wakeAt?: number
  /** What a step has asked, while the plan waits for the answer. */
  question: string | null
  /** The guidance that the next strategy must carry out. */
  correction: string | null
  hasChildren: boolean
  awaitsChildren: boolean
  /** It was last carried on by other means than a retry, so a child that has been cancelled is not replaced. */
  keepsChildren?: true

  /** How sure the strategist was, from 0 to 1. */
  confidence: number | null
  totalSteps: number
  nextStep: number
  /** How often the next step has been started, and whether such a try is under way. */
  tries: number
  running: boolean
  /** Whether a person has let the next step start. */
  approved: boolean
  /** The digest of the step that they were shown. */
  approvedStep?: string
  /** Raised by going back, which is what gives a step a new idempotency key. */
  epoch: number
  /** Raised by dropping calls, which gives calls new keys, and children new plans. */
  drops?: number
  drop?: Drop
  /** The most calls that the next step has had recorded. Only a call beyond those is progress. */
  mostCalls?: number
  /** Whether any step that has an undo was ever started. */
  hasUndos?: true
  undoing?: Undoing
  /** The plans whose past this one has a copy of, each with the checkpoint at which it parted from them. */
  forkedFrom?: { planId: string; checkpointId: string }[]

  /** The last live checkpoint. */
  head: Head | null
  /** The first live checkpoint. */
  baseId: string | null
  /** Whether there is any, live or not. */
  hasCheckpoint: boolean
  rootDecisionId: string

  /** Which folder is the sandbox, whether it holds what `setup` installed, and what that ran on: a commit, and a digest. */
  checkout: { generation: number; setUp: boolean; setUpOn?: string; ignoredInputs?: string }
  /** Set while the sandbox may hold changes of our own making, which started from this checkpoint. */
  writing: { from: Head; stepIndex: number | null; keep: boolean } | null
  /** The checkpoint that last passed the validations. */
  validated: string | null
  /** Steps that have been added to mend a failed validation. */
  fixes: number
  applyRequest: ApplyRequest
  /** The request to go back to if the plan leaves apply, since that of a command is for the files that it saw. */
  standingRequest?: ApplyRequest
  candidate?: Candidate
  /** How often this apply has had to merge again, because its target moved. */
  rounds?: number
  applyIntent: ApplyIntent | null
  applied: Applied | null
  /** The applied plan that this one takes back; and the latest plan that was made to take this one back. */
  undoOf?: UndoOf
  undoPlanId?: string

  /** Automatic retries used on the work at hand, and when the next is due. */
  retries: number
  retryAt: number | null
  /** The end of a backoff that its host did not live to see. Recovery waits for it. */
  notBefore?: number
  /** Owners that died on this plan since it last made progress. */
  crashes: number
  error: Failure | null
  /** Whether it has been synced since that error. */
  isSynced?: boolean
  hostDetails: JsonObject
}

export function positionOf(plan: Pick<Plan, 'phase' | 'state'>): Position {
  return `${plan.phase}/${plan.state}`
}

export function isFinal(plan: Pick<Plan, 'state'>): boolean {
  return plan.state === 'applied' || plan.state === 'cancelled'
}

export function hasFailed(plan: Pick<Plan, 'state'>): boolean {
  return plan.state === 'errored' || plan.state === 'constrained'
}

/** A plan is at rest unless it has been started and has not stopped. */
export function isAtRest(plan: Pick<Plan, 'substate'>): boolean {
  return plan.substate === null || plan.substate === 'waiting'
}

/** At rest only because its host closed or died. */
export function isLeftByHost({ state, pausedFor, error }: Plan): boolean {
  return state === 'paused' ? pausedFor === 'shutdown' : state === 'errored' && error?.category === 'interrupted'
}

/** Whether workers take the plan up again: it was left by one, and is not known to kill them. */
export function isRecoverable(plan: Plan): boolean {
  return isLeftByHost(plan) && (plan.state === 'paused' || plan.crashes < LIMITS.crashesInCompany + LIMITS.crashes)
}

/** With the time that it has been in `processing` so far. A wait does not count. */
export function usageOf({ usage, state, phase, timestamps, wait }: Plan, at: string): Usage {
  const startedAt = state === 'processing' && timestamps[`${phase}StartedAt`]
  if (!startedAt) return usage
  return addUsage(usage, { durationMs: Math.max(0, (wait?.since ?? Date.parse(at)) - Date.parse(startedAt)) })
}
