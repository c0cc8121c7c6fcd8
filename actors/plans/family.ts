import { PlanchartError } from '../../machines/model/errors.ts'
import { isWanted } from '../../machines/model/family.ts'
import type { Checkpoint, History } from '../../machines/model/history.ts'
import { isAtRest, isFinal, isRecoverable } from '../../machines/model/plan.ts'
import { descendantsTerm, type Entry } from '../../store/journal.ts'
import type { Store } from '../../store/store.ts'
import type { PlanCommand } from '../runtime/commands.ts'
import type { Tenure } from '../runtime/tenure.ts'
import { entriesWith } from './listing.ts'

/** Oldest first. */
export async function descendantsOf(store: Store, planId: string): Promise<Entry[]> {
  const entries: Entry[] = []
  for await (const entry of entriesWith(store, [descendantsTerm(planId)])) entries.push(entry)
  return entries.reverse()
}

async function childrenOf(store: Store, planId: string): Promise<Entry[]> {
  return (await descendantsOf(store, planId)).filter(({ body }) => body.parent?.planId === planId)
}

/** The live checkpoints of the children that the unfinished step has had merged, by the child's name. */
export function mergedChildren(history: History): Map<string, Checkpoint> {
  const merged = new Map<string, Checkpoint>()
  for (const checkpoint of history.ancestry()) {
    if (checkpoint.kind === 'step') break
    if (checkpoint.child) merged.set(checkpoint.child.name, checkpoint)
  }
  return merged
}

/** Takes a child's work as a checkpoint. If the moment is wrong it does nothing, and the child looks again. */
export async function takeMerge(
  tenure: Tenure,
  { childId, onto, commit }: Extract<PlanCommand, { name: 'merge' }>,
): Promise<void> {
  const { held, sandbox, services } = tenure
  const { parent: link, phase, state } = (await services.journal.read(childId)).body
  if (!link || phase !== 'apply' || state !== 'processing') return
  const revision = held.plan.head?.revision && commit ? { ...held.plan.head.revision, commit } : null
  if (revision) await sandbox.repository.keep([revision])

  const { plan } = held
  const isBusy = plan.state === 'processing' && !plan.awaitsChildren
  if (isBusy || plan.head?.id !== onto || !isWanted(link, plan)) return
  const place = { kind: 'child', stepIndex: link.stepIndex, label: link.name, parentId: onto } as const
  const child = { name: link.name, planId: childId }
  held.send({ type: 'CHECKPOINT', checkpoint: { ...place, revision, conflicts: plan.head.conflicts, child } })
}

/** Carries what has happened to a plan down to its children. Each does the same for its own. */
export async function settleChildren({ held, host, services, wasAtWork }: Tenure): Promise<void> {
  // Children follow what is on disk. After a failed write that may be less than was sent, or another owner's.
  const { body: plan, owner } = held.failure ? await services.journal.read(held.plan.id) : held.entry
  if (held.failure && owner?.token !== services.store.self.token) return
  // The children of a plan that only changes workers go on meanwhile.
  const hasStopped = held.isDetached ? isAtRest(plan) && !isRecoverable(plan) : wasAtWork
  const commandFor = ({ body: child, isUnrecorded }: Entry): PlanCommand | undefined => {
    if (isFinal(child) || !child.parent) return undefined
    if (!isWanted(child.parent, plan)) return { name: 'cancel', reason: 'Its parent no longer needs it.' }
    if (isUnrecorded) return { name: 'adopt' }
    // Also one that reads as at rest, since the command that starts it may be on its way.
    return hasStopped ? { name: 'pause', now: true, keep: false } : undefined
  }
  const settle = async (stored: Entry): Promise<void> => {
    const entry = await host.read(stored.id, stored)
    const command = commandFor(entry)
    if (!command) return
    await host.perform(entry.id, command).catch((error: Error) => {
      // It came to rest by itself, or the runtime is closing and pauses it anyway.
      if (error instanceof PlanchartError && ['ILLEGAL_STATE', 'CLOSED'].includes(error.code)) return
      if (held.failure) return
      held.send({ type: 'WARN', message: `Child plan ${entry.id} could not be stopped: ${error.message}` })
    })
  }
  await Promise.all((await childrenOf(services.store, held.plan.id)).map(settle))
}
