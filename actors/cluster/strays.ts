import { ProcessGroups } from '../processes/index.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'

/** A worker that takes a plan over cannot reach what its dead owner left running on another machine. Workers there can. */
export async function endStrays({ dataDir, journal, store }: Services, router: PlanRouter): Promise<void> {
  // The notes are read before the plan, so a group that a new owner starts meanwhile is not among them.
  for (const [planId, groups] of ProcessGroups.notedIn(dataDir)) {
    if (router.peek(planId)) continue
    const owner = (await journal.find(planId))?.owner
    const isHere = owner?.host === store.self.host && (await store.isAlive(owner))
    await new ProcessGroups(dataDir, planId).endNoted(groups, isHere ? owner.pid : undefined)
  }
}
