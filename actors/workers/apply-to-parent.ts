import { type PlanchartError, WorkError } from '../../machines/errors.ts'
import { isWanted, type ParentLink } from '../../machines/family.ts'
import type { Applied, Revision } from '../../machines/files.ts'
import { sleep, systemClock } from '../clock.ts'
import { mergedChildren } from '../owner/family.ts'
import { takeApplyTurn } from './apply-lock.ts'
import { MergeConflict, vetCandidate } from './candidate.ts'
import { unlessAborted, type Work } from './work.ts'

const BUSY_MS = 50

/** The child's changes on top of its parent's files. */
async function mergeOnto(work: Work, parent: Revision, own: Revision): Promise<string> {
  const { repository } = work.sandbox
  const merged = await repository.merge(parent, own)
  if ('conflicts' in merged) throw new MergeConflict('The plan and its parent both changed', merged.conflicts)
  const isOwnTree = (await repository.changes(own.commit, merged.commit)).length === 0
  await vetCandidate(work, { commit: merged.commit, base: parent.commit }, isOwnTree)
  return merged.commit
}

/** A child's apply. The parent's checkpoint is the one record of it, so doing it again after a crash is safe. */
export async function applyToParent(work: Work, link: ParentLink, own: Revision | null): Promise<Applied> {
  const { host } = work.tenure
  const { journal } = work.services
  await takeApplyTurn(work, link.planId)
  for (let lastHeadId: string | undefined; ; ) {
    await work.durable()
    const parent = await host.read(link.planId)
    const landed = mergedChildren(await journal.history(parent)).get(link.name)
    if (landed?.child?.planId === work.plan.id) {
      const filesChanged = own ? (await work.sandbox.repository.changes(own.base, own.commit)).length : 0
      return { branch: null, commit: landed.revision?.commit ?? null, filesChanged }
    }
    const { head, phase } = parent.body
    if (!head || phase !== 'execute' || !isWanted(link, parent.body)) {
      throw new WorkError('execution', `Its parent, plan ${link.planId}, is not waiting for this plan`)
    }

    if (head.id === lastHeadId) await sleep(systemClock, BUSY_MS, work.signal)
    lastHeadId = head.id
    const commit = own && head.revision ? await mergeOnto(work, head.revision, own) : null
    if (!own) await vetCandidate(work, null, true)
    await work.durable()
    // The parent may be waiting for this plan to stop, so a stop must not wait for the parent.
    const offer = host.perform(link.planId, { name: 'merge', childId: work.plan.id, onto: head.id, commit })
    await unlessAborted(offer, work.signal).catch((error: unknown) => {
      // The parent is changing hands, and its next owner gets the offer.
      if ((error as PlanchartError).code !== 'PLAN_OWNED') throw error
    })
  }
}
