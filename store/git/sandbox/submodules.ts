import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { WorkError } from '../../../machines/model/errors.ts'
import { namesIn, removeTree } from '../disk.ts'
import type { ObjectStore } from '../object-store.ts'
import { listPaths, onDisk, type RawPath, toText } from '../paths.ts'
import { readStatus, type Status, unstaged } from '../status.ts'
import { type Submodule, submodulesOf } from '../trees.ts'
import { entryInPlace } from '../write-extras.ts'
import { createDotGit, gitIn, hasDotGit, resetRefs } from './dot-git.ts'
import type { SandboxNotes } from './notes.ts'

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

async function isDirty(store: ObjectStore, root: string, { path, commit }: Submodule): Promise<boolean> {
  if (!(await entryInPlace(root, `${path}/.git`))) return false
  const folder = join(root, toText(path))
  const status = await readStatus(store.redirect(gitIn(store, folder)), new Set()).catch(() => undefined)
  if (!status || [...status.staged, ...unstaged(status), ...status.nested].length > 0) return true
  for (const inner of await submodulesOf(store, commit)) if (await isDirty(store, folder, inner)) return true
  return false
}

/** The sandbox's `status` says which have moved. What is inside them is looked at here, under our own settings. */
export async function editedSubmodules(
  store: ObjectStore,
  root: string,
  status: Status,
  { submodules, emptySubmodules: empty, base }: SandboxNotes,
): Promise<RawPath[]> {
  const edited = [...status.movedSubmodules]
  for (const submodule of submodules ?? (await submodulesOf(store, base))) {
    if (![...edited, ...empty].includes(submodule.path) && (await isDirty(store, root, submodule))) {
      edited.push(submodule.path)
    }
  }
  for (const path of empty) if ((await namesIn(onDisk(root, path))).length > 0) edited.push(path)
  return [...new Set(edited)].sort()
}

export function submoduleRefusal(paths: RawPath[]): WorkError {
  return new WorkError('execution', `A checkpoint cannot hold changes inside a submodule: ${listPaths(paths)}.`, {
    hint: 'Make those changes in a plan whose project is the submodule itself.',
  })
}
