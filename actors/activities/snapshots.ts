import type { Project } from '../../store/catalog/entries.ts'
import { parentCommit, projectOf } from '../plans/files.ts'
import type { PlanScope } from './activity.ts'
import { settleCrashedApply } from './apply/turn.ts'

/** The project, with no half-written apply among its files. */
export async function settledProject(scope: PlanScope): Promise<Project> {
  const project = await projectOf(scope.services, scope.planActor.plan)
  await settleCrashedApply(scope, project)
  return project
}

/** The files that a plan starts from: the project's as they are on disk, or its parent's. */
export async function startingPoint(
  scope: PlanScope,
): Promise<{ commit: string; branch?: string | null; warnings: string[] }> {
  const { services, workspace, planActor } = scope
  const { parent } = planActor.plan
  if (!parent) return workspace.repository.snapshot(await settledProject(scope), planActor.plan.project?.base)
  const commit = parent.from ?? (await parentCommit(services, parent))
  await workspace.repository.keep([{ commit, base: commit }])
  return { commit, warnings: [] }
}

export async function newestRestorable({ planActor, workspace }: PlanScope): Promise<string | null> {
  for (const { checkpointId, revision } of planActor.history.ancestry()) {
    if (!revision || (await workspace.repository.canRestore(revision))) return checkpointId
  }
  return null
}
