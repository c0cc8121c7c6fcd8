import { createHash } from 'node:crypto'
import { chmod } from 'node:fs/promises'
import { join } from 'node:path'
import { entryAt, together } from '../disk.ts'
import type { Extras } from '../extras.ts'
import type { Git } from '../git.ts'
import { onDisk, type RawPath, rootOf } from '../paths.ts'
import type { Status } from '../status.ts'
import { type Change, editIndex, parseChanges } from '../trees.ts'
import { entryInPlace, withExecutable } from '../write-extras.ts'

// A checkpoint holds what `git add -A` would leave in the steps' index. The files decide all of that but one thing:
// whether a path that an ignore rule covers is tracked. For that, the steps' index is read.

/** How the steps' index differs from the plan's base. */
export interface Staging {
  /** Differs when the index has been written. */
  stamp: string
  /** Differs when what it holds does. */
  hash: string
  /** The files that it has made executable, or not executable. */
  modes: Record<RawPath, string>
}

const DIFF = ['diff-index', '--cached', '-z', '--no-renames', '--ignore-submodules=all']
const IGNORED_YET_TRACKED = ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard']
const [PLAIN, EXECUTABLE] = ['100644', '100755']

export async function stampIndex(root: string): Promise<string> {
  const stats = await entryAt(join(root, '.git', 'index'))
  return `${stats?.ino}:${stats?.size}:${stats?.mtimeMs}`
}

export async function diffIndex(steps: Git, commit: string): Promise<Change[]> {
  return parseChanges(await steps.fields([...DIFF, commit, '--']))
}

export function stagingOf(stamp: string, sinceBase: Change[]): Staging {
  const hash = createHash('sha1').update(JSON.stringify(sinceBase)).digest('hex')
  const flipped = sinceBase.filter(({ oldMode, mode }) =>
    mode === EXECUTABLE ? oldMode !== mode : mode === PLAIN && oldMode === EXECUTABLE,
  )
  return { stamp, hash, modes: Object.fromEntries(flipped.map(({ path, mode }) => [path, mode])) }
}

/** `git add --chmod` changes only the index. The files get that bit, unless they have changed since. True if any did. */
export async function adoptModes(root: string, before: Staging, now: Staging): Promise<boolean> {
  const writtenMs = (await entryAt(join(root, '.git', 'index')))?.mtimeMs ?? 0
  let hasChanged = false
  for (const [path, mode] of Object.entries(now.modes)) {
    const stats = before.modes[path] === mode ? undefined : await entryInPlace(root, path)
    if (!stats?.isFile() || stats.ctimeMs > writtenMs) continue
    const wanted = withExecutable(stats.mode, mode === EXECUTABLE)
    if (wanted === stats.mode) continue
    await chmod(onDisk(root, path), wanted)
    hasChanged = true
  }
  return hasChanged
}

/** Those of `paths` that are on disk as ignored files. */
export async function ignoredAmong(root: string, paths: RawPath[], { ignored }: Status): Promise<RawPath[]> {
  const roots = new Set(ignored)
  const found: RawPath[] = []
  for (const path of paths) {
    const stats = rootOf(path, roots) === undefined ? undefined : await entryInPlace(root, path)
    if (stats?.isFile() || stats?.isSymbolicLink()) found.push(path)
  }
  return found
}

/** Compares the steps' index with the last checkpoint: what only it has, and the ignored files that only it lacks. */
export async function compareTracking(
  { steps, tracker }: { steps: Git; tracker: Git },
  parent: string,
): Promise<{ onlyStaged: RawPath[]; onlyHeld: RawPath[]; dropped: RawPath[]; modified: Set<RawPath> }> {
  const [changes, ignored] = await together(diffIndex(steps, parent), tracker.fields(IGNORED_YET_TRACKED))
  const withStatus = (status: Change['status']): RawPath[] =>
    changes.filter((change) => change.status === status).map(({ path }) => path)
  const lacking = new Set(withStatus('deleted'))
  const dropped = ignored.filter((path) => lacking.has(path))
  return { onlyStaged: withStatus('added'), onlyHeld: [...lacking], dropped, modified: new Set(withStatus('modified')) }
}

/** Makes an index that was reset to the base agree with `commit` on which ignored files are tracked. */
export async function alignTracking(
  { steps, tracker }: { steps: Git; tracker: Git },
  commit: string,
  extras: Extras,
): Promise<boolean> {
  const ignored = new Set(await tracker.fields(IGNORED_YET_TRACKED))
  if (ignored.size === 0 && ![...extras.values()].includes('untracked')) return false
  const changes = parseChanges(await steps.fields([...DIFF, '-R', commit, '--'])).filter(({ path, status }) =>
    status === 'added' ? ignored.has(path) : status === 'deleted' && extras.get(path) === 'untracked',
  )
  await editIndex(steps, changes)
  return changes.length > 0
}

/** The paths that a sparse checkout leaves out. */
export async function sparsePaths(git: Git): Promise<RawPath[]> {
  const entries = await git.fields(['ls-files', '-t', '-z'])
  return entries.filter((entry) => entry.startsWith('S')).map((entry) => entry.slice(2))
}
