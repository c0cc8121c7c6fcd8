import type { Cause } from '../../machines/model/failure.ts'
import type { Revision } from '../../machines/model/files.ts'
import type { PlannedStep } from '../../machines/model/records.ts'
import type { Report } from '../../machines/plan/events.ts'
import { promptStep } from '../../machines/plan/revise.ts'
import { startingPoint } from '../plans/files.ts'
import type { Activity } from './activity.ts'
import { enforceOnStep } from './enforce.ts'
import { checkSnapshot } from './leaks.ts'
import { poolsOf } from './pools.ts'
import { setUp, setUpMidway } from './setup.ts'
import { runStep } from './step.ts'
import { closeSandbox, refuse, runValidations } from './validate.ts'
import { warn } from './workspace.ts'

async function takeBase(activity: Activity): Promise<void> {
  const place = { kind: 'base', stepIndex: null, label: 'Before the first step', parentId: null } as const
  const { commit, branch, warnings = [] } = activity.plan.project ? await startingPoint(activity.tenure) : {}
  if (commit !== undefined && !activity.plan.parent) await checkSnapshot(activity, commit)
  warn(activity, warnings)
  const revision = commit === undefined ? null : { commit, base: commit }
  activity.send({ type: 'CHECKPOINT', checkpoint: { revision, conflicts: [], branch, ...place } })
}

async function captureStep(activity: Activity, name: string): Promise<Revision | null> {
  const revision = activity.plan.head?.revision
  if (!revision) return null
  const { commit, warnings } = await activity.sandbox.checkout.capture(revision.commit, name)
  warn(activity, warnings)
  await activity.sandbox.noteChange(activity, revision.commit, commit)
  return { ...revision, commit }
}

async function runSteps(activity: Activity): Promise<void> {
  const { history } = activity
  for (let step = history.line.steps.at(activity.plan.nextStep); step; ) {
    const { name, approval, keepPartial }: PlannedStep = step
    if (history.definition.action.setup) await setUpMidway(activity)
    const pools = poolsOf(activity)
    activity.send({
      type: 'STEP_START',
      name,
      approval,
      keepPartial,
      pools: Array.isArray(pools) ? pools : await pools,
    })
    const yielded = await runStep(activity, step)
    const revision = await captureStep(activity, name)
    await enforceOnStep(activity, revision)
    await activity.services.fault('step.captured')
    // The next step starts in the same turn, so one write to disk ends this step and begins that one.
    activity.send({ type: 'STEP_DONE', name, revision, ...yielded })
    step = history.line.steps.at(activity.plan.nextStep) ?? yielded.added[0]
  }
}

function fixPrompt(failures: Cause[]): string {
  const reports = failures.map(({ message, traceback }) => `${message}\n\n${traceback}`)
  return `The work fails its checks. Mend the cause, and do not weaken the checks.\n\n${reports.join('\n\n')}`
}

/** Runs the unfinished steps, with a checkpoint after each, then the validations, then steps to mend those. */
export async function execute(activity: Activity): Promise<Report> {
  await activity.durable()
  await activity.services.fault('execute.working')
  if (!activity.plan.head) await takeBase(activity)
  const { action } = activity.history.definition
  const validated = action.validateAt === 'execute'
  for (;;) {
    await activity.sandbox.open(activity)
    await runSteps(activity)
    const isChecked = validated && action.validations.length > 0
    // A plan with no steps yet is set up for the person or the prompt that comes next.
    if (activity.plan.totalSteps === 0) await setUp(activity)
    const failures = isChecked ? await runValidations(activity, activity.plan.head?.revision) : []
    await closeSandbox(activity, isChecked)
    if (failures.length === 0) return { type: 'EXECUTED', validated }

    const actor =
      activity.plan.fixes < action.fixAttempts ? await activity.services.registry.fixerOf(action) : undefined
    if (actor === undefined) throw refuse(failures)
    const step = { ...promptStep(activity.history.line, 'fix', fixPrompt(failures)), actor }
    activity.send({ type: 'FIX', step, problem: failures.map(({ message }) => message).join('\n') })
    await activity.durable()
  }
}
