import type { Step } from '../../machines/model/action.ts'
import { WorkError } from '../../machines/model/errors.ts'
import type { Revision } from '../../machines/model/files.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import type { PlannedStep } from '../../machines/model/records.ts'
import type { EventOf, Report } from '../../machines/plan/events.ts'
import { checkAddition } from '../../machines/plan/revise.ts'
import type { Context, StepContext } from '../agents/actor.ts'
import { actorOf, modeOf, SHELL } from '../agents/registry.ts'
import { checkJson } from '../input/json.ts'
import { loadInput } from '../input/load.ts'
import type { Activity } from './activity.ts'
import { runChildren } from './children.ts'
import { contextOf, copy } from './context.ts'
import { enforceOnStep } from './enforce.ts'
import { outlookOf } from './outlook.ts'
import { warn } from './owned-plan.ts'
import { shell } from './shell.ts'
import { type Task, Try } from './try.ts'

/** What is committed with a step, or not at all. */
type Yield = Pick<EventOf<'STEP_DONE'>, 'output' | 'added' | 'question'>

type StepTask = Omit<Task, 'mode'> & { step: number }

function runBuiltin(activity: Activity, step: Step, task: StepTask): Promise<Yield> {
  const { run, children } = step
  const attempt = new Try(activity, { mode: children ? 'children' : 'shell', ...task })
  return attempt.run(async () => {
    if (children) return { output: await attempt.own(() => runChildren(attempt, children)), added: [] }
    if (run === undefined) {
      const hint = 'Give the step a `run`, or the action an `execution_actor`. Then retry with --reload.'
      throw new WorkError('execution', `${task.title} has no command for ${SHELL} to run`, { hint })
    }
    await shell(attempt, { ...step, run })
    return { output: null, added: [] }
  })
}

async function runActor(activity: Activity, name: string, step: Step, task: StepTask): Promise<Yield> {
  const { registry, journal } = activity.services
  const [actor, input] = await Promise.all([registry.get(name, 'execute'), loadInput()])
  const attempt = new Try(activity, { mode: modeOf(actor), ...task, timeoutMs: task.timeoutMs ?? actor.timeoutMs })
  const asked: Omit<Yield, 'output'> = { added: [] }
  let spawning: Promise<unknown> = Promise.resolve()

  const powers: Omit<StepContext, keyof Context> = {
    addSteps(steps) {
      attempt.checkLive()
      asked.added = checkAddition(activity.history.line, [...asked.added, ...input.parseSteps(steps, 'steps')])
    },
    requestInput(question) {
      attempt.checkLive()
      asked.question = input.parseWords('question', question)
    },
    emit(given) {
      if (attempt.isOver || activity.isStopped) return
      const data = checkJson(given, 'chunk', LIMITS.stepOutputBytes)
      attempt.publish({ type: 'step.chunk', stepIndex: task.step, name: step.name, try: attempt.number, data })
    },
    async spawn(given) {
      const children = input.parseChildren(given)
      // The sandbox can follow only one brood at a time.
      const run = (): ReturnType<typeof runChildren> => runChildren(attempt, children)
      const spawned = await attempt.own(() => (spawning = spawning.then(run, run)) as ReturnType<typeof run>)
      return Promise.all(
        spawned.map(async (child) => {
          const { line } = await journal.history(await journal.read(child.planId))
          return { ...child, outputs: await journal.outputs(child.planId, line) }
        }),
      )
    },
  }
  return attempt.run(async () => {
    const output = await actor.execute?.(
      { index: task.step, ...copy(step) },
      Object.assign(contextOf(attempt, input), powers),
    )
    return { output: checkJson(output ?? null, 'output', LIMITS.stepOutputBytes), ...asked }
  })
}

function runTry(activity: Activity, { added: _, ...step }: PlannedStep): Promise<Yield> {
  const { name: label, timeoutMs, retry } = step
  const task = { title: `Step "${label}"`, label, step: activity.plan.nextStep, timeoutMs, retry }
  const name = actorOf(step, activity.history.definition.action)
  return name === SHELL ? runBuiltin(activity, step, task) : runActor(activity, name, step, task)
}

async function capture(activity: Activity, name: string): Promise<Revision | null> {
  const revision = activity.plan.head?.revision
  if (!revision) return null
  const { commit, warnings } = await activity.workspace.checkout.capture(revision.commit, name)
  warn(activity, warnings)
  await activity.workspace.noteChange(activity, revision.commit, commit)
  return { ...revision, commit }
}

/** One try of the step that the plan has just started, and its checkpoint. */
export async function runStep(activity: Activity): Promise<Report> {
  const { steps } = activity.history.line
  const { nextStep } = activity.plan
  const step = steps.at(nextStep) as PlannedStep
  const yielded = await runTry(activity, step)
  const revision = await capture(activity, step.name)
  await enforceOnStep(activity, revision)
  await activity.services.fault('step.captured')
  const outlook = await outlookOf(activity, steps.at(nextStep + 1) ?? yielded.added[0], revision)
  return { type: 'STEP_DONE', name: step.name, revision, outlook, ...yielded }
}
