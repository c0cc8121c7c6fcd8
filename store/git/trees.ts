import { join } from 'node:path'
import type { FileChange } from '../../machines/model/files.ts'
import type { Git } from './git.ts'
import type { ObjectStore } from './object-store.ts'
import type { RawPath } from './paths.ts'
import { remembering } from './recent.ts'

export const SUBMODULE_MODE = '160000'

/** One path that differs, with what it becomes. A deletion has mode and id of all zeros. */
export interface Change {
  path: RawPath
  status: FileChange['status']
  oldMode: string
  mode: string
  id: string
}

export interface Submodule {
  path: RawPath
  commit: string
}

const readChanges = remembering(async (store: ObjectStore, from: string, to: string): Promise<Change[]> => {
  const args = ['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', from, to]
  return parseChanges(await store.git.fields(args))
})

export async function diffTrees(store: ObjectStore, from: string, to: string): Promise<Change[]> {
  const [before, after] = [store.knownTree(from), store.knownTree(to)]
  return before && before === after ? [] : readChanges(store, before ?? from, after ?? to)
}

/** Reads git's raw diff format. */
export function parseChanges(fields: string[]): Change[] {
  const changes: Change[] = []
  for (let at = 0; at < fields.length; at += 2) {
    const [summary = '', path = ''] = fields.slice(at, at + 2)
    const [oldMode = '', mode = '', , id = '', letter] = summary.slice(1).split(' ')
    changes.push({
      path,
      oldMode,
      mode,
      id,
      status: letter === 'A' ? 'added' : letter === 'D' ? 'deleted' : 'modified',
    })
  }
  return changes
}

/** The paths where an index differs from a tree. */
export function stagedAgainst(git: Git, treeish: string): Promise<RawPath[]> {
  return git.fields(['diff-index', '--cached', '-z', '--name-only', '--no-renames', treeish, '--'])
}

/** Makes these changes in an index, without looking at any file. */
export async function editIndex(git: Git, changes: Pick<Change, 'path' | 'mode' | 'id'>[]): Promise<void> {
  const entries = changes.map(({ mode, id, path }) => `${mode} ${id}\t${path}`)
  await git.feed(['update-index', '-z', '--index-info'], entries)
}

/** The tree of `start`, with these changes. */
export function treeWith(store: ObjectStore, start: string, changes: Change[]): Promise<string> {
  return store.withScratch(async (scratch) => {
    const git = store.git.with({ env: { GIT_INDEX_FILE: join(scratch, 'index') } })
    await git.run(['read-tree', start])
    await editIndex(git, changes)
    return git.text(['write-tree'])
  })
}

/** The entries that are neither files nor folders. */
const pointersOf = remembering(
  async (store: ObjectStore, treeish: string): Promise<Pick<Change, 'mode' | 'id' | 'path'>[]> => {
    const listing = (await store.git.run(['ls-tree', '-r', '-z', treeish])).stdout.toString('latin1')
    const entries = listing.matchAll(/(?:^|\0)(1[26]0000) \w+ (\w+)\t([^\0]*)/g)
    return [...entries].map(([, mode = '', id = '', path = '']) => ({ mode, id, path }))
  },
)

export async function submodulesOf(store: ObjectStore, commit: string): Promise<Submodule[]> {
  const entries = await pointersOf(store, store.knownTree(commit) ?? commit)
  return entries.filter(({ mode }) => mode === SUBMODULE_MODE).map(({ path, id }) => ({ path, commit: id }))
}

export async function linksOf(store: ObjectStore, commit: string): Promise<RawPath[]> {
  const entries = await pointersOf(store, store.knownTree(commit) ?? commit)
  return entries.filter(({ mode }) => mode !== SUBMODULE_MODE).map(({ path }) => path)
}
