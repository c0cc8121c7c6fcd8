import type { Stats } from 'node:fs'
import { chmod, mkdir, rmdir } from 'node:fs/promises'
import { entryAt } from './disk.ts'
import type { Extra, Extras } from './extras.ts'
import { onDisk, parentsOf, type RawPath, toRaw } from './paths.ts'
import { usualMode } from './scan.ts'

export interface Place {
  root: string
  /** Stays, even when it is empty. */
  subfolder: string
  /** The permission bits that the umask lets through. */
  allowed: number
}

const EXECUTABLE = 0o100

/** Turns the empty folders and permission bits on disk from `from` into `to`. It removes no file and follows no link. */
export async function writeExtras(place: Place, from: Extras, to: Extras): Promise<void> {
  const keys = [...new Set([...from.keys(), ...to.keys()])].filter((key) => from.get(key) !== to.get(key)).sort()
  for (const key of keys) if (key.endsWith('/') && to.has(key)) await makeFolder(place.root, key)
  // The deepest go first, while the folders above them can still be entered.
  for (const key of keys.reverse()) {
    const path = key.replace(/\/$/, '')
    const stats = await entryInPlace(place.root, path)
    if (!(key.endsWith('/') ? stats?.isDirectory() : stats?.isFile()) || !stats) continue
    if (stats.isDirectory() && !to.has(key) && (await removeWhileEmpty(place, path, to))) continue
    const mode = modeFor(stats, from.get(key), to.get(key), place.allowed)
    if (mode !== (stats.mode & 0o777)) await chmod(onDisk(place.root, path), (stats.mode & 0o7000) | mode)
  }
}

/** What is at a path, unless a link or a file stands where it needs a folder. */
export async function entryInPlace(root: string, path: RawPath): Promise<Stats | undefined> {
  for (const parent of parentsOf(path)) if (!(await entryAt(onDisk(root, parent)))?.isDirectory()) return undefined
  return entryAt(onDisk(root, path))
}

/** These bits, made executable or not by whoever may read. */
export function withExecutable(mode: number, isExecutable: boolean): number {
  if (Boolean(mode & EXECUTABLE) === isExecutable) return mode
  return isExecutable ? mode | EXECUTABLE | ((mode & 0o444) >> 2) : mode & ~0o111
}

/** Lets the owner read a file, or enter and change a folder. */
export async function grantAccess(root: string, path: RawPath): Promise<void> {
  const stats = await entryAt(onDisk(root, path))
  const needed = stats?.isDirectory() ? 0o700 : 0o400
  if (!stats || stats.isSymbolicLink() || (stats.mode & needed) === needed) return
  await chmod(onDisk(root, path), stats.mode | needed)
}

function modeFor(stats: Stats, from: Extra | undefined, to: Extra | undefined, allowed: number): number {
  if (typeof to !== 'number') return typeof from === 'number' ? usualMode(stats, allowed) : stats.mode & 0o777
  // After a merge the two can disagree, and the tree decides what is executable.
  return stats.isFile() ? withExecutable(to, Boolean(stats.mode & EXECUTABLE)) : to
}

async function makeFolder(root: string, key: RawPath): Promise<void> {
  for (const path of [...parentsOf(key), key.slice(0, -1)]) {
    const stats = await entryAt(onDisk(root, path))
    if (!stats) await mkdir(onDisk(root, path))
    else if (!stats.isDirectory()) return
  }
}

/** Removes a folder, and those above it that it leaves empty. False if it holds something. */
async function removeWhileEmpty({ root, subfolder }: Place, path: RawPath, wanted: Extras): Promise<boolean> {
  for (const folder of [path, ...parentsOf(path).reverse()]) {
    const stays = wanted.has(`${folder}/`) || folder === toRaw(subfolder)
    const isGone =
      !stays &&
      (await rmdir(onDisk(root, folder)).then(
        () => true,
        () => false,
      ))
    if (!isGone) return folder !== path
  }
  return true
}
