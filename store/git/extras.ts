import type { ObjectStore } from './object-store.ts'
import type { RawPath } from './paths.ts'
import { remembering } from './recent.ts'

/**
 * - A number: permission bits other than those that git would give the file or folder.
 * - `empty`: a folder with the usual bits and nothing in it for git to hold.
 * - `untracked`: a file that was taken out of git, and stays on disk as an ignored file.
 */
export type Extra = number | 'empty' | 'untracked'

/** What a git tree cannot say about the files. A folder's path ends in a slash. */
export type Extras = ReadonlyMap<RawPath, Extra>

export interface Contents {
  tree: string
  extras: Extras
}

export const NO_EXTRAS: Extras = new Map()

// Extras are the last line of a commit's message, so they go wherever the commit goes, and no tree ever shows them.
const TRAILER = 'Planchart-Extras: '

export function commitContents(
  store: ObjectStore,
  { tree, extras }: Contents,
  parents: string[],
  message: string,
): Promise<string> {
  // A step's name is in the message, and must not pass for the trailer.
  if (extras.size === 0 && !message.includes(TRAILER)) return store.commit(tree, parents, message)
  const entries = [...extras].sort(([a], [b]) => (a < b ? -1 : 1))
  return store.commit(tree, parents, `${message}\n\n${TRAILER}${JSON.stringify(entries)}`)
}

export const readContents = remembering(async (store: ObjectStore, commit: string): Promise<Contents> => {
  const lines = await store.readCommit(commit)
  const [first = '', last = ''] = [lines[0], lines.at(-1)]
  const extras = last.startsWith(TRAILER) ? parseExtras(last.slice(TRAILER.length)) : NO_EXTRAS
  return { tree: first.slice('tree '.length), extras }
})

/** A commit may come from an archive or a remote, so only entries that stay inside the files are taken. */
function parseExtras(text: string): Extras {
  try {
    return new Map((JSON.parse(text) as [unknown, unknown][]).filter(isEntry))
  } catch {
    return NO_EXTRAS
  }
}

function isEntry(entry: [unknown, unknown]): entry is [RawPath, Extra] {
  const [path, extra] = entry
  if (typeof path !== 'string' || path.includes('\0') || /[\u0100-\uffff]/.test(path)) return false
  const names = path.replace(/\/$/, '').split('/')
  if (names.some((name) => /^(\.{0,2}|\.git)$/i.test(name))) return false
  if (typeof extra === 'number') return extra === (extra & 0o777)
  return extra === (path.endsWith('/') ? 'empty' : 'untracked')
}

export function sameExtras(a: Extras, b: Extras): boolean {
  return a.size === b.size && [...a].every(([path, extra]) => b.get(path) === extra)
}

export function sameContents(a: Contents, b: Contents): boolean {
  return a.tree === b.tree && sameExtras(a.extras, b.extras)
}

/** `onto`, with what `changed` has changed since `base`. Where both have changed a path, `changed` wins. */
export function mergeExtras(base: Extras, changed: Extras, onto: Extras): Extras {
  const merged = new Map(onto)
  for (const path of base.keys()) if (!changed.has(path)) merged.delete(path)
  for (const [path, extra] of changed) if (base.get(path) !== extra) merged.set(path, extra)
  return merged
}

/** `mergeExtras`, for commits. */
export async function mergeExtrasOf(store: ObjectStore, base: string, changed: string, onto: Extras): Promise<Extras> {
  const [before, after] = await Promise.all([readContents(store, base), readContents(store, changed)])
  return mergeExtras(before.extras, after.extras, onto)
}

export function filterExtras(extras: Extras, keeps: (path: RawPath, extra: Extra) => boolean): Extras {
  return new Map([...extras].filter(([path, extra]) => keeps(path, extra)))
}
