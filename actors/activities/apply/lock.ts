import type { Report } from '../../../machines/plan/events.ts'
import { sleep, systemClock } from '../../clock.ts'
import { conflictsOf, projectOf } from '../../plans/files.ts'
import type { Activity } from '../activity.ts'
import { enforceProtection } from '../enforce.ts'
import { MergeConflict } from './candidate.ts'
import { partToApply } from './part.ts'
import { APPLYING, isApplying, targetOf } from './turn.ts'

const POLL_MS = 50
/** Every look is three queries, and many workers may be waiting. */
const SHARED_POLL_MS = 300

/** Checkpoints the files that are to be applied, edits made by hand included. Throws if they may not be. */
async function seal(activity: Activity): Promise<void> {
  await activity.workspace.seal(activity)
  if (!activity.plan.head?.revision) return
  const { revision, leftOut } = await partToApply(activity)
  const marked = (await conflictsOf(activity.services, activity.plan)).filter((path) => !leftOut.includes(path))
  if (marked.length > 0) {
    throw new MergeConflict('Conflict markers are left in', marked, 'Resolve them in the sandbox, then retry.')
  }
  await enforceProtection(activity, revision.base, revision.commit)
}

/**
 * Makes this plan the one that applies to its target: a repository's root, or its parent. There is nothing to release,
 * and so nothing to leave locked: the turn is over when the plan stops or backs off.
 */
export async function lock(activity: Activity): Promise<Report> {
  await seal(activity)
  const { plan, services } = activity
  const { store } = services
  const target = plan.parent?.planId ?? targetOf(plan, await projectOf(services, plan))
  for (;;) {
    await activity.durable()
    const turn = await store.getDocument(APPLYING, target)
    if (turn && turn.value !== plan.id && (await isApplying(activity, String(turn.value)))) {
      await sleep(systemClock, store.isShared ? SHARED_POLL_MS : POLL_MS, activity.signal)
    } else if (await store.putDocument(APPLYING, target, plan.id, turn?.version ?? null)) return { type: 'LOCKED' }
  }
}
