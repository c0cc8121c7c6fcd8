import type { Step } from '../../machines/action.ts'
import { WorkError } from '../../machines/errors.ts'
import type { EventOf } from '../../machines/events.ts'
import { LIMITS } from '../../machines/limits.ts'
import type { PlannedStep } from '../../machines/records.ts'
import { checkAddition } from '../../machines/revise.ts'
import { checkJson } from '../../store/input/json.ts'
import { loadInput } from '../../store/input/load.ts'
import type { Context, StepContext } from '../actor.ts'
import { actorOf, modeOf, SHELL } from '../cast.ts'
import { runChildren } from './children.ts'
import { contextOf, copy } from './context.ts'
import { shell } from './shell.ts'
import { type Task, Try } from './try.ts'
import type { Work } from './work.ts'

/** What is committed with a step, or not at all. */
export type Yield = Pick<EventOf<'STEP_DONE'>, 'output' | 'added' | 'question'>

type StepTask = Omit<Task, 'mode'> & { step: number }

function runBuiltin(work: Work, step: Step, task: StepTask): Promise<Yield> {
  const { run, children } = step
  const attempt = new Try(work, { mode: children ? 'children' : 'shell', ...task })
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

async function runActor(work: Work, name: string, step: Step, task: StepTask): Promise<Yield> {
  const { cast, journal } = work.services
  const [actor, input] = await Promise.all([cast.get(name, 'execute'), loadInput()])
  const attempt = new Try(work, { mode: modeOf(actor), ...task, timeoutMs: task.timeoutMs ?? actor.timeoutMs })
  const asked: Omit<Yield, 'output'> = { added: [] }
  let spawning: Promise<unknown> = Promise.resolve()

  const powers: Omit<StepContext, keyof Context> = {
    addSteps(steps) {
      attempt.checkLive()
      asked.added = checkAddition(work.history.line, [...asked.added, ...input.parseSteps(steps, 'steps')])
    },
    requestInput(question) {
      attempt.checkLive()
      asked.question = input.parseWords('question', question)
    },
    emit(given) {
      if (attempt.isOver || work.isStopped) return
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

/** One try of the step that the plan has just started. */
export function runStep(work: Work, { added: _, ...step }: PlannedStep): Promise<Yield> {
  const { name: label, timeoutMs, retry } = step
  const task = { title: `Step "${label}"`, label, step: work.plan.nextStep, timeoutMs, retry }
  const name = actorOf(step, work.history.definition.action)
  return name === SHELL ? runBuiltin(work, step, task) : runActor(work, name, step, task)
}
