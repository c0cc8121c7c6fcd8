import type { EventOf } from '../../machines/events.ts'
import { isAtRest } from '../../machines/plan.ts'
import { next } from '../../machines/snapshot.ts'
import type { Entry } from '../../store/journal.ts'
import type { Owner, Store } from '../../store/store.ts'

/** Who has a plan that this runtime does not: a live process, one that is gone and left it in hand, or no one. */
export type Standing = { kind: 'owned'; owner: Owner } | { kind: 'orphaned' } | { kind: 'free' }

export async function standingOf(store: Store, { owner, body }: Entry): Promise<Standing> {
  if (owner && owner.token !== store.self.token && (await store.isAlive(owner))) return { kind: 'owned', owner }
  return { kind: owner || !isAtRest(body) ? 'orphaned' : 'free' }
}

export function describeOwner({ pid, host }: Owner): string {
  return `process ${pid} on ${host}`
}

export function interruptionOf({ owner }: Entry): Omit<EventOf<'INTERRUPT'>, 'at' | 'id'> {
  const who = owner ? `Its owner, ${describeOwner(owner)},` : 'Its owner'
  return { type: 'INTERRUPT', message: `The plan was interrupted. ${who} stopped before the work did.` }
}

/** An orphan as readers see it: interrupted, though no one has recorded that yet. */
export function asInterrupted(entry: Entry): Entry {
  if (isAtRest(entry.body)) return entry
  const stamp = { at: entry.body.timestamps.updatedAt, id: entry.id }
  return { ...entry, isUnrecorded: true, body: next(entry.body, { ...interruptionOf(entry), ...stamp }).plan }
}
