import type { Children } from '../../machines/model/action.ts'
import { PlanchartError, WorkError } from '../../machines/model/errors.ts'
import { hasFailed, isAtRest, isFinal, isLeftByHost, type Plan, positionOf } from '../../machines/model/plan.ts'
import { nextCommands } from '../../machines/plan/advice.ts'
import { sleep, systemClock } from '../clock.ts'
import type { PlanCommand } from '../runtime/commands.ts'
import { type Activity, unlessAborted } from './activity.ts'
import { type ChildPlan, ensureChildPlans } from './child-plans.ts'
import type { Try } from './try.ts'
import { warn } from './workspace.ts'

const POLL_MS = 200

class ChildFailed extends WorkError {
  override readonly name = 'ChildFailed'

  constructor(failed: Plan[]) {
    const [{ id, error, state }] = failed as [Plan]
    const lines = failed.slice(0, 10).map((child) => {
      const why = child.state === 'cancelled' ? 'was cancelled' : `failed: ${child.error?.message}`
      return `Child "${child.parent?.name}" (${child.id}) ${why}`
    })
    const cause = state === 'cancelled' ? null : error
    // The child has had its automatic retries, and the parent's would multiply them.
    const category =
      !cause || ['transient', 'interrupted', 'validation'].includes(cause.category) ? 'execution' : cause.category
    const childId = cause?.childId ?? id
    const inItsSandbox = `Edit the files in the sandbox of plan ${childId} until its validation passes, then retry.`
    const hint = cause?.hint ?? (cause?.category === 'validation' ? inItsSandbox : undefined)
    super(category, lines.join('\n'), { output: cause?.traceback, hint, remedy: cause?.remedy, childId })
  }
}

function isFailure(child: Plan): boolean {
  return hasFailed(child) || child.state === 'cancelled'
}

/** What takes a child on from where it rests. Its profile does the rest, as far as `applied`. */
function commandFor(child: Plan, reload: boolean): PlanCommand {
  if (isLeftByHost(child) && !reload) return { name: 'recover' }
  if (hasFailed(child)) return { name: 'retry', reload, fromStart: false }
  if (positionOf(child) === 'execute/complete') return { name: 'apply', request: child.applyRequest }
  return { name: child.phase === 'apply' ? 'resume' : 'execute' }
}

/** Gives a child one go, and gives it as it then rests. */
async function drive({ tenure }: Activity, planId: string, signal: AbortSignal): Promise<Plan> {
  for (let hasTried = false; ; ) {
    const { body: child } = await tenure.host.read(planId)
    signal.throwIfAborted()
    if (isFinal(child) || (hasTried && isAtRest(child))) return child
    if (!isAtRest(child)) {
      // A child that the workers have been running all along is having its go.
      hasTried ||= tenure.held.isDetached
      await sleep(systemClock, POLL_MS, signal)
    } else {
      hasTried = true
      const command = { ...commandFor(child, tenure.isReloaded), detach: tenure.held.isDetached }
      await tenure.host.perform(planId, command).catch(async (error: unknown) => {
        const code = error instanceof PlanchartError ? error.code : undefined
        // When the runtime closes, the parent is about to be paused as well.
        if (code === 'CLOSED') await unlessAborted(new Promise(() => {}), signal)
        if (code !== 'PLAN_OWNED') throw error
      })
    }
  }
}

/** Starts children as their mode allows, and gives those that ran once none is running. */
async function schedule(
  activity: Activity,
  children: Children,
  waiting: ChildPlan[],
  signal: AbortSignal,
): Promise<Plan[]> {
  const { host, held } = activity.tenure
  const isSequential = children.mode === 'sequential'
  const running = new Map<string, Promise<{ name: string; child: Plan }>>()
  const merged = new Set<string>()
  const short: Plan[] = []

  // A plain pause lets the children's running steps finish, as it would the parent's own.
  void held
    .until(({ substate, awaitsChildren }) => substate === 'finishing' || !awaitsChildren)
    .then(() => {
      if (held.plan.substate !== 'finishing') return
      for (const planId of running.keys())
        host.perform(planId, { name: 'pause', now: false, keep: false }).catch(() => {})
    })
  const mayStart = (): boolean =>
    running.size < (isSequential ? 1 : children.maxParallel) &&
    held.plan.substate !== 'finishing' &&
    !short.some((child) => (isFailure(child) ? children.failFast : isSequential))

  for (;;) {
    while (mayStart()) {
      const index = waiting.findIndex(({ dependsOn }) => dependsOn.every((name) => merged.has(name)))
      const [next] = index < 0 ? [] : waiting.splice(index, 1)
      if (!next) break
      running.set(
        next.planId,
        drive(activity, next.planId, signal).then((child) => ({ name: next.name, child })),
      )
    }
    if (running.size === 0) return short
    const { name, child } = await unlessAborted(Promise.race(running.values()), signal)
    running.delete(child.id)
    if (child.state === 'applied') merged.add(name)
    else short.push(child)
  }
}

async function cancelUnstarted({ tenure: { host } }: Activity, waiting: ChildPlan[]): Promise<void> {
  const cancel = async ({ planId }: ChildPlan): Promise<unknown> => {
    const isUnstarted = positionOf((await host.read(planId)).body) === 'strategize/queued'
    return isUnstarted && host.perform(planId, { name: 'cancel', reason: 'A sibling failed.' })
  }
  await Promise.all(waiting.map(cancel))
}

/** Runs a step's children until all are merged into its sandbox. The parent holds no slot while it waits. */
export async function runChildren(attempt: Try, children: Children): Promise<{ name: string; planId: string }[]> {
  const { activity, signal } = attempt
  const { tenure, sandbox, services } = activity
  attempt.checkLive()
  // From here on the plan is not let go before its children have been seen to.
  tenure.held.pin()
  const keep = activity.plan.writing?.keep
  await sandbox.keepProgress(activity)
  activity.send({ type: 'DELEGATE', waiting: true })
  try {
    await activity.durable()
    const enlisted = await ensureChildPlans(activity, children)
    const waiting = [...enlisted]
    const short = await tenure.host.withoutSlot(tenure, activity.signal, () =>
      schedule(activity, children, waiting, signal),
    )

    const failed = short.filter(isFailure)
    if (failed.length > 0 && children.failFast) await cancelUnstarted(activity, waiting)
    if (failed.length > 0) throw new ChildFailed(failed)
    if (short.length + waiting.length === 0) return enlisted.map(({ name, planId }) => ({ name, planId }))

    const advice = (child: Plan): string =>
      `Child "${child.parent?.name}" waits. Next: ${nextCommands(child, services.planCommandLine)[0]}`
    if (activity.plan.substate !== 'finishing') warn(activity, short.map(advice))
    activity.send({ type: 'HOLD' })
    throw signal.reason
  } finally {
    if (!activity.isStopped) activity.send({ type: 'DELEGATE', waiting: false })
    if (!signal.aborted) await sandbox.open(activity, keep)
  }
}
