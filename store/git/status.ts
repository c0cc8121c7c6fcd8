import { WorkError } from '../../machines/model/errors.ts'
import { entryAt, inBatches } from './disk.ts'
import { type Git, splitFields } from './git.ts'
import { listPaths, onDisk, type RawPath, rootOf } from './paths.ts'
import { SUBMODULE_MODE } from './trees.ts'

/** How a working tree differs from its index, and the index from HEAD. */
export interface Status {
  /** The commit that `staged` was judged against. */
  head: string | undefined
  staged: RawPath[]
  edited: RawPath[]
  deleted: RawPath[]
  untracked: RawPath[]
  /** Submodules that are gone or at another commit. Each is also in `deleted` or `edited`. */
  movedSubmodules: RawPath[]
  dirtySubmodules: RawPath[]
  /** The ignored files, and the folders that are ignored as a whole. */
  ignored: RawPath[]
  /** Untracked folders that are repositories of their own. */
  nested: RawPath[]
  /** Some of `edited` seem unchanged to git. It reads them only because they are as new as its index. */
  needsRacyCheck?: boolean
  warnings: string[]
}

const STATUS = ['status', '--porcelain=v2', '-z', '--untracked-files=all', '--no-renames']
/** Kind, the two letters, the submodule's state, the mode on disk, and the path. */
const TRACKED = /^(?:1 (.)(.) (\S+) \d+ \d+ (\d+) \w+ \w+|u (.)(.) (\S+) \d+ \d+ \d+ (\d+) \w+ \w+ \w+) (.*)$/s

/**
 * Untracked files at or below a path in `spared` are left out. To find `dirtySubmodules`, git runs again in each
 * submodule, under the settings that it finds there. So that is only for the user's own working tree.
 */
export async function readStatus(
  git: Git,
  spared: ReadonlySet<RawPath>,
  { inSubmodules = false } = {},
): Promise<Status> {
  const depth = `--ignore-submodules=${inSubmodules ? 'none' : 'dirty'}`
  const { stdout, stderr } = await git.run([...STATUS, '--ignored=matching', '--branch', '--no-ahead-behind', depth])
  const status: Status = {
    head: undefined,
    staged: [],
    edited: [],
    deleted: [],
    untracked: [],
    movedSubmodules: [],
    dirtySubmodules: [],
    ignored: [],
    nested: [],
    warnings: omissions(stderr),
  }
  for (const entry of splitFields(stdout)) {
    const tracked = TRACKED.exec(entry)
    const path = entry.slice(2).replace(/\/$/, '')
    if (tracked) noteTracked(status, tracked.slice(1).filter(Boolean))
    else if (entry.startsWith('# branch.oid ')) status.head = entry.split(' ')[2]
    else if (entry.startsWith('!')) status.ignored.push(path)
    // With every untracked file listed, only another repository is still shown as a folder.
    else if (entry.startsWith('?') && !rootOf(path, spared))
      status[entry.endsWith('/') ? 'nested' : 'untracked'].push(path)
  }
  return status
}

export function nestedWarnings(nested: RawPath[]): string[] {
  if (nested.length === 0) return []
  const folders = listPaths(nested.map((path) => `${path}/`))
  return [`Left out, because each is a git repository of its own: ${folders}. Remove its .git to keep its files.`]
}

function noteTracked(status: Status, [inIndex, inTree, submodule = '', mode, path = '']: string[]): void {
  if (inIndex !== '.') status.staged.push(path)
  if (inTree === '.') return
  const becameRepository = inTree === 'T' && mode === SUBMODULE_MODE
  if (mode === '000000' || becameRepository) status.deleted.push(path)
  else status.edited.push(path)
  if (!submodule.startsWith('S') || becameRepository) return
  if (/[MU]/.test(submodule)) status.dirtySubmodules.push(path)
  else status.movedSubmodules.push(path)
}

export function unstaged({ edited, deleted, untracked }: Status): RawPath[] {
  return [...edited, ...deleted, ...untracked]
}

export function written({ edited, untracked }: Status): RawPath[] {
  return [...edited, ...untracked]
}

/** As if these paths had not changed. */
export function without(status: Status, paths: RawPath[]): Status {
  const left = new Set(paths)
  const rest = (changed: RawPath[]): RawPath[] => changed.filter((path) => !rootOf(path, left))
  return { ...status, edited: rest(status.edited), deleted: rest(status.deleted), untracked: rest(status.untracked) }
}

/** The ignored files, and the folders that are ignored as a whole. */
export async function readIgnored(git: Git): Promise<RawPath[]> {
  const entries = await git.fields([...STATUS, '--ignored=matching', '--ignore-submodules=all'])
  return entries.filter((entry) => entry.startsWith('!')).map((entry) => entry.slice(2).replace(/\/$/, ''))
}

/** The ignored files, with a folder that holds nothing else standing for all that is in it. */
export async function readTopmostIgnored(git: Git): Promise<RawPath[]> {
  const flags = ['--untracked-files=normal', '--ignored=traditional', '--ignore-submodules=all']
  const entries = await git.fields([...STATUS, ...flags])
  return entries.filter((entry) => entry.startsWith('!')).map((entry) => entry.slice(2))
}

/** Brings the index up to date with the files that `status` names, and returns what had to be left out. */
export async function stage(git: Pick<Git, 'cwd' | 'feed'>, status: Status, maxFileBytes: number): Promise<string[]> {
  await refuseLargeFiles(git.cwd, status.untracked, maxFileBytes)
  await git.feed(['update-index', '--force-remove', '-z', '--stdin'], status.deleted)
  const added = await git.feed(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], written(status))
  return [...status.warnings, ...omissions(added?.stderr ?? '')]
}

export async function largeFiles(root: string, paths: RawPath[], maxFileBytes: number): Promise<RawPath[]> {
  const large: RawPath[] = []
  await inBatches(paths, async (path) => {
    if (((await entryAt(onDisk(root, path)))?.size ?? 0) > maxFileBytes) large.push(path)
  })
  return large.sort()
}

async function refuseLargeFiles(root: string, paths: RawPath[], maxFileBytes: number): Promise<void> {
  const large = await largeFiles(root, paths, maxFileBytes)
  if (large.length === 0) return
  const limit = maxFileBytes % 2 ** 20 === 0 ? `${maxFileBytes / 2 ** 20} MiB` : `${maxFileBytes} bytes`
  throw new WorkError('resource', `A new file may hold at most ${limit}. Too large in ${root}: ${listPaths(large)}.`, {
    hint: 'Add the file to .gitignore, remove it, or raise the limit, then retry.',
  })
}

/** git passes over what it cannot read or name, and says so only on stderr. */
function omissions(stderr: string): string[] {
  const matching = (pattern: RegExp): string[] => [...new Set(stderr.split('\n').filter((line) => pattern.test(line)))]
  return [
    ...matching(/could not open directory|^Ignoring path/).map(
      (line) => `Left out by git: ${line.replace('warning: ', '')}`,
    ),
    ...matching(/^error: external filter .* failed$/).map(
      (line) => `A file is held unfiltered: ${line.replace('error: ', '')}`,
    ),
  ]
}
