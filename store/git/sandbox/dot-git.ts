import type { Dirent } from 'node:fs'
import { join, relative } from 'node:path'
import type { Revision } from '../../../machines/model/files.ts'
import { copyIndex, entryAt, flush, removeTree, unlessMissing } from '../disk.ts'
import type { Git } from '../git.ts'
import { copyFile, mkdir, readdir, rename, writeFile } from '../in-place.ts'
import { objectFormatOf } from '../loose.ts'
import type { ObjectStore } from '../object-store.ts'
import { addSettings } from './settings.ts'
import { lendIndex } from './split-index.ts'

/** The other folders outlive a reset, as `config` does. They hold objects, hooks and the state of filters. */
const STATE_FOLDERS = new Set(['logs', 'modules', 'rebase-apply', 'rebase-merge', 'refs', 'sequencer', 'worktrees'])

/**
 * Runs on the index, refs and objects of the `.git` in `root`, which is there for steps and people. A step could name
 * a program in that folder's settings, as a filter or a remote, so git is made to read the store's settings instead.
 */
export function gitIn(store: ObjectStore, root: string): Git {
  const gitDir = join(root, '.git')
  const env = {
    GIT_DIR: gitDir,
    GIT_WORK_TREE: root,
    GIT_COMMON_DIR: store.path,
    GIT_OBJECT_DIRECTORY: join(gitDir, 'objects'),
    GIT_SHALLOW_FILE: join(gitDir, 'shallow'),
  }
  return store.anywhere.with({
    cwd: root,
    env,
    settings: ['core.bare=false', `lfs.storage=${join(store.path, 'lfs')}`],
  })
}

/** Makes a `.git` that reads the store's objects and writes only its own. Its paths are relative, so it can move. */
export async function createDotGit(store: ObjectStore, root: string, commit: string): Promise<void> {
  const gitDir = join(root, '.git')
  await removeTree(gitDir)
  await mkdir(root, { recursive: true })
  await store.anywhere.with({ cwd: root }).run(['init', `--object-format=${objectFormatOf(commit)}`])
  const objects = relative(join(gitDir, 'objects'), join(store.path, 'objects'))
  await writeFile(join(gitDir, 'objects', 'info', 'alternates'), `${objects}\n`)
  await addSettings(gitDir, [
    ['gc.auto', '0'],
    ['lfs.storage', relative(gitDir, join(store.path, 'lfs'))],
  ])
}

/**
 * Without its `.git`, git in a sandbox would search upwards, and could find a repository around the data folder.
 * A `.git` file that points nowhere ends that search with an error.
 */
export async function blockDiscovery(folder: string): Promise<void> {
  const barrier = join(folder, '.git')
  if (!(await entryAt(barrier))?.size) await writeFile(barrier, 'gitdir: the-sandbox-has-lost-its-.git\n')
}

/** The names in a git folder that say where work stands: the index, refs, stash, locks and half-done merges. */
export async function stateIn(gitDir: string): Promise<string[]> {
  const entries = await readdir(gitDir, { withFileTypes: true })
  const isState = (entry: Dirent): boolean =>
    entry.isDirectory() ? STATE_FOLDERS.has(entry.name) : entry.name !== 'config'
  return entries.filter(isState).map(({ name }) => name)
}

export async function clearState(gitDir: string): Promise<void> {
  for (const name of await stateIn(gitDir)) await removeTree(join(gitDir, name))
}

/** Removes what would carry a write to this git folder elsewhere, such as into the project's. */
export async function dropLinks(gitDir: string): Promise<void> {
  await removeTree(join(gitDir, 'commondir'))
  const folders = [gitDir]
  for (const folder of folders) {
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name)
      if (entry.isSymbolicLink()) await removeTree(path)
      else if (entry.isDirectory() && (folder !== gitDir || STATE_FOLDERS.has(entry.name))) folders.push(path)
    }
  }
}

/** Leaves one branch, at `commit`, and no index. */
export async function resetRefs(store: ObjectStore, root: string, commit: string, branch = 'sandbox'): Promise<void> {
  const gitDir = join(root, '.git')
  await clearState(gitDir)
  await unlessMissing(copyFile(join(store.path, 'shallow'), join(gitDir, 'shallow')))
  await mkdir(join(gitDir, 'refs', 'heads'), { recursive: true })
  await writeFile(join(gitDir, 'refs', 'heads', branch), `${commit}\n`)
  await writeFile(join(gitDir, 'HEAD'), `ref: refs/heads/${branch}\n`)
}

/** Gives the `.git` the index of `base`. That is slow to make in a large project, so a spare is kept with the tracker. */
export async function resetIndex(
  store: ObjectStore,
  root: string,
  { base, commit }: Revision,
  tracker: string,
): Promise<void> {
  const [index, spares] = [join(root, '.git', 'index'), join(tracker, 'spare-index')]
  const spare = join(spares, base)
  if (await entryAt(spare)) return copyIndex(spare, index)

  // The tracker's index knows which files are unchanged, which saves the next git command reading them all.
  const borrowed = await lendIndex(tracker, join(root, '.git'))
  if (commit !== base || borrowed.length > 0) await gitIn(store, root).run(['read-tree', '--reset', base])
  for (const path of [...borrowed, spares]) await removeTree(path)
  await mkdir(spares)
  await copyIndex(index, `${spare}.new`)
  await flush(`${spare}.new`)
  await rename(`${spare}.new`, spare)
}

/** False once a step has removed the `.git`, or put something else in its place. */
export async function hasDotGit(root: string): Promise<boolean> {
  const gitDir = join(root, '.git')
  if (!(await entryAt(gitDir))?.isDirectory()) return false
  const parts = await Promise.all(['config', 'objects/info/alternates'].map((name) => entryAt(join(gitDir, name))))
  return parts.every(Boolean)
}
