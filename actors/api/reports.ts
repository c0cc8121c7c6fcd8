import { addUsage, type Usage } from '../../machines/model/budget.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { Json } from '../../machines/model/json.ts'
import { type CheckpointKind, hasFailed, type Phase, type State } from '../../machines/model/plan.ts'
import { nextCommands, type RecoveryHint, recoveryHints } from '../../machines/plan/advice.ts'
import { nextMove } from '../../machines/plan/moves.ts'
import {
  type ErrorDetails,
  type ErrorReport,
  errorDetailsOf,
  type PlanView,
  reportOf,
} from '../../machines/plan/view.ts'
import type { Entry } from '../../store/journal.ts'
import { descendantsOf, type Peers } from '../plans/family.ts'
import { currentCommit } from '../plans/files.ts'
import { previewUndos, reportUndo, type UndoReport } from '../plans/undos.ts'
import type { UndoReason } from '../../machines/model/undos.ts'
import { view, withTitle } from '../plans/view.ts'
import type { Services } from '../services.ts'

const RECENT_STEPS = 100

export interface Status extends PlanView {
  /** What each of the last 100 steps has used, over all its tries. */
  stepUsage: ({ index: number; name: string } & Usage)[]
}

export interface ErrorsReport {
  errorDetails: ErrorDetails | null
  /** One for each failed try, oldest first. */
  errors: ErrorReport[]
  recoveryHints: RecoveryHint[]
}

export interface StepReport {
  index: number
  name: string
  run: string | null
  prompt: string | null
  input: Json
  /** Null until the step has finished, as is its checkpoint. */
  output: Json
  checkpointId: string | null
  /** How many of its calls are recorded. */
  calls: number
  usage: Usage
}

export interface CheckpointReport {
  checkpointId: string
  kind: CheckpointKind
  stepIndex: number | null
  label: string
  /** A commit that git in the sandbox can read. Null with no project. */
  sandboxRef: string | null
  superseded: boolean
  createdAt: string
}

/** Where a resume would carry on. */
export interface ResumeSummary {
  planId: string
  phase: Phase
  state: State
  processingState: State
  lastCompletedStep: number
  nextStepIndex: number
  totalSteps: number
  decisionId: string
  lastCheckpointId: string | null
  sandboxRef: string | null
  /** Set if a move back has stopped part way. A resume runs these undos, and finishes that move. */
  undoing?: { reason: UndoReason; undos: UndoReport[] }
}

/** Advice that is about a child has been followed once that child has been synced, or has got past its failure. */
async function withChildsProgress({ journal }: Services, entry: Entry): Promise<Entry> {
  const { error } = entry.body
  if (!error?.childId || !hasFailed(entry.body)) return entry
  const child = (await journal.find(error.childId))?.body
  if (child && hasFailed(child)) return { ...entry, body: { ...entry.body, isSynced: child.isSynced } }
  const seenTo = { ...error, hint: 'The child has been seen to. Retry.', remedy: undefined }
  return { ...entry, body: { ...entry.body, error: seenTo } }
}

/** The view, with what has to be read from the plan's children. */
export async function familyView(services: Services, peers: Pick<Peers, 'read'>, found: Entry): Promise<PlanView> {
  const entry = await withTitle(services, found)
  if (!entry.body.hasChildren) return view(services, entry)
  const own = view(services, await withChildsProgress(services, entry))
  const isHeld = entry.body.state === 'paused' && entry.body.pausedFor === 'children'
  const held: string[] = []
  for (const stored of await descendantsOf(services.store, entry.id)) {
    const { body: plan } = await peers.read(stored.id, stored)
    own.usage = addUsage(own.usage, { ...plan.usage, durationMs: 0 })
    if (isHeld && ['approve', 'answer', 'wait'].includes(nextMove(plan) ?? '')) {
      held.push(...nextCommands(plan, services.planCommandLine).slice(0, 1))
    }
    if (plan.parent?.planId !== entry.id) continue
    own.childPlans.push({ planId: plan.id, name: plan.parent.name, phase: plan.phase, state: plan.state })
  }
  // Resuming the parent gets nowhere until a person has seen to these.
  own.nextCommands.unshift(...held)
  return own
}

/** `familyView`, after a look at the sandbox: the journal does not know of edits that were made by hand. */
export async function currentView(services: Services, peers: Pick<Peers, 'read'>, entry: Entry): Promise<PlanView> {
  const found = await familyView(services, peers, entry)
  if (!found.validated) return found
  // What cannot be read has not passed.
  const commit = await currentCommit(services, entry.body).catch(() => null)
  return { ...found, validated: commit === entry.body.head?.revision?.commit }
}

/** The latest steps that have been tried. `steps` has the same for all of them. */
export async function stepUsage({ journal }: Services, entry: Entry): Promise<Status['stepUsage']> {
  const { line, stepUsage: byName } = await journal.history(entry)
  const from = Math.max(0, line.results.length - RECENT_STEPS)
  return line.steps.slice(from, line.results.length + 1).flatMap(({ name }, offset) => {
    const usage = byName.get(name)
    return usage ? [{ index: from + offset, name, ...usage }] : []
  })
}

export async function errors(services: Services, entry: Entry): Promise<ErrorsReport> {
  const { journal, planCommandLine } = services
  const { body: plan } = await withChildsProgress(services, entry)
  const failures = [...(await journal.history(entry)).errors]
  if (plan.error && entry.isUnrecorded) failures.push(plan.error)
  return {
    errorDetails: errorDetailsOf(plan, planCommandLine),
    errors: failures.map((failure) => reportOf(failure, plan, planCommandLine)),
    recoveryHints: recoveryHints(plan, planCommandLine),
  }
}

export async function checkpoints({ journal }: Services, entry: Entry): Promise<{ checkpoints: CheckpointReport[] }> {
  const history = await journal.history(entry)
  const live = new Set(history.lineage())
  const reports = [...history.checkpoints.values()].map((checkpoint): CheckpointReport => {
    const { checkpointId, kind, stepIndex, label, revision, createdAt } = checkpoint
    const sandboxRef = revision?.commit ?? null
    return { checkpointId, kind, stepIndex, label, sandboxRef, superseded: !live.has(checkpoint), createdAt }
  })
  return { checkpoints: reports }
}

export async function indexOfStep({ journal, planCommandLine }: Services, entry: Entry, name: string): Promise<number> {
  const index = (await journal.history(entry)).line.steps.slice().findIndex((step) => step.name === name)
  if (index >= 0) return index
  throw new PlanchartError('NOT_FOUND', `The plan has no step "${name}". See ${planCommandLine(entry.id)('steps')}`)
}

export async function resumeSummary(services: Services, entry: Entry): Promise<ResumeSummary> {
  const { body: plan } = entry
  const history = await services.journal.history(entry)
  const { decisions } = history.line
  const { undoing } = plan
  const owed = undoing?.skip === false ? await previewUndos(services, plan, history, history.ledger.owed) : []
  return {
    planId: plan.id,
    phase: plan.phase,
    state: plan.state,
    processingState: plan.state,
    lastCompletedStep: plan.nextStep - 1,
    nextStepIndex: plan.nextStep,
    totalSteps: plan.totalSteps,
    decisionId: decisions?.decision.decisionId ?? plan.rootDecisionId,
    lastCheckpointId: plan.head?.id ?? null,
    sandboxRef: plan.head?.revision?.commit ?? null,
    ...(undoing && { undoing: { reason: undoing.reason, undos: owed.map(reportUndo) } }),
  }
}
