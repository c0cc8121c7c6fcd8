import { type RecoveryHint, recoveryHints } from '../../machines/advice.ts'
import type { Json } from '../../machines/json.ts'
import type { CheckpointKind, Phase, State } from '../../machines/plan.ts'
import type { JournalEvent } from '../../machines/records.ts'
import {
  type ErrorDetails,
  type ErrorReport,
  errorDetailsOf,
  type PlanView,
  reportOf,
  viewOf,
} from '../../machines/view.ts'
import type { Entry } from '../../store/journal.ts'
import { cwdOf } from '../owner/sandbox.ts'
import type { Services } from '../services.ts'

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
}

export function view({ dataDir, spellFor }: Services, { body: plan }: Entry): PlanView {
  return viewOf(plan, cwdOf(dataDir, plan), spellFor(plan.id))
}

export async function errors({ journal, spellFor }: Services, entry: Entry): Promise<ErrorsReport> {
  const { body: plan } = entry
  const spell = spellFor(plan.id)
  const failures = [...(await journal.history(entry)).errors]
  if (plan.error && entry.isUnrecorded) failures.push(plan.error)
  return {
    errorDetails: errorDetailsOf(plan, spell),
    errors: failures.map((failure) => reportOf(failure, spell)),
    recoveryHints: recoveryHints(plan, spell),
  }
}

export async function steps({ journal }: Services, entry: Entry): Promise<{ steps: StepReport[] }> {
  const { line } = await journal.history(entry)
  const reports = line.steps.slice().map(async ({ name, run = null, prompt = null, input = null }, index) => {
    const result = line.results.at(index)
    const output = result ? await journal.output(entry.id, result.sequence) : null
    return {
      index,
      name,
      run,
      prompt,
      input: structuredClone(input),
      output,
      checkpointId: result?.checkpointId ?? null,
    }
  })
  return { steps: await Promise.all(reports) }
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

export async function events({ journal }: Services, entry: Entry): Promise<{ events: JournalEvent[] }> {
  const pages: JournalEvent[][] = []
  for await (const page of journal.pages(entry)) pages.push(page)
  return { events: pages.flat() }
}

export function resumeSummary({ body: plan }: Entry): ResumeSummary {
  return {
    planId: plan.id,
    phase: plan.phase,
    state: plan.state,
    processingState: plan.state,
    lastCompletedStep: plan.nextStep - 1,
    nextStepIndex: plan.nextStep,
    totalSteps: plan.totalSteps,
    decisionId: plan.lastDecisionId,
    lastCheckpointId: plan.head?.id ?? null,
    sandboxRef: plan.head?.revision?.commit ?? null,
  }
}
