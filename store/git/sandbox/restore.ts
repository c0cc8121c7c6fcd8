import { isDeepStrictEqual } from 'node:util'
import type { Revision } from '../../../machines/model/files.ts'
import { together } from '../disk.ts'
import { type Contents, type Extras, readContents, sameExtras } from '../extras.ts'
import { type RawPath, rootOf } from '../paths.ts'
import type { Scan } from '../scan.ts'
import { allowedBits } from '../snapshot.ts'
import { readIgnored, type Status, unstaged } from '../status.ts'
import { diffTrees, SUBMODULE_MODE, type Submodule, submodulesOf } from '../trees.ts'
import { grantAccess, writeExtras } from '../write-extras.ts'
import type { Source } from './draft.ts'
import { type Inspection, inspect, type Skipped, scanSandbox, watchAfter } from './inspect.ts'
import { writeLastLook, writeNotes } from './notes.ts'
import { ATTRIBUTES_FILE } from './reconvert.ts'
import { fillSubmodules } from './submodules.ts'

const IGNORE_FILE = /(^|\/)\.gitignore$/

/** The files before a restore. */
interface Start {
  /** Those that differ from where it leads. */
  paths: RawPath[]
  found: Extras
  skipped: Skipped
  leftOut: RawPath[]
  /** Undefined if they are not known. */
  racy: RawPath[] | undefined
  /** Set if the restore is known to leave them as they are. */
  submodules?: Submodule[] | undefined
  /** Undefined if the tracker's index is known to match them. */
  status?: Status
}

/** `captured` is a commit that has just been made of all the files. */
export async function restore(source: Source, { commit, base }: Revision, captured?: string): Promise<void> {
  const { store, tracker, steps } = source
  let { notes } = source
  const wasSparse = await steps.endOwnSparseCheckout()
  if (wasSparse) await tracker.dropIndex()
  const start = await startingPoint(source, commit, wasSparse ? undefined : captured)
  const { paths, found, status } = start
  let { skipped } = start
  const rulesChange = paths.some((path) => IGNORE_FILE.test(path))
  if (rulesChange) {
    // What the rules have hidden must not surface as the plan's work once they are gone.
    const atMs = await tracker.now()
    const leftovers = new Map([...(notes.leftovers ?? []), ...skipped.ignored.map((path) => [path, atMs] as const)])
    notes = { ...notes, leftovers: [...leftovers] }
    await writeNotes(tracker.gitDir, notes)
  }

  await store.fault('restore.started')
  for (const key of found.keys()) if (key.endsWith('/')) await grantAccess(tracker.root, key.slice(0, -1))
  const checkOut = async (): Promise<void> => {
    const sinceBase = await diffTrees(store, base, commit).catch(() => [])
    // git's racy check finds an edit that has come since the look, but under new rules also files that nobody touched.
    const hasNewRules = [...paths, ...sinceBase.map(({ path }) => path)].some((path) => ATTRIBUTES_FILE.test(path))
    const isClean = !status || unstaged(status).length === 0
    if (isClean && (await tracker.advanceTo(commit, { needsRacyCheck: !hasNewRules }))) return
    const { untracked, needsRacyCheck = false } = status ?? (await inspectOpenly(source, commit)).status
    await tracker.resetTo(commit, untracked, { needsRacyCheck: needsRacyCheck || !hasNewRules })
  }
  const [submodules, contents] = await together(
    start.submodules ?? submodulesOf(store, commit),
    readContents(store, commit),
    checkOut(),
  )
  await store.fault('restore.wrote-files')
  const restored = {
    ...notes,
    base,
    submodules,
    emptySubmodules: await fillSubmodules(store, tracker.root, submodules),
  }
  const wasIgnored = new Set(skipped.ignored)
  if (rulesChange || paths.some((path) => rootOf(path, wasIgnored))) {
    skipped = { ...skipped, ignored: await readIgnored(tracker.git) }
    const ignored = new Set(skipped.ignored)
    restored.leftovers = (notes.leftovers ?? []).filter(([path]) => !rootOf(path, ignored))
  }
  // git alone leaves no empty folder and no unusual bits, so most restores need no second scan.
  const isPlain =
    found.size + contents.extras.size + submodules.length + (notes.local?.length ?? 0) === 0 &&
    !rulesChange &&
    (await allowedBits(store)) === tracker.allowedBits()
  const known = isPlain ? { leftOut: start.leftOut, racy: start.racy && [...start.racy, ...paths] } : undefined
  await settle({ ...source, notes: restored }, commit, contents, skipped, known)
  if (!isDeepStrictEqual(restored, notes)) await writeNotes(tracker.gitDir, restored)
}

