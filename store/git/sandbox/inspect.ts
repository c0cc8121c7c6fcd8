import type { Stats } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import type { Extras } from '../extras.ts'
import { type RawPath, rootOf } from '../paths.ts'
import { type Scan, scanFiles } from '../scan.ts'
import { type Status, unstaged } from '../status.ts'
import { entryInPlace } from '../write-extras.ts'
import type { SandboxNotes } from './notes.ts'
import type { Tracker } from './tracker.ts'

export interface Inspection {
  status: Status
  scan: Scan
}

export type Skipped = Pick<Status, 'ignored' | 'nested'>

export interface Baseline {
  notes: SandboxNotes
  /** The extras that the files had at the last look, and when that was. */
  known: Extras
  sinceMs: number
  /** What that look passed over. */
  skipped?: Skipped | undefined
}

/** Looks at the files with git, by `compare`, and then for what git does not see. */
export async function inspect(
  tracker: Tracker,
  baseline: Baseline,
  compare: () => Promise<Status>,
): Promise<Inspection> {
  // The scan needs to know what is ignored. That seldom changes, so it starts beside git with the last answer.
  const [{ skipped }, stop] = [baseline, new AbortController()]
  const early = skipped && scanSandbox(tracker, baseline, skipped, stop.signal).catch(() => undefined)
  let status = await compare().catch((error: unknown) => {
    stop.abort()
    throw error
  })
  const isValid = isDeepStrictEqual(skipped, { ignored: status.ignored, nested: status.nested })
  if (!isValid) stop.abort()
  const scan = (isValid && (await early)) || (await scanSandbox(tracker, baseline, status))
  const noticed = new Set(unstaged(status))
  // git compares times by the second, so it misses an edit that keeps the size and sets the time back.
  const doubtful = scan.backdated.filter((path) => !noticed.has(path))
  if (await tracker.forgetStats(doubtful)) status = await compare()
  return { status: { ...status, untracked: status.untracked.filter((path) => !scan.hidden.has(path)) }, scan }
}

export async function scanSandbox(
  tracker: Tracker,
  { notes, known, sinceMs }: Baseline,
  { ignored, nested }: Skipped,
  signal?: AbortSignal,
): Promise<Scan> {
  const leftovers = new Map(notes.leftovers)
  const roots = new Set(leftovers.keys())
  const isLeftover = (path: RawPath, { ctimeMs }: Stats): boolean =>
    ctimeMs <= (leftovers.get(rootOf(path, roots) ?? '') ?? 0)
  const skip = new Set([...ignored, ...nested, ...notes.spared])
  const scan = await scanFiles(tracker.root, {
    skip,
    allowed: await tracker.allowedBits(),
    subfolder: notes.subfolder,
    known,
    sinceMs,
    signal,
    ...(roots.size > 0 && { isHidden: isLeftover }),
  })
  // An untracked file is ignored, so the scan has passed it by.
  const extras = new Map(scan.extras)
  for (const [path, extra] of known) {
    if (extra === 'untracked' && rootOf(path, skip) && (await entryInPlace(tracker.root, path))) extras.set(path, extra)
  }
  return { ...scan, extras }
}
