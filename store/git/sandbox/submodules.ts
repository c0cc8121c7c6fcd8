import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { WorkError } from '../../../machines/model/errors.ts'
import { namesIn, removeTree } from '../disk.ts'
import type { ObjectStore } from '../object-store.ts'
import { listPaths, onDisk, type RawPath, toText } from '../paths.ts'
import type { Status } from '../status.ts'
import { type Submodule, submodulesOf } from '../trees.ts'
import { createDotGit, gitIn, hasDotGit, resetRefs } from './dot-git.ts'

/** Puts each submodule at its recorded commit, and returns those left empty because the store lacks that commit. */
export async function fillSubmodules(store: ObjectStore, root: string, submodules: Submodule[]): Promise<RawPath[]> {
  const empty: RawPath[] = []
  for (const submodule of submodules) {
    const folder = join(root, toText(submodule.path))
    if (!(await store.has(submodule.commit))) {
      await removeTree(folder)
      await mkdir(folder, { recursive: true })
      empty.push(submodule.path)
      continue
    }
    if (!(await hasDotGit(folder))) await createDotGit(store, folder, submodule.commit)
    const git = gitIn(store, folder)
    await resetRefs(store, folder, submodule.commit)
    await git.run(['read-tree', '--reset', '-u', submodule.commit])
    await git.run(['clean', '--force', '--force', '-d'])
    const nested = await fillSubmodules(store, folder, await submodulesOf(store, submodule.commit))
    empty.push(...nested.map((inner) => `${submodule.path}/${inner}`))
  }
  return empty
}

/** git does not look inside a submodule that was left empty, so those are checked here. */
export async function editedSubmodules(root: string, status: Status, empty: RawPath[]): Promise<RawPath[]> {
  const edited = [...status.movedSubmodules, ...status.dirtySubmodules]
  for (const path of empty) if ((await namesIn(onDisk(root, path))).length > 0) edited.push(path)
  return [...new Set(edited)].sort()
}

export function submoduleRefusal(paths: RawPath[]): WorkError {
  return new WorkError('execution', `A checkpoint cannot hold changes inside a submodule: ${listPaths(paths)}.`, {
    hint: 'Make those changes in a plan whose project is the submodule itself.',
  })
}
