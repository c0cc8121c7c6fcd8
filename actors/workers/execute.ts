import type { Step } from '../../machines/action.ts'
import { PlanchartError, WorkError } from '../../machines/errors.ts'
import type { EventOf, Report } from '../../machines/events.ts'
import type { Revision } from '../../machines/files.ts'
import { LIMITS } from '../../machines/limits.ts'
import type { PlannedStep } from '../../machines/records.ts'
import { checkAddition } from '../../machines/revise.ts'
import { checkJson } from '../../store/input/json.ts'
import { loadInput } from '../../store/input/load.ts'
import type { StepContext } from '../actor.ts'
import { actorOf, SHELL } from '../cast.ts'
import { projectOf, warn } from '../owner/sandbox.ts'
import { contextOf } from './context.ts'
import { openSandbox } from './setup.ts'
import { type Task, Try } from './try.ts'
import { validate } from './validate.ts'
import type { Work } from './work.ts'

type Yield = Pick<EventOf<'STEP_DONE'>, 'output' | 'added'>

async function takeBase(work: Work): Promise<void> {
  const { plan, sandbox, services } = work
  const place = { kind: 'base', stepIndex: null, label: 'Before the first step', parentId: null } as const
  if (!plan.project) return work.send({ type: 'CHECKPOINT', checkpoint: { ...place, revision: null, conflicts: [] } })
  const { commit, branch, warnings } = await sandbox.repository.snapshot(await projectOf(services, plan))
  warn(work, warnings)
  work.send({ type: 'CHECKPOINT', checkpoint: { ...place, revision: { commit, base: commit }, conflicts: [], branch } })
}

async function runShellStep(work: Work, { run }: Step, task: Omit<Task, 'mode'>): Promise<Yield> {
  const attempt = new Try(work, { ...task, mode: 'shell' })
  await attempt.run(() => {
    if (run !== undefined) return attempt.shell(run)
    const hint = 'Give the step a `run`, or the action an `execution_actor`. Then retry with --reload.'
    throw new WorkError('execution', `${task.title} has no command for ${SHELL} to run`, { hint })
  })
  return { output: null, added: [] }
}

async function runStep(work: Work, { added: _, ...step }: PlannedStep): Promise<Yield> {
  const index = work.plan.nextStep
  const task = {
    title: `Step "${step.name}"`,
    label: step.name,
    step: index,
    timeoutMs: step.timeoutMs,
    retry: step.retry,
  }
  const name = actorOf(step, work.history.definition.action)
  if (name === SHELL) return runShellStep(work, step, task)

  const [{ actor, mode }, input] = await Promise.all([work.services.cast.get(name, 'execute'), loadInput()])
  const attempt = new Try(work, { ...task, mode })
  let added: PlannedStep[] = []
  let isOver = false
  const addSteps: StepContext['addSteps'] = (steps) => {
    if (isOver) throw new PlanchartError('ILLEGAL_STATE', `${task.title} is over, and can add no steps`)
    added = checkAddition(work.history.line, [...added, ...input.parseSteps(steps, 'steps')])
  }
  return attempt
    .run(async () => {
      const context = Object.assign(contextOf(attempt), { addSteps })
      const output = await actor.execute?.({ ...JSON.parse(JSON.stringify(step)), index }, context)
      return { output: checkJson(output ?? null, 'output', LIMITS.stepOutputBytes), added }
    })
    .finally(() => {
      isOver = true
    })
}

async function captureStep(work: Work, name: string): Promise<Revision | null> {
  const revision = work.plan.head?.revision
  if (!revision) return null
  const { commit, warnings } = await work.sandbox.checkout.capture(revision.commit, name)
  warn(work, warnings)
  return { ...revision, commit }
}

/** Runs the unfinished steps, with a checkpoint after each, and then the validations. */
export async function execute(work: Work): Promise<Report> {
  await work.durable()
  await work.services.fault('execute.working')
  if (!work.plan.head) await takeBase(work)
  await openSandbox(work)

  const { history } = work
  for (let step = history.line.steps.at(work.plan.nextStep); step; ) {
    work.send({ type: 'STEP_START', name: step.name })
    const { output, added } = await runStep(work, step)
    const revision = await captureStep(work, step.name)
    await work.services.fault('step.captured')
    // The next step starts in the same turn, so one write to disk ends this step and begins that one.
    work.send({ type: 'STEP_DONE', name: step.name, output, revision, added })
    step = history.line.steps.at(work.plan.nextStep) ?? added[0]
  }
  await validate(work)
  return { type: 'EXECUTED' }
}
