import { type PlanchartError, WorkError } from '../../../machines/model/errors.ts'
import { isWanted, type ParentLink } from '../../../machines/model/family.ts'
import type { Head } from '../../../machines/model/plan.ts'
import type { Report } from '../../../machines/plan/events.ts'
import { sleep, systemClock } from '../../clock.ts'
import { mergedChildren } from '../../plans/family.ts'
import { type Activity, unlessAborted } from '../activity.ts'
import { MergeConflict } from './candidate.ts'

// A child's apply. The parent's checkpoint is the one record of it, so doing it again after a crash is safe.

const BUSY_MS = 50

/** The report that the child's work has landed, or else the parent's checkpoint that it has to land on. */
async function lookAtParent({ plan, peers, services, workspace }: Activity): Promise<Report | Head> {
  const [link, own] = [plan.parent as ParentLink, plan.head?.revision]
  const parent = await peers.read(link.planId)
  const landed = mergedChildren(await services.journal.history(parent)).get(link.name)
  if (landed?.child?.planId === plan.id) {
    const filesChanged = own ? (await workspace.repository.changes(own.base, own.commit)).length : 0
    return { type: 'APPLIED', applied: { branch: null, commit: landed.revision?.commit ?? null, filesChanged } }
  }
  const { head, phase } = parent.body
  if (head && phase === 'execute' && isWanted(link, parent.body)) return head
  throw new WorkError('execution', `Its parent, plan ${link.planId}, is not waiting for this plan`)
}

/** The child's changes on top of its parent's files. */
export async function mergeWithParent(activity: Activity): Promise<Report> {
  const found = await lookAtParent(activity)
  if ('type' in found) return found
  const [own, theirs, onto] = [activity.plan.head?.revision, found.revision, found.id]
  if (!own || !theirs) return { type: 'MERGED', candidate: { revision: null, isOwnTree: true, onto } }
  const { repository } = activity.workspace
  const merged = await repository.merge(theirs, own)
  if ('conflicts' in merged) throw new MergeConflict('The plan and its parent both changed', merged.conflicts)
  const isOwnTree = (await repository.changes(own.commit, merged.commit)).length === 0
  return { type: 'MERGED', candidate: { revision: { commit: merged.commit, base: theirs.commit }, isOwnTree, onto } }
}

/** Offers the merge until the parent takes it, or has moved on from what it was merged onto. */
export async function offer(activity: Activity): Promise<Report> {
  const { plan, peers, signal } = activity
  const { onto = '', revision } = plan.candidate ?? {}
  const command = { name: 'merge', childId: plan.id, onto, commit: revision?.commit ?? null } as const
  for (;;) {
    // The parent may be waiting for this plan to stop, so a stop must not wait for the parent.
    await unlessAborted(peers.perform(String(plan.parent?.planId), command), signal).catch((error: unknown) => {
      // The parent is changing hands, and its next owner gets the offer.
      if ((error as PlanchartError).code !== 'PLAN_OWNED') throw error
    })
    const found = await lookAtParent(activity)
    if ('type' in found) return found
    if (found.id !== onto) return { type: 'WITHDRAW' }
    await sleep(systemClock, BUSY_MS, signal)
    await activity.durable()
  }
}
