import type { Plan } from '../../../machines/model/plan.ts'
import type { Project } from '../../../store/catalog/entries.ts'
import { rootOf } from '../../plans/files.ts'
import { ownershipOf } from '../../plans/ownership.ts'
import type { PlanScope } from '../activity.ts'

/** Names, for each target, the plan that last had the turn to apply to it. */
export const APPLYING = 'applying'

/** What plans take turns on: a repository's root, or a remote's branch. */
export function targetOf(plan: Plan, project: Project): string {
  const remote = plan.project?.remote
  return remote ? `${remote.url} ${remote.branch}` : rootOf(plan, project)
}

/** One that is backing off has no slot, and those that waited for it could take them all. */
function hasTurn({ phase, state, substate, activity }: Plan): boolean {
  return phase === 'apply' && state === 'processing' && (substate !== 'backoff' || Boolean(activity))
}

/** Whether a plan is in the middle of an apply. What one that crashed has left is settled first. */
export async function isApplying({ services, peers }: PlanScope, planId: string): Promise<boolean> {
  const { journal, store } = services
  const entry = await journal.find(planId).catch(() => undefined)
  if (!entry || !hasTurn(entry.body)) return false
  if ((await ownershipOf(store, entry)).kind === 'owned') return true
  // If the plan is at work in this very runtime, that leaves it as it is.
  await peers.perform(planId, { name: 'adopt' })
  return hasTurn((await journal.read(planId)).body)
}

/** Call before reading the project's files: those of an apply that crashed may yet be taken back. */
export async function settleCrashedApply(scope: PlanScope, project: Project): Promise<void> {
  const { plan } = scope.planActor
  const turn = await scope.services.store.getDocument(APPLYING, targetOf(plan, project))
  if (turn && turn.value !== plan.id) await isApplying(scope, String(turn.value))
}
