import type { Stats } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import type { Extras } from '../extras.ts'
import { type RawPath, rootOf } from '../paths.ts'
import { type Scan, type ScanOptions, scanFiles } from '../scan.ts'
import { type Status, unstaged, written } from '../status.ts'
import { entryInPlace } from '../write-extras.ts'
import type { LastLook, SandboxNotes } from './notes.ts'
import type { Tracker } from './tracker.ts'

export interface Inspection {
  status: Status
  scan: Scan
}

export type Skipped = Pick<Status, 'ignored' | 'nested'>

export interface Baseline {
  notes: SandboxNotes
  /** The extras that the files should have. */
  known: Extras
  last: LastLook | undefined
  /** When this look began, by the disk's clock. */
  atMs: number
}

/** Beyond this, noting them takes longer than looking at every file. */
const MAX_RACY = 500

/** What the next look needs in order to pass over the files that git finds unchanged. */
export function watchAfter(tracker: Tracker, racy: RawPath[]): LastLook['watch'] {
  const [index, files] = [tracker.checksum(), [...new Set(racy)]]
  return index !== undefined && files.length <= MAX_RACY ? { index, files } : undefined
}

/**
 * Looks at the files with git, by `compare`, and for what git does not see.
 *
 * A second `lstat` of every file would take longer than git does. But git names each file whose time has changed, or
 * else writes the new time into its index. So while the index stays the same, only the files that git names need
 * another look, and the racy ones.
 */
export async function inspect(
  tracker: Tracker,
  baseline: Baseline,
  compare: () => Promise<Status>,
): Promise<Inspection> {
  const { last, notes } = baseline
  const [index, stop] = [tracker.checksum(), new AbortController()]
  const watched = last?.watch && last.watch.index === index ? new Set(last.watch.files) : undefined
  const comparing = compare()
  const later = comparing.then(written, () => [])
  const files =
    watched &&
    !notes.leftovers?.length &&
    new Set([...watched, ...new Map(last?.found).keys(), ...(last?.leftOut ?? [])])
  const only = files ? { files, later } : undefined
  // The scan needs to know what is ignored. That seldom changes, so it starts beside git with the last answer.
  const early =
    last && scanSandbox(tracker, baseline, last.skipped, { only, signal: stop.signal }).catch(() => undefined)
  let status = await comparing.catch((error: unknown) => {
    stop.abort()
    throw error
  })
  const { ignored, nested } = status
  const isValid = isDeepStrictEqual(last?.skipped, { ignored, nested }) && tracker.checksum() === index
  if (!isValid) stop.abort()
  const scan = (isValid && (await early)) || (await scanSandbox(tracker, baseline, status))
  const noticed = new Set(unstaged(status))
  // git misses an edit that keeps the size, if it falls in the same second as the one before.
  const doubtful = [...scan.touched].filter(([path]) => !noticed.has(path) && (watched?.has(path) ?? true))
  const paths = doubtful.map(([path]) => path)
  status =
    (await tracker.withRacy(status, doubtful)) ??
    ((await tracker.forgetStats(paths, status)) ? await compare() : status)
  return { status: { ...status, untracked: status.untracked.filter((path) => !scan.hidden.has(path)) }, scan }
}

export async function scanSandbox(
  tracker: Tracker,
  { notes, known, last, atMs }: Baseline,
  { ignored, nested }: Skipped,
  options: Pick<ScanOptions, 'only' | 'signal'> = {},
): Promise<Scan> {
  const leftovers = new Map(notes.leftovers)
  const roots = new Set(leftovers.keys())
  const isLeftover = (path: RawPath, { ctimeMs }: Stats): boolean =>
    ctimeMs <= (leftovers.get(rootOf(path, roots) ?? '') ?? 0)
  const skip = new Set([...ignored, ...nested, ...notes.spared])
  const scan = await scanFiles(tracker.root, {
    skip,
    allowed: tracker.allowedBits(),
    subfolder: notes.subfolder,
    known,
    sinceMs: last?.atMs ?? 0,
    nowMs: atMs,
    ...options,
    ...(roots.size > 0 && { isHidden: isLeftover }),
  })
  // An untracked file is ignored, so the scan has passed it by.
  const extras = new Map(scan.extras)
  for (const [path, extra] of known) {
    if (extra === 'untracked' && rootOf(path, skip) && (await entryInPlace(tracker.root, path))) extras.set(path, extra)
  }
  return { ...scan, extras }
}
