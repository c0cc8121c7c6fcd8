import { isBuiltIn, REVERT, type Step, UNDO } from '../../machines/model/action.ts'
import { WorkError } from '../../machines/model/errors.ts'
import type { Revision } from '../../machines/model/files.ts'
import type { Json } from '../../machines/model/json.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { listPaths } from '../../machines/model/paths.ts'
import type { PlannedStep } from '../../machines/model/records.ts'
import type { EventOf, Report } from '../../machines/plan/events.ts'
import { checkAddition } from '../../machines/plan/revise.ts'
import type { Context, Signalled, StepContext } from '../agents/actor.ts'
import { actorOf, modeOf, SHELL } from '../agents/registry.ts'
import { checkJson } from '../input/json.ts'
import { loadInput } from '../input/load.ts'
import type { Activity } from './activity.ts'
import { Recorder } from './calls/recorder.ts'
import { Waits } from './calls/waits.ts'
import { runChildren } from './children.ts'
import { contextOf, copy } from './context.ts'
import { enforceOnStep } from './enforce.ts'
import { outlookOf } from './outlook.ts'
import { warn } from './owned-plan.ts'
import { shell } from './shell.ts'
import { clearOutput, outputFile, readOutput, variablesOf } from './step-output.ts'
import { takeBack } from './take-back.ts'
import { type Task, Try } from './try.ts'

/** What is committed with a step, or not at all. */
type Yield = Pick<EventOf<'STEP_DONE'>, 'output' | 'added' | 'question'>

type StepTask = Omit<Task, 'mode'> & { step: number }

/** Journals that the step has an undo, before it can do anything. */
function begin(activity: Activity, task: Task & StepTask): Try {
  const attempt = new Try(activity, task)
  if (task.hasUndo) activity.send({ type: 'UNDOABLE', idempotencyKey: attempt.idempotencyKey })
  return attempt
}

async function runCommand(attempt: Try, step: Step & { run: string }): Promise<Json> {
  const { services, plan, history } = attempt.activity
  const file = outputFile(services.dataDir, plan, attempt.idempotencyKey)
  await clearOutput(file)
  const env = { ...(await variablesOf(services, plan.id, history.line, step)), PLAN_OUTPUT: file }
  await shell(attempt, { ...step, env }).catch(async (thrown: unknown) => {
    // Its undo may run on another machine, or in a sandbox that has been made anew.
    const output = step.undo !== undefined && (await readOutput(file).catch(() => null))
    const { activity, idempotencyKey } = attempt
    if (output && !activity.isStopped) activity.send({ type: 'UNDOABLE', idempotencyKey, output })
    throw thrown
  })
  return readOutput(file)
}

async function awaitSignal(waits: Waits, { signal, timeoutMs }: NonNullable<Step['waitFor']>): Promise<Json> {
  const { payload = null, timedOut } = await waits.waitFor(signal, timeoutMs, false)
  if (!timedOut) return payload
  const hint = 'Retry, and it waits again. A signal that has come since is taken at once.'
  throw new WorkError('execution', `No signal "${signal}" came within ${timeoutMs} ms`, { hint, output: '' })
}

function runBuiltin(activity: Activity, step: Step, task: StepTask): Promise<Yield> {
  const { name, run, children, sleepMs, waitFor } = step
  const attempt = begin(activity, { mode: children ? 'children' : 'shell', ...task })
  const perform = async (): Promise<Json> => {
    if (run !== undefined) return runCommand(attempt, { ...step, run })
    if (children) return attempt.own(() => runChildren(attempt, children))
    const waits = new Waits(new Recorder(attempt))
    if (waitFor) return awaitSignal(waits, waitFor)
    if (sleepMs !== undefined) return waits.sleep(name, sleepMs).then(() => null)
    const hint = 'Give the step a `run`, or the action an `execution_actor`. Then retry with --reload.'
    throw new WorkError('execution', `${task.title} has no command for ${SHELL} to run`, { hint })
  }
  return attempt.run(async () => ({ output: await perform(), added: [] }))
}

