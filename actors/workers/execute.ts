import type { Report } from '../../machines/events.ts'
import type { Cause } from '../../machines/failure.ts'
import type { Revision } from '../../machines/files.ts'
import type { PlannedStep } from '../../machines/records.ts'
import { promptStep } from '../../machines/revise.ts'
import { startingPoint } from '../owner/files.ts'
import { warn } from '../owner/sandbox.ts'
import { enforceOnStep } from './enforce.ts'
import { checkSnapshot } from './leaks.ts'
import { poolsOf } from './pools.ts'
import { setUp, setUpMidway } from './setup.ts'
import { runStep } from './step.ts'
import { closeSandbox, refuse, runValidations } from './validate.ts'
import type { Work } from './work.ts'

async function takeBase(work: Work): Promise<void> {
  const place = { kind: 'base', stepIndex: null, label: 'Before the first step', parentId: null } as const
  const { commit, branch, warnings = [] } = work.plan.project ? await startingPoint(work.tenure) : {}
  if (commit !== undefined && !work.plan.parent) await checkSnapshot(work, commit)
  warn(work, warnings)
  const revision = commit === undefined ? null : { commit, base: commit }
  work.send({ type: 'CHECKPOINT', checkpoint: { revision, conflicts: [], branch, ...place } })
}

async function captureStep(work: Work, name: string): Promise<Revision | null> {
  const revision = work.plan.head?.revision
  if (!revision) return null
  const { commit, warnings } = await work.sandbox.checkout.capture(revision.commit, name)
  warn(work, warnings)
  await work.sandbox.noteChange(work, revision.commit, commit)
  return { ...revision, commit }
}

async function runSteps(work: Work): Promise<void> {
  const { history } = work
  for (let step = history.line.steps.at(work.plan.nextStep); step; ) {
    const { name, approval, keepPartial }: PlannedStep = step
    if (history.definition.action.setup) await setUpMidway(work)
    const pools = poolsOf(work)
    work.send({ type: 'STEP_START', name, approval, keepPartial, pools: Array.isArray(pools) ? pools : await pools })
    const yielded = await runStep(work, step)
    const revision = await captureStep(work, name)
    await enforceOnStep(work, revision)
    await work.services.fault('step.captured')
    // The next step starts in the same turn, so one write to disk ends this step and begins that one.
    work.send({ type: 'STEP_DONE', name, revision, ...yielded })
    step = history.line.steps.at(work.plan.nextStep) ?? yielded.added[0]
  }
}

function fixPrompt(failures: Cause[]): string {
  const reports = failures.map(({ message, traceback }) => `${message}\n\n${traceback}`)
  return `The work fails its checks. Mend the cause, and do not weaken the checks.\n\n${reports.join('\n\n')}`
}

/** Runs the unfinished steps, with a checkpoint after each, then the validations, then steps to mend those. */
export async function execute(work: Work): Promise<Report> {
  await work.durable()
  await work.services.fault('execute.working')
  if (!work.plan.head) await takeBase(work)
  const { action } = work.history.definition
  const validated = action.validateAt === 'execute'
  for (;;) {
    await work.sandbox.open(work)
    await runSteps(work)
    const isChecked = validated && action.validations.length > 0
    // A plan with no steps yet is set up for the person or the prompt that comes next.
    if (work.plan.totalSteps === 0) await setUp(work)
    const failures = isChecked ? await runValidations(work, work.plan.head?.revision) : []
    await closeSandbox(work, isChecked)
    if (failures.length === 0) return { type: 'EXECUTED', validated }

    const actor = work.plan.fixes < action.fixAttempts ? await work.services.cast.fixerOf(action) : undefined
    if (actor === undefined) throw refuse(failures)
    const step = { ...promptStep(work.history.line, 'fix', fixPrompt(failures)), actor }
    work.send({ type: 'FIX', step, problem: failures.map(({ message }) => message).join('\n') })
    await work.durable()
  }
}
