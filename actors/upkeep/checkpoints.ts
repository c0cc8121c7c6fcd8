import type { Revision } from '../../machines/model/files.ts'
import type { History } from '../../machines/model/history.ts'
import type { Repository } from '../../store/git/index.ts'

/** The files of every checkpoint, superseded ones included, oldest first. Steps that changed nothing share theirs. */
export function revisionsOf(history: History): Revision[] {
  const all = [...history.checkpoints.values()].flatMap(({ revision }) => revision ?? [])
  return [...new Map(all.map((revision) => [`${revision.commit} ${revision.base}`, revision])).values()]
}

/** The ids of the checkpoints whose files are gone. When none is, finding that out takes one process. */
export async function lostCheckpoints(repository: Repository, history: History): Promise<Set<string>> {
  const lost = new Set<string>()
  const commits = revisionsOf(history).flatMap(({ commit, base }) => [commit, base])
  if (commits.length === 0 || (await holdsAll(repository, commits))) return lost
  for (const { checkpointId, revision } of history.checkpoints.values()) {
    if (revision && !(await repository.canRestore(revision))) lost.add(checkpointId)
  }
  return lost
}

async function holdsAll({ store }: Repository, commits: string[]): Promise<boolean> {
  if (!(await store.exists())) return false
  const options = { input: `${commits.join('\n')}\n`, allow: [1, 128] }
  return (await store.git.run(['rev-list', '--quiet', '--objects', '--no-walk', '--stdin'], options)).exitCode === 0
}

/** Whether any checkpoint that can still be restored differs from the project that it started from. */
export async function holdsChanges(repository: Repository, history: History): Promise<boolean> {
  for (const revision of revisionsOf(history).reverse()) {
    if (revision.commit === revision.base || !(await repository.canRestore(revision))) continue
    if ((await repository.changes(revision.base, revision.commit)).length > 0) return true
  }
  return false
}

/** Whether someone edited the sandbox during the last apply, too late to be a part of it. */
export function holdsLateEdits(history: History): boolean {
  const [head] = history.ancestry()
  const since = [...history.checkpoints.values()].filter(({ parentId }) => parentId === head?.checkpointId)
  return since.some(({ kind, label }) => kind === 'partial' && label === 'Edited during apply')
}