async function runActor(activity: Activity, name: string, step: Step, task: StepTask): Promise<Yield> {
  const { registry, journal } = activity.services
  const [actor, input] = await Promise.all([registry.get(name, 'execute'), loadInput()])
  const hasUndo = task.hasUndo || actor.undo !== undefined
  const attempt = begin(activity, {
    mode: modeOf(actor),
    ...task,
    hasUndo,
    timeoutMs: task.timeoutMs ?? actor.timeoutMs,
  })
  const recorder = new Recorder(attempt)
  const waits = new Waits(recorder)
  const asked: Omit<Yield, 'output'> = { added: [] }

  const powers: Omit<StepContext, keyof Context> = {
    sleep: async (name, duration) => waits.sleep(input.parseName(name), input.parseWait(duration)),
    waitFor: async <Payload>(name: string, options = {}) =>
      waits.waitFor(input.parseName(name), input.parseOptions('waitFor', options).timeout) as Promise<
        Signalled<Payload>
      >,
    approval: async (name, details) =>
      waits.approval(input.parseName(name), checkJson(details, 'details', LIMITS.approvalDetailsBytes)),
    addSteps(steps) {
      recorder.frames.refuseNesting('ctx.addSteps')
      attempt.checkLive()
      asked.added = checkAddition(activity.history.line, [...asked.added, ...input.parseSteps(steps, 'steps')])
    },
    requestInput(question) {
      recorder.frames.refuseNesting('ctx.requestInput')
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
      const spawned = await recorder.exclusively(() => attempt.own(() => runChildren(attempt, children)))
      return Promise.all(
        spawned.map(async (child) => {
          const { line } = await journal.history(await journal.read(child.planId))
          return { ...child, outputs: await journal.outputs(child.planId, line) }
        }),
      )
    },
  }
  return attempt.run(async () => {
    const context = Object.assign(contextOf(attempt, input, recorder), powers)
    const output = await recorder.around(() => actor.execute?.({ index: task.step, ...copy(step) }, context))
    return { output: checkJson(output ?? null, 'output', LIMITS.stepOutputBytes), ...asked }
  })
}

function runTry(activity: Activity, { added: _, ...step }: PlannedStep): Promise<Yield> {
  const { name: label, timeoutMs, retry } = step
  const task = {
    title: `Step "${label}"`,
    label,
    step: activity.plan.nextStep,
    timeoutMs,
    retry,
    hasUndo: step.undo !== undefined,
  }
  const name = actorOf(step, activity.history.definition.action)
  return name === SHELL ? runBuiltin(activity, step, task) : runActor(activity, name, step, task)
}

async function capture(activity: Activity, name: string): Promise<Revision | null> {
  const revision = activity.plan.head?.revision
  if (!revision) return null
  const { commit, warnings } = await activity.workspace.checkout.capture(revision.commit, name)
  warn(activity, warnings)
  await activity.workspace.noteChange(activity, revision.commit, commit)
  const isSnapshot = !activity.plan.project?.remote && commit !== revision.base
  const lost = isSnapshot ? await activity.workspace.checkout.leftBehind({ ...revision, commit }) : []
  if (lost.length > 0) {
    const message = `Step "${name}" left the sandbox's branch, and with it your uncommitted work in ${listPaths(lost)}`
    const hint = 'Have it branch from HEAD, and reload. Or commit that work, and `plan sync`.'
    throw new WorkError('execution', message, { hint, remedy: { move: 'retry', reload: true }, output: '' })
  }
  return { ...revision, commit }
}

/** One try of the step that the plan has just started, and its checkpoint. */
export async function runStep(activity: Activity): Promise<Report> {
  const { steps } = activity.history.line
  const { nextStep } = activity.plan
  const step = steps.at(nextStep) as PlannedStep
  const takesBack = !isBuiltIn(step) && (step.actor === REVERT || step.actor === UNDO)
  const made = takesBack ? await takeBack(activity, step) : undefined
  const yielded = takesBack ? { output: null, added: [] } : await runTry(activity, step)
  const revision = made ?? (await capture(activity, step.name))
  await enforceOnStep(activity, revision)
  await activity.services.fault('step.captured')
  const outlook = await outlookOf(activity, steps.at(nextStep + 1) ?? yielded.added[0], revision)
  return { type: 'STEP_DONE', name: step.name, revision, outlook, ...yielded }
}
