import { PlanchartError } from '../../machines/model/errors.ts'
import { type Entry, FOR_WORKERS } from '../../store/journal.ts'
import type { Queue, Ticket } from '../../store/queue.ts'
import type { Store } from '../../store/store.ts'

export async function queueOf({ queue }: Store): Promise<Queue> {
  await queue?.open()
  if (queue) return queue
  const remedy = 'Give a PostgreSQL URL with --store or PLANCHART_STORE, and start `planchart worker`.'
  throw new PlanchartError('INVALID_INPUT', `Workers need a shared store, and this is the embedded one. ${remedy}`)
}

export function wasLeftByWorker({ terms, body }: Entry): boolean {
  return !terms.includes(FOR_WORKERS) || body.error?.category === 'interrupted'
}

/** What a lost worker left goes first, then what has been begun or has a parent waiting for it, then new work. */
function priorityOf(entry: Entry): number {
  if (wasLeftByWorker(entry)) return 0
  return entry.body.hasCheckpoint || entry.body.parent ? 1 : 2
}

export function ticketFor(entry: Entry): Ticket {
  return { planId: entry.id, revision: entry.revision, priority: priorityOf(entry) }
}

/** Tells the workers of a plan that has been let go. If this fails, their sweep finds it in the journal. */
export async function announce({ queue }: Store, entry: Entry): Promise<void> {
  if (entry.terms.includes(FOR_WORKERS)) await queue?.add([ticketFor(entry)]).catch(() => {})
}
