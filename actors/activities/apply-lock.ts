import { sleep, systemClock } from '../clock.ts'
import type { Activity } from './activity.ts'
import { APPLYING, isApplying } from './apply/turn.ts'

const POLL_MS = 50
/** Every look is three queries, and many workers may be waiting. */
const SHARED_POLL_MS = 300

/**
 * Makes this plan the one that applies to a target: a repository's root, or a parent plan. There is nothing to release, and so nothing to leave
 * locked: the turn is over when the plan leaves `apply/processing`.
 */
export async function takeApplyTurn(activity: Activity, target: string): Promise<void> {
  const { store } = activity.services
  const { id } = activity.plan
  for (;;) {
    await activity.durable()
    const turn = await store.getDocument(APPLYING, target)
    if (turn && turn.value !== id && (await isApplying(activity.tenure, String(turn.value)))) {
      await sleep(systemClock, store.isShared ? SHARED_POLL_MS : POLL_MS, activity.signal)
    } else if (await store.putDocument(APPLYING, target, id, turn?.version ?? null)) return
  }
}
