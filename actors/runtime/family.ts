import type { PlanCommand } from '../../machines/model/command.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { isWanted } from '../../machines/model/family.ts'
import { isAtRest, isFinal, isRecoverable } from '../../machines/model/plan.ts'
import type { Entry } from '../../store/journal.ts'
import type { PlanScope } from '../activities/activity.ts'
import { childrenOf } from '../plans/family.ts'

/** Takes a child's work as a checkpoint. If the chart says that the moment is wrong, the child looks again. */
export async function takeMerge(
  { planActor, workspace, services }: PlanScope,
  { childId, onto, commit }: Extract<PlanCommand, { name: 'merge' }>,
): Promise<void> {
  const { parent: link, phase, state } = (await services.journal.read(childId)).body
  if (!link || phase !== 'apply' || state !== 'processing') return
  const revision = planActor.plan.head?.revision
  if (revision && commit) await workspace.repository.keep([{ ...revision, commit }])
  const event = { type: 'CHILD_DONE', childId, link, onto, commit } as const
  if (planActor.can(event)) planActor.send(event)
}

/** Carries what has happened to a plan down to its children. Each does the same for its own. */
export async function settleChildren({ planActor, peers, services }: PlanScope, hasWorked: boolean): Promise<void> {
  // Children follow what is on disk. After a failed write that may be less than was sent, or another owner's.
  const { body: plan, owner } = planActor.failure ? await services.journal.read(planActor.plan.id) : planActor.entry
  if (planActor.failure && owner?.token !== services.store.self.token) return
  // The children of a plan that only changes workers go on meanwhile.
  const hasStopped = planActor.isDetached ? isAtRest(plan) && !isRecoverable(plan) : hasWorked
  const commandFor = ({ body: child, isUnrecorded }: Entry): PlanCommand | undefined => {
    if (isFinal(child) || !child.parent) return undefined
    if (!isWanted(child.parent, plan)) return { name: 'cancel', reason: 'Its parent no longer needs it.' }
    if (isUnrecorded) return { name: 'adopt' }
    // Also one that reads as at rest, since the command that starts it may be on its way.
    return hasStopped ? { name: 'pause', now: true, keep: false } : undefined
  }
  const settle = async (stored: Entry): Promise<void> => {
    const entry = await peers.read(stored.id, stored)
    const command = commandFor(entry)
    if (!command) return
    // Nothing else comes back to the child of a plan that has ended, so a write that fails is worth a second try.
    const perform = (): Promise<unknown> => peers.perform(entry.id, command)
    const retried = perform().catch((error: PlanchartError) =>
      error.code === 'IO_ERROR' ? perform() : Promise.reject(error),
    )
    await retried.catch((error: Error) => {
      // It came to rest by itself, or the runtime is closing and pauses it anyway.
      if (error instanceof PlanchartError && ['ILLEGAL_STATE', 'CLOSED'].includes(error.code)) return
      if (planActor.failure) return
      const remedy = services.planCommandLine(entry.id)(command.name === 'cancel' ? 'cancel' : 'pause')
      const message = `Child plan ${entry.id} could not be stopped: ${error.message}\nStop it with ${remedy}`
      planActor.send({ type: 'WARN', message })
    })
  }
  await Promise.all((await childrenOf(services.store, planActor.plan.id)).map(settle))
}
