import { type Entry, FOR_WORKERS, WITH_WORKER } from '../../store/journal.ts'
import type { Queue } from '../../store/queue.ts'
import type { Store } from '../../store/store.ts'
import { entriesWith } from '../plans/listing.ts'
import { ticketFor } from '../runtime/detached.ts'

const PLACE = ['cluster', 'sweep'] as const
/** A backlog may be any length, so each sweep looks at only this much of it, and the next goes on from there. */
const BACKLOG_PAGE = 64

async function abandoned(store: Store): Promise<Entry[]> {
  const isAlive = new Map<string, boolean>()
  const found: Entry[] = []
  for await (const entry of entriesWith(store, [WITH_WORKER])) {
    const { owner } = entry
    if (owner && !isAlive.has(owner.token)) isAlive.set(owner.token, await store.isAlive(owner))
    if (!owner || !isAlive.get(owner.token)) found.push(entry)
  }
  return found
}

/**
 * Gives the function that puts in the queue what the journal says belongs there: the plans of workers that are gone,
 * and those whose ticket was lost. Every worker calls it, and it does nothing if another has swept since the last call.
 */
export function sweeper(store: Store, queue: Queue): () => Promise<void> {
  let seen: string | undefined
  return async () => {
    const last = await store.getDocument(...PLACE)
    const isDue = last?.version === seen
    seen = last?.version
    if (!isDue) return

    const before = (last?.value ?? undefined) as string | undefined
    const waiting = (await store.list({ terms: [FOR_WORKERS], before, limit: BACKLOG_PAGE })).plans as Entry[]
    const cursor = waiting.at(BACKLOG_PAGE - 1)?.id ?? null
    if (!(await store.putDocument(...PLACE, cursor, seen ?? null))) return
    seen = (await store.getDocument(...PLACE))?.version
    await queue.add([...(await abandoned(store)), ...waiting.reverse()].map(ticketFor))
  }
}
