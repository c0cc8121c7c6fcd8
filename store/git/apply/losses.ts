import { entryAt } from '../disk.ts'
import type { Extras } from '../extras.ts'
import type { ObjectStore } from '../object-store.ts'
import { listPaths, onDisk, type RawPath } from '../paths.ts'
import type { Survey } from '../snapshot.ts'
import { type Change, diffTrees } from '../trees.ts'

const OTHERS_MAY_READ = 0o044

/** Of the paths in which a snapshot differs from the project's commit, those that `tree` has as that commit does. */
export async function discardedWork(
  store: ObjectStore,
  committed: string,
  snapshot: string,
  tree: string,
): Promise<RawPath[]> {
  const unsaved = await diffTrees(store, committed, snapshot)
  if (unsaved.length === 0) return []
  const kept = new Set((await diffTrees(store, committed, tree)).map(({ path }) => path))
  return unsaved.filter(({ path, status }) => status !== 'deleted' && !kept.has(path)).map(({ path }) => path)
}

/** What an apply takes from the user that git could not give back. */
export async function warnOfLosses(
  store: ObjectStore,
  root: string,
  survey: Survey,
  { tree, extras, changes }: { tree: string; extras: Extras; changes: Change[] },
): Promise<string[]> {
  const warnings: string[] = []
  const committed = changes.length > 0 && survey.head?.commit
  const discarded = committed ? await discardedWork(store, committed, survey.tree, tree) : []
  if (discarded.length > 0) {
    const way = `planchart plan diff ${store.planId} | git apply -R --include PATH`
    warnings.push(`The plan discards your uncommitted work in ${listPaths(discarded)}. To get one back: ${way}`)
  }
  const deleted = new Set(changes.filter(({ status }) => status === 'deleted').map(({ path }) => path))
  const opened: RawPath[] = []
  for (const [path, before] of survey.extras) {
    const after = extras.get(path)
    const isOpened =
      typeof before === 'number' && (~before & (typeof after === 'number' ? after : 0o777) & OTHERS_MAY_READ) !== 0
    if (isOpened && !deleted.has(path) && (await entryAt(onDisk(root, path)))) opened.push(path)
  }
  if (opened.length > 0) warnings.push(`The plan lets other users read what was private: ${listPaths(opened)}.`)
  return warnings
}
