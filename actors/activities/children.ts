import type { Children } from '../../machines/model/action.ts'
import type { PlanCommand } from '../../machines/model/command.ts'
import { PlanchartError, WorkError } from '../../machines/model/errors.ts'
import { hasFailed, isAtRest, isFinal, isLeftByHost, type Plan, positionOf } from '../../machines/model/plan.ts'
import { awaitsVerdict } from '../../machines/model/waits.ts'
import { nextCommands } from '../../machines/plan/advice.ts'
import { unattendedCommand } from '../../machines/plan/moves.ts'
import { sleep, systemClock } from '../clock.ts'
import { type Activity, unlessAborted } from './activity.ts'
import { type ChildPlan, ensureChildPlans, SIBLING_FAILED } from './child-plans.ts'
import { warn } from './owned-plan.ts'
import type { Try } from './try.ts'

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

/** Its profile does the rest, as far as `applied`. */
function commandFor(child: Plan, reload: boolean): PlanCommand {
  return isLeftByHost(child) && !reload ? { name: 'recover' } : unattendedCommand(child, reload)
}

/** Gives a child one go, and gives it as it then rests. */
async function drive({ peers, planActor, plan }: Activity, planId: string, signal: AbortSignal): Promise<Plan> {
  for (let hasTried = false; ; ) {
    const { body: child } = await peers.read(planId)
    signal.throwIfAborted()
    if (isFinal(child) || (hasTried && isAtRest(child))) return child
    if (!isAtRest(child)) {
      // A child that the workers have been running all along is having its go.
      hasTried ||= planActor.isDetached
      await sleep(systemClock, POLL_MS, signal)
    } else {
      hasTried = true
      const command = { ...commandFor(child, plan.goal.reload === true), detach: planActor.isDetached }
      await peers.perform(planId, command).catch(async (error: unknown) => {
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
  const { peers, planActor } = activity
  const isSequential = children.mode === 'sequential'
  const running = new Map<string, Promise<{ name: string; child: Plan }>>()
  const merged = new Set<string>()
  const short: Plan[] = []

  // A plain pause lets the children's running steps finish, as it would the parent's own.
  void planActor
    .until(({ substate, awaitsChildren }) => substate === 'finishing' || !awaitsChildren)
    .then(() => {
      if (planActor.plan.substate !== 'finishing') return
      for (const planId of running.keys())
        peers.perform(planId, { name: 'pause', now: false, keep: false }).catch(() => {})
    })
  const mayStart = (): boolean =>
    running.size < (isSequential ? 1 : children.maxParallel) &&
    planActor.plan.substate !== 'finishing' &&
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
    const looks = short.some(({ state }) => state === 'paused') ? [sleep(systemClock, POLL_MS, signal)] : []
    const rested = await unlessAborted(Promise.race([...running.values(), ...looks]), signal)
    if (!rested) {
      waiting.unshift(...(await takeDue(activity, short)))
      continue
    }
    running.delete(rested.child.id)
    if (rested.child.state === 'applied') merged.add(rested.name)
    else short.push(rested.child)
  }
}

/** Takes out of `short` the children whose wait has ended while their siblings work, to be started again. */
async function takeDue({ peers, services }: Activity, short: Plan[]): Promise<ChildPlan[]> {
  const due: ChildPlan[] = []
  for (const paused of short.filter(({ state }) => state === 'paused')) {
    const { id: planId, action, parent, state, wakeAt = Infinity } = (await peers.read(paused.id)).body
    if (!isFinal({ state }) && wakeAt > services.clock.now()) continue
    short.splice(short.indexOf(paused), 1)
    due.push({ planId, action, name: String(parent?.name), args: {}, dependsOn: [] })
  }
  return due
}

async function cancelUnstarted({ peers }: Activity, waiting: ChildPlan[]): Promise<void> {
  const cancel = async ({ planId }: ChildPlan): Promise<unknown> => {
    const isUnstarted = positionOf((await peers.read(planId)).body) === 'strategize/queued'
    return isUnstarted && peers.perform(planId, { name: 'cancel', reason: SIBLING_FAILED })
  }
  await Promise.all(waiting.map(cancel))
}

/** Runs a step's children until all are merged into its sandbox. The parent holds no slot while it waits. */
export async function runChildren(attempt: Try, children: Children): Promise<{ name: string; planId: string }[]> {
  const { activity, signal } = attempt
  const { workspace, services } = activity
  attempt.checkLive()
  const keep = activity.plan.writing?.keep
  await workspace.keepProgress(activity)
  activity.send({ type: 'DELEGATE', waiting: true })
  try {
    await activity.durable()
    const enlisted = await ensureChildPlans(activity, children)
    const waiting = [...enlisted]
    const short = await schedule(activity, children, waiting, signal)

    const failed = short.filter(isFailure)
    if (failed.length > 0 && children.failFast) await cancelUnstarted(activity, waiting)
    if (failed.length > 0) throw new ChildFailed(failed)
    if (short.length + waiting.length === 0) return enlisted.map(({ name, planId }) => ({ name, planId }))

    // Nobody is advised to approve what they have not seen.
    const advice = (child: Plan): string =>
      awaitsVerdict(child)
        ? `Child "${child.parent?.name}" waits for approval. See ${services.planCommandLine(child.id)('status')}`
        : `Child "${child.parent?.name}" waits. Next: ${nextCommands(child, services.planCommandLine)[0]}`
    if (activity.plan.substate !== 'finishing') warn(activity, short.map(advice))
    activity.send({ type: 'HOLD' })
    throw signal.reason
  } finally {
    if (!activity.isStopped) await unlessAborted(activity.takeSlot(), activity.signal)
    if (!activity.isStopped) activity.send({ type: 'DELEGATE', waiting: false })
    if (!signal.aborted) await workspace.open(activity, keep)
  }
}
