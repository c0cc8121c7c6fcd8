import { isPushing } from '../../machines/model/landing.ts'
import { isAtRest, isRecoverable, type Plan } from '../../machines/model/plan.ts'
import type { EventOf } from '../../machines/plan/events.ts'
import { next } from '../../machines/plan/snapshot.ts'
import { type Entry, FOR_WORKERS, isDetached } from '../../store/journal.ts'
import type { Owner, Store } from '../../store/store.ts'

/** Who has a plan that this runtime does not: a live process, one that is gone, the workers' queue, or no one. */
export type Ownership = { kind: 'owned'; owner: Owner } | { kind: 'orphaned' | 'queued' | 'free' }

export async function ownershipOf(store: Store, entry: Entry): Promise<Ownership> {
  const { owner, body, terms } = entry
  if (owner && owner.token !== store.self.token && (await store.isAlive(owner))) return { kind: 'owned', owner }
  if (terms.includes(FOR_WORKERS)) return { kind: 'queued' }
  return {
    kind: owner || body.activity || !isAtRest(body) || isDetached(entry) || isPushing(body) ? 'orphaned' : 'free',
  }
}

export function describeOwner({ pid, host }: Owner): string {
  return `process ${pid} on ${host}`
}

/** It was only waiting: for a slot, a retry, its children, or its turn to apply. */
function wasIdle({ phase, state, substate, awaitsChildren, project, writing }: Plan): boolean {
  if (state === 'queued' || substate === 'backoff' || awaitsChildren) return true
  return phase === 'apply' && project !== null && writing === null
}

export function interruptionOf(entry: Entry): Omit<EventOf<'INTERRUPT'>, 'at' | 'id'> {
  const { owner, body } = entry
  const who = owner ? `Its owner, ${describeOwner(owner)},` : 'Its owner'
  const message = `The plan was interrupted. ${who} stopped before the work did.`
  return { type: 'INTERRUPT', message, isBlameless: isDetached(entry) && wasIdle(body) }
}

/** An orphan as readers see it: interrupted, though no one has recorded that yet. */
export function asInterrupted(entry: Entry): Entry {
  const stamp = { at: entry.body.timestamps.updatedAt, id: entry.id }
  if (isAtRest(entry.body)) return { ...entry, body: next(entry.body, { type: 'RESTORED', ...stamp }).plan }
  return { ...entry, isUnrecorded: true, body: next(entry.body, { ...interruptionOf(entry), ...stamp }).plan }
}

/** A detached plan that its worker has left is as good as back in the queue, so no reader takes it for stopped. */
export function asRequeued(entry: Entry): Entry {
  if (!isDetached(entry) || !isRecoverable(entry.body)) return entry
  const stamp = { at: entry.body.timestamps.updatedAt, id: entry.id }
  return { ...entry, body: next(entry.body, { type: 'RESUME', as: 'recovery', ...stamp }).plan }
}
