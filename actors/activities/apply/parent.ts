import { type PlanchartError, WorkError } from '../../../machines/model/errors.ts'
import { isWanted, type ParentLink } from '../../../machines/model/family.ts'
import type { Applied, Revision } from '../../../machines/model/files.ts'
import { sleep, systemClock } from '../../clock.ts'
import { mergedChildren } from '../../plans/family.ts'
import { type Activity, unlessAborted } from '../activity.ts'
import { takeApplyTurn } from '../apply-lock.ts'
import { checkCandidate, MergeConflict } from './candidate.ts'

const BUSY_MS = 50

/** The child's changes on top of its parent's files. */
async function mergeOnto(activity: Activity, parent: Revision, own: Revision): Promise<string> {
  const { repository } = activity.sandbox
  const merged = await repository.merge(parent, own)
  if ('conflicts' in merged) throw new MergeConflict('The plan and its parent both changed', merged.conflicts)
  const isOwnTree = (await repository.changes(own.commit, merged.commit)).length === 0
  await checkCandidate(activity, { commit: merged.commit, base: parent.commit }, isOwnTree)
  return merged.commit
}

/** A child's apply. The parent's checkpoint is the one record of it, so doing it again after a crash is safe. */
export async function applyToParent(activity: Activity, link: ParentLink, own: Revision | null): Promise<Applied> {
  const { host } = activity.tenure
  const { journal } = activity.services
  await takeApplyTurn(activity, link.planId)
  for (let lastHeadId: string | undefined; ; ) {
    await activity.durable()
    const parent = await host.read(link.planId)
    const landed = mergedChildren(await journal.history(parent)).get(link.name)
    if (landed?.child?.planId === activity.plan.id) {
      const filesChanged = own ? (await activity.sandbox.repository.changes(own.base, own.commit)).length : 0
      return { branch: null, commit: landed.revision?.commit ?? null, filesChanged }
    }
    const { head, phase } = parent.body
    if (!head || phase !== 'execute' || !isWanted(link, parent.body)) {
      throw new WorkError('execution', `Its parent, plan ${link.planId}, is not waiting for this plan`)
    }

    if (head.id === lastHeadId) await sleep(systemClock, BUSY_MS, activity.signal)
    lastHeadId = head.id
    const commit = own && head.revision ? await mergeOnto(activity, head.revision, own) : null
    if (!own) await checkCandidate(activity, null, true)
    await activity.durable()
    // The parent may be waiting for this plan to stop, so a stop must not wait for the parent.
    const offer = host.perform(link.planId, { name: 'merge', childId: activity.plan.id, onto: head.id, commit })
    await unlessAborted(offer, activity.signal).catch((error: unknown) => {
      // The parent is changing hands, and its next owner gets the offer.
      if ((error as PlanchartError).code !== 'PLAN_OWNED') throw error
    })
  }
}
