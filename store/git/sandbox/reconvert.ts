import type { RawPath } from '../paths.ts'
import { type Status, unstaged } from '../status.ts'
import { type Change, diffTrees } from '../trees.ts'
import { entryInPlace } from '../write-extras.ts'
import type { Source } from './draft.ts'

export const ATTRIBUTES_FILE = /(^|\/)\.gitattributes$/

/**
 * A file's blob can change while the file does not: by `git add --renormalize`, or by a new attribute on a file that
 * the plan has written or untracked. This marks those files to be converted again.
 */
export async function withReconverted(
  { store, tracker, notes }: Source,
  commit: string,
  status: Status,
  { restaged, onlyHeld }: { restaged: Change[]; onlyHeld: RawPath[] },
): Promise<Status> {
  const gone = new Set(status.deleted)
  async function onDisk<T extends { path: RawPath }>(changes: T[]): Promise<T[]> {
    const files: T[] = []
    for (const change of changes) {
      if (!gone.has(change.path) && (await entryInPlace(tracker.root, change.path))?.isFile()) files.push(change)
    }
    return files
  }

  const candidates = await onDisk(restaged.filter(({ path }) => !/^"|[\r\n]/.test(path)))
  const input = Buffer.from(candidates.map(({ path }) => `${path}\n`).join(''), 'latin1')
  const args = ['hash-object', '--stdin-paths']
  const ids = candidates.length > 0 ? await tracker.git.lines(args, { input, allow: [128] }) : []
  const hasNewRules = unstaged(status).some((path) => ATTRIBUTES_FILE.test(path))
  const changes = hasNewRules ? await diffTrees(store, notes.base, commit) : []
  // One that has been untracked and ignored is still on disk.
  const written = await onDisk(changes.filter((change) => change.status !== 'deleted'))
  // git leaves line ends alone if the blob in the index has them, so these are taken out of it first.
  const afresh = pathsOf([
    ...candidates.filter(({ id }, index) => id === ids[index]),
    ...(hasNewRules ? await onDisk(onlyHeld.map((path) => ({ path }))) : []),
  ])
  await tracker.forgetStats(pathsOf(written), status)
  const edited = [...new Set([...status.edited, ...afresh, ...pathsOf(written)])]
  return { ...status, edited, deleted: [...status.deleted, ...afresh] }
}

function pathsOf(changes: { path: RawPath }[]): RawPath[] {
  return changes.map(({ path }) => path)
}