/** Once git has written the files of `commit`, this gives them their `.git`, and their extras unless all is `known`. */
export async function settle(
  source: Source,
  commit: string,
  { tree, extras }: Contents,
  skipped: Skipped,
  known?: Pick<Start, 'leftOut' | 'racy'>,
): Promise<void> {
  const { tracker, steps, notes } = source
  await steps.tidy(notes)
  const atMs = await tracker.now()
  const scan = known ? undefined : await giveExtras(source, extras, skipped, atMs)
  const racy = known?.racy ?? scan?.racy
  await writeLastLook(tracker.gitDir, {
    ...(await steps.restore(notes, commit, extras)),
    commit,
    tree,
    atMs,
    skipped,
    extras: [...extras],
    found: [...(scan?.extras ?? [])],
    watch: racy && watchAfter(tracker, racy),
    leftOut: known?.leftOut ?? [...skipped.nested, ...(scan?.special ?? [])],
  })
}

async function giveExtras({ tracker, notes }: Source, extras: Extras, skipped: Skipped, atMs: number): Promise<Scan> {
  const baseline = { notes, known: new Map([...(notes.local ?? []), ...extras]), last: undefined, atMs }
  const scan = await scanSandbox(tracker, baseline, skipped)
  if (sameExtras(scan.extras, baseline.known)) return scan
  const place = { root: tracker.root, subfolder: notes.subfolder, allowed: tracker.allowedBits() }
  await writeExtras(place, scan.extras, baseline.known)
  return scanSandbox(tracker, baseline, skipped)
}

async function startingPoint(source: Source, commit: string, captured: string | undefined): Promise<Start> {
  const { store, tracker, notes, last } = source
  if (last && last.commit === captured) {
    const { found, skipped, leftOut, watch } = last
    const changes = await diffTrees(store, captured, commit)
    const racy = watch?.index === tracker.checksum() ? watch?.files : undefined
    const movesSubmodule = changes.some(({ oldMode, mode }) => [oldMode, mode].includes(SUBMODULE_MODE))
    const submodules = movesSubmodule ? undefined : notes.submodules
    return { paths: changes.map(({ path }) => path), found: new Map(found), skipped, leftOut, racy, submodules }
  }
  const { status, scan } = await inspectOpenly(source, commit)
  const { ignored, nested } = status
  const paths = [...status.staged, ...unstaged(status)]
  const leftOut = [...nested, ...scan.special]
  return { paths, found: scan.extras, skipped: { ignored, nested }, leftOut, racy: scan.racy, status }
}

/** What cannot be read cannot be put back either, so it is opened up first. */
async function inspectOpenly({ tracker, notes, last }: Source, commit: string): Promise<Inspection> {
  const known: Extras = new Map(last?.found)
  const opened = new Set<RawPath>()
  for (;;) {
    const baseline = { notes, known, last, atMs: await tracker.now() }
    const inspection = await inspect(tracker, baseline, () => tracker.compare(commit, notes.spared))
    const closed = inspection.scan.unreadable.filter((path) => !opened.has(path))
    if (closed.length === 0) return inspection
    for (const path of closed) await grantAccess(tracker.root, path)
    for (const path of closed) opened.add(path)
  }
}
