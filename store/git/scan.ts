import { accessSync, constants, lstatSync, readdirSync, type Stats } from 'node:fs'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { hasCode } from './disk.ts'
import { type Extra, type Extras, NO_EXTRAS } from './extras.ts'
import { type RawPath, rootOf, toRaw } from './paths.ts'

export interface ScanOptions {
  /** Ignored files and whatever else is no part of a checkpoint, with all below them. */
  skip: ReadonlySet<RawPath>
  /** The permission bits that the umask lets through. */
  allowed: number
  /** Where steps start. It is always there, so it never counts as an empty folder. */
  subfolder: string
  /** The extras of the last checkpoint. One that still holds is kept, even if it would not be noted afresh. */
  known?: Extras
  /** When git last looked at the files, and when it does now, by the disk's clock. */
  sinceMs?: number
  nowMs?: number
  /** Given where other files are known to be as they were. Only their names are then read. */
  only?: { files: ReadonlySet<RawPath>; later: Promise<RawPath[]> } | undefined
  isHidden?: (path: RawPath, stats: Stats) => boolean
  signal?: AbortSignal | undefined
}

/** What `git status` does not tell. */
export interface Scan {
  extras: Extras
  /** Files that have been written or altered since `sinceMs`, with the time that each carries. */
  touched: Map<RawPath, number>
  /** Files that are so new that another change could leave the same time in git's index. */
  racy: RawPath[]
  /** Pipes, sockets and devices. */
  special: RawPath[]
  unreadable: RawPath[]
  hidden: Set<RawPath>
}

/** The calls are synchronous, which is several times as fast, so other work gets a turn after this many. */
const ENTRIES_PER_TURN = 200
/** git may compare times in whole seconds, and some disks count in twos. */
const RACY_MS = 2000
const NOT_ASCII = /[\x80-\xff]/

const isDotGit = (name: RawPath): boolean => name.length === 4 && name.toLowerCase() === '.git'

export function usualMode(stats: Stats, allowed: number): number {
  return stats.isDirectory() || stats.mode & 0o100 ? allowed : allowed & 0o666
}

export async function scanFiles(root: string, options: ScanOptions): Promise<Scan> {
  const { skip, allowed, known = NO_EXTRAS, sinceMs = Infinity, nowMs = Infinity, isHidden, only } = options
  const extras = new Map<RawPath, Extra>()
  const scan: Scan = { extras, touched: new Map(), racy: [], special: [], unreadable: [], hidden: new Set() }
  const [rawRoot, subfolder] = [toRaw(root), toRaw(options.subfolder)]
  const at = (path: RawPath): string | Buffer =>
    NOT_ASCII.test(path) ? Buffer.from(`${rawRoot}/${path}`, 'latin1') : `${root}/${path}`
  const hasSubmodules = lstatSync(at('.gitmodules'), { throwIfNoEntry: false }) !== undefined
  const noted = only ? [...only.files, ...skip, ...known.keys()] : []
  /** The folders in which there is more to know than that they hold files. */
  const notable = new Set([subfolder, ...noted.map((path) => path.replace(/\/[^/]*$/, ''))])
  let entries = 0

  function noteMode(key: RawPath, stats: Stats): void {
    const mode = stats.mode & 0o777
    if (mode !== usualMode(stats, allowed) || mode === known.get(key)) extras.set(key, mode)
  }

  function keepKnown(key: RawPath): boolean {
    const extra = known.get(key)
    if (extra !== undefined) extras.set(key, extra)
    return extra !== undefined
  }

  function visitFile(path: RawPath, stats: Stats): void {
    if (!stats.isFile() && !stats.isSymbolicLink()) return void scan.special.push(path)
    if (stats.ctimeMs >= sinceMs) scan.touched.set(path, stats.mtimeMs)
    if (stats.ctimeMs >= nowMs - RACY_MS) scan.racy.push(path)
    if (stats.isSymbolicLink()) return
    if ((stats.mode & 0o444) !== 0o444) accessSync(at(path), constants.R_OK)
    noteMode(path, stats)
  }

  /** The names in a folder that need a look, and whether it has other files. */
  function list(prefix: RawPath): { names: RawPath[]; hasOthers: boolean } {
    if (!only) return { names: readdirSync(at(prefix), 'latin1'), hasOthers: false }
    const all = readdirSync(at(prefix), { encoding: 'latin1', withFileTypes: true })
    const needsLook = (path: RawPath): boolean => only.files.has(path) || skip.has(path) || known.has(path)
    const rest = all.filter((entry) => !entry.isFile() || isDotGit(entry.name) || needsLook(prefix + entry.name))
    return { names: rest.map(({ name }) => name), hasOthers: rest.length < all.length }
  }

  /** These two say whether a checkpoint holds anything there. */
  async function visitFolder(path: RawPath, stats: Stats): Promise<boolean> {
    const key = `${path}/`
    // A folder has two links if none is in it.
    if (only && stats.nlink === 2 && stats.ctimeMs < sinceMs && !notable.has(path)) return true
    accessSync(at(path), constants.R_OK | constants.X_OK)
    const { names, hasOthers } = list(key)
    if (hasSubmodules && names.includes('.git')) return keepKnown(key) || true
    const isFilled = (await visitAll(key, names)) || hasOthers || path === subfolder
    const isBare = names.length === 0 && !isHidden?.(path, stats)
    // A folder with only ignored files in it is theirs, unless it was there before them.
    if (!isFilled && !isBare && !known.has(key)) return false
    if (!isFilled) extras.set(key, 'empty')
    noteMode(key, stats)
    return true
  }

  async function visitAll(prefix: RawPath, names: RawPath[]): Promise<boolean> {
    let isFilled = false
    for (const name of names) {
      const path = prefix + name
      if (isDotGit(name)) continue
      if (++entries % ENTRIES_PER_TURN === 0) await nextTurn(undefined, { signal: options.signal })
      try {
        if (skip.has(path)) {
          if (keepKnown(`${path}/`)) isFilled = true
          continue
        }
        const stats = lstatSync(at(path))
        if (stats.isDirectory()) isFilled = (await visitFolder(path, stats)) || isFilled
        else if (isHidden?.(path, stats)) scan.hidden.add(path)
        else {
          visitFile(path, stats)
          isFilled = true
        }
      } catch (error) {
        // Where a disk tells no types, Node looks them up, and fails for a name that is not ASCII.
        if (hasCode(error, 'ENOENT', 'ENOTDIR') && !only) continue
        if (!hasCode(error, 'EACCES', 'EPERM', 'ENAMETOOLONG')) throw error
        scan.unreadable.push(path)
        isFilled = true
      }
    }
    return isFilled
  }

  await nextTurn(undefined, { signal: options.signal })
  await visitAll('', list('').names)
  const wasPassedOver = (path: RawPath): boolean =>
    !only?.files.has(path) && !known.has(path) && !rootOf(path, skip) && lstatSync(at(path)).isFile()
  if (only) await visitAll('', (await only.later).filter(wasPassedOver))
  return scan
}
