import { resolve } from 'node:path'
import type { Project } from '../../store/catalog/projects.ts'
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
  await work.tenure.recoverOther(planId)
  return (await journal.read(planId)).body.state === 'processing'
}

/**
 * Makes this plan the one that applies to its repository. There is nothing to release, and so nothing to leave
 * locked: the turn is over when the plan leaves `apply/processing`.
 */
export async function takeApplyTurn(work: Work, project: Project): Promise<void> {
  const { store } = work.services
  const { id, project: link } = work.plan
  const depth = link?.identity.subfolder.split('/').filter(Boolean).length ?? 0
  const root = resolve(project.path, '../'.repeat(depth))
  for (;;) {
    await work.durable()
    const turn = await store.getDocument(COLLECTION, root)
    if (turn && turn.value !== id && (await isInTheWay(work, String(turn.value)))) {
      await sleep(systemClock, POLL_MS, work.signal)
    } else if (await store.putDocument(COLLECTION, root, id, turn?.version ?? null)) return
  }
}
