import { readdir } from 'node:fs/promises'
import { type Contents, type Extra, type Extras, filterExtras, readContents, sameExtras } from '../extras.ts'
import type { ObjectStore } from '../object-store.ts'
import { onDisk, parentsOf, type RawPath } from '../paths.ts'
import { type Status, without } from '../status.ts'
import type { Change } from '../trees.ts'
import { type Inspection, inspect, scanSandbox } from './inspect.ts'
import type { LastLook, SandboxNotes } from './notes.ts'
import { withReconverted } from './reconvert.ts'
import {
  adoptModes,
  compareTracking,
  diffIndex,
  ignoredAmong,
  type Staging,
  sparsePaths,
  stagingOf,
  stampIndex,
} from './staging.ts'
import type { StepsGit } from './steps-git.ts'
import type { Tracker } from './tracker.ts'

/** The next checkpoint, before anything is staged for it. */
export interface Draft extends Inspection {
  parent: Contents
  extras: Extras
  /** Undefined if the steps' index cannot be read. */
  tracking: Tracking | undefined
  atMs: number
}

interface Tracking {
  staging: Staging
  onlyStaged: RawPath[]
  /** Ignored files that the steps' index has, and the last checkpoint has not. */
  forced: RawPath[]
  /** The other way round. */
  dropped: RawPath[]
  /** Those of `dropped` that the base has. */
  untracked: RawPath[]
  /** What it has staged that is not in the last checkpoint. */
  restaged: Change[]
  /** Files of the last checkpoint that it lacks. */
  onlyHeld: RawPath[]
}

export interface Source {
  store: ObjectStore
  tracker: Tracker
  steps: StepsGit
  notes: SandboxNotes
  last: LastLook | undefined
}

const RULES_FILE = /(^|\/)\.git(ignore|attributes)$/

/** Works out how the sandbox differs from `commit`. Only the owner may change a file's mode on the way. */
export async function draftCheckpoint(source: Source, commit: string, isOwner: boolean): Promise<Draft> {
  const { store, tracker, notes, last } = source
  const atMs = await tracker.now()
  const parent =
    last?.commit === commit ? { tree: last.tree, extras: new Map(last.extras) } : await readContents(store, commit)
  const known = new Map([...(notes.local ?? []), ...parent.extras])
  const baseline = { notes, known, last, atMs }
  const look = (): Promise<Inspection> => inspect(tracker, baseline, () => tracker.changesSince(commit, notes.spared))
  let { status, scan } = await look()
  // A step may have left its index or its settings in any state, and then the files alone decide.
  const tracking = await readTracking(source, commit, status).catch(() => undefined)
  if (tracking && last && isOwner && (await adoptModes(tracker.root, last.staging, tracking.staging))) {
    ;({ status, scan } = await look())
  }
  status = await withoutSparse(source, status)
  const { forced = [], dropped = [] } = tracking ?? {}
  if (forced.length + dropped.length > 0) {
    const rest = without(status, dropped)
    status = { ...rest, untracked: [...rest.untracked, ...forced], deleted: [...rest.deleted, ...dropped] }
    status.ignored = await ignoredAfter(tracker.root, status.ignored, forced, dropped)
    for (const path of tracking?.untracked ?? []) known.set(path, 'untracked')
    scan = await scanSandbox(tracker, baseline, status)
  }
  status = await withReconverted(source, commit, status, tracking ?? { restaged: [], onlyHeld: [] })

  const lastFound: Extras = new Map(last?.found)
  const isAsLeft = last?.commit === commit && sameExtras(scan.extras, lastFound)
  // A sandbox that is made anew has no ignored files, which does not mean that the plan has deleted them.
  const written = new Set(status.untracked)
  const unseen = filterExtras(parent.extras, (path, extra) => extra === 'untracked' && !lastFound.has(path))
  const found = new Map([...unseen, ...scan.extras])
  const own = isAsLeft || !notes.local ? parent.extras : plansOwn(found, parent.extras, notes.local)
  const extras = filterExtras(own, (path, extra) => extra !== 'untracked' || !written.has(path))
  return { status, scan, parent, extras, tracking, atMs }
}

/** Leaves out what `setup` brought. */
function plansOwn(found: Extras, parent: Extras, local: [RawPath, Extra][]): Extras {
  const extras = new Map(found)
  for (const [path, extra] of local) {
    if (found.get(path) !== extra) continue
    const before = parent.get(path)
    if (before === undefined) extras.delete(path)
    else extras.set(path, before)
  }
  return extras
}

/** Most steps leave the index and git's rules alone, and then this costs no process. */
async function readTracking(source: Source, commit: string, status: Status): Promise<Tracking | undefined> {
  const { tracker, steps, notes, last } = source
  if (!(await steps.isSound())) return undefined
  const stamp = await stampIndex(tracker.root)
  const rulesChanged = [status.edited, status.deleted, status.untracked].flat().some((path) => RULES_FILE.test(path))
  if (last?.commit === commit && last.staging.stamp === stamp && last.onlyStaged && !rulesChanged) {
    const { staging, onlyStaged } = last
    const hasReturned = (await ignoredAmong(tracker.root, onlyStaged, status)).length > 0
    if (!hasReturned) return { staging, onlyStaged, forced: [], dropped: [], untracked: [], restaged: [], onlyHeld: [] }
  }
  const sinceBase = await diffIndex(steps.git, notes.base)
  const staging = stagingOf(stamp, sinceBase)
  const compared = await compareTracking({ steps: steps.git, tracker: tracker.git }, commit)
  const deleted = new Set(status.deleted)
  // Before extras were held, nothing kept the steps' index in line with the checkpoints.
  const dropped = notes.local ? compared.dropped.filter((path) => !deleted.has(path)) : []
  const forced = notes.local ? await ignoredAmong(tracker.root, compared.onlyStaged, status) : []
  const removed = new Set(sinceBase.filter((change) => change.status === 'deleted').map(({ path }) => path))
  const untracked = dropped.filter((path) => removed.has(path))
  const restaged = sinceBase.filter(({ path }) => compared.modified.has(path))
  return { staging, onlyStaged: compared.onlyStaged, forced, dropped, untracked, restaged, onlyHeld: compared.onlyHeld }
}

/** The ignored paths, once some files are tracked and others no longer. A folder around a tracked file is split up. */
async function ignoredAfter(
  root: string,
  before: RawPath[],
  forced: RawPath[],
  dropped: RawPath[],
): Promise<RawPath[]> {
  const [files, folders] = [new Set(forced), new Set(forced.flatMap(parentsOf))]
  const [ignored, pending] = [[...dropped], [...before]]
  for (const path of pending) {
    if (folders.has(path))
      for (const name of await readdir(onDisk(root, path), 'latin1')) pending.push(`${path}/${name}`)
    else if (!files.has(path)) ignored.push(path)
  }
  return ignored
}

/** A file that a sparse checkout has taken off the disk is not deleted. */
async function withoutSparse({ steps, tracker }: Source, status: Status): Promise<Status> {
  if (status.deleted.length === 0 || !(await steps.isSparse()) || !(await steps.isSound())) return status
  const sparse = new Set(await sparsePaths(steps.git))
  const away = status.deleted.filter((path) => sparse.has(path))
  await tracker.leaveOut(away)
  return without(status, away)
}
