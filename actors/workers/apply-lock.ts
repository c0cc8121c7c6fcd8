import { sleep, systemClock } from '../clock.ts'
import { standingOf } from '../owner/standing.ts'
import type { Work } from './work.ts'

const COLLECTION = 'applying'
const POLL_MS = 50

/** Waits for a plan that is applying, and settles what one that crashed has left. */
async function isInTheWay(work: Work, planId: string): Promise<boolean> {
  const { journal, store } = work.services
  const entry = await journal.find(planId).catch(() => undefined)
  if (entry?.body.phase !== 'apply' || entry.body.state !== 'processing') return false
  if ((await standingOf(store, entry)).kind === 'owned') return true
  // If the plan is at work in this very runtime, that leaves it as it is.
  await work.tenure.host.perform(planId, { name: 'adopt' })
  return (await journal.read(planId)).body.state === 'processing'
}

/**
 * Makes this plan the one that applies to a target: a repository's root, or a parent plan. There is nothing to release, and so nothing to leave
 * locked: the turn is over when the plan leaves `apply/processing`.
 */
export async function takeApplyTurn(work: Work, target: string): Promise<void> {
  const { store } = work.services
  const { id } = work.plan
  for (;;) {
    await work.durable()
    const turn = await store.getDocument(COLLECTION, target)
    if (turn && turn.value !== id && (await isInTheWay(work, String(turn.value)))) {
      await sleep(systemClock, POLL_MS, work.signal)
    } else if (await store.putDocument(COLLECTION, target, id, turn?.version ?? null)) return
  }
}
