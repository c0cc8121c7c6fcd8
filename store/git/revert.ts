import type { Change } from '../../machines/model/files.ts'
import { commitContents, mergeExtrasOf, readContents, sameContents } from './extras.ts'
import { mergeTrees } from './merge.ts'
import type { ObjectStore } from './object-store.ts'

export interface Reverted {
  /** `onto` itself, if that holds nothing of the change. */
  commit: string
  /** The paths that have been changed again since. Where markers can show that, they do. */
  conflicts: string[]
}

/** Takes a change out of later files, as `git revert` does, but with its empty folders and permission bits. */
export async function revert(store: ObjectStore, { before, after }: Change, onto: string): Promise<Reverted> {
  const [{ tree, conflicts }, now] = await Promise.all([
    mergeTrees(store, after, before, onto),
    readContents(store, onto),
  ])
  const contents = { tree, extras: await mergeExtrasOf(store, after, before, now.extras) }
  if (conflicts.length === 0 && sameContents(contents, now)) return { commit: onto, conflicts }
  return { commit: await commitContents(store, contents, [onto], 'Take a plan back'), conflicts }
}
