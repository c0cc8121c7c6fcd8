import { resolve } from 'node:path'
import type { Plan } from '../../../machines/model/plan.ts'
import type { Project } from '../../../store/catalog/entries.ts'
import { ownershipOf } from '../../plans/ownership.ts'
import type { Tenure } from '../../runtime/tenure.ts'

/** Names, for each target, the plan that last had the turn to apply to it. */
export const APPLYING = 'applying'

/** What plans take turns on: a repository's root, or a remote's branch. */
export function targetOf({ project: link }: Plan, { path }: Project): string {
  if (link?.remote) return `${link.remote.url} ${link.remote.branch}`
  const depth = link?.identity.subfolder.split('/').filter(Boolean).length ?? 0
  return resolve(path, '../'.repeat(depth))
}

/** Whether a plan is in the middle of an apply. What one that crashed has left is settled first. */
export async function isApplying({ services, host }: Tenure, planId: string): Promise<boolean> {
  const { journal, store } = services
  const entry = await journal.find(planId).catch(() => undefined)
  if (entry?.body.phase !== 'apply' || entry.body.state !== 'processing') return false
  if ((await ownershipOf(store, entry)).kind === 'owned') return true
  // If the plan is at work in this very runtime, that leaves it as it is.
  await host.perform(planId, { name: 'adopt' })
  return (await journal.read(planId)).body.state === 'processing'
}

/** Call before reading the project's files: those of an apply that crashed may yet be taken back. */
export async function settleCrashedApply(tenure: Tenure, project: Project): Promise<void> {
  const { plan } = tenure.held
  const turn = await tenure.services.store.getDocument(APPLYING, targetOf(plan, project))
  if (turn && turn.value !== plan.id) await isApplying(tenure, String(turn.value))
}
