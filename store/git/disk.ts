import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { closeSync, constants, fsync, lstatSync, openSync, type PathLike, type Stats } from 'node:fs'
import * as fs from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { promisify } from 'node:util'
import { WorkError } from '../../machines/model/errors.ts'
import * as inPlace from './in-place.ts'

const PARALLEL_FILES = 32

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException).code ?? '')
}

export async function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined
    throw error
  }
}

/** What is at a path, without following a link. */
export function entryAt(path: PathLike): Promise<Stats | undefined> {
  const look = async (): Promise<Stats | undefined> => lstatSync(path, { throwIfNoEntry: false })
  return unlessMissing(look())
}

export async function namesIn(folder: PathLike): Promise<string[]> {
  return (await unlessMissing(inPlace.readdir(folder))) ?? []
}

export async function linesOf(file: string): Promise<string[]> {
  return ((await unlessMissing(inPlace.readFile(file, 'utf8'))) ?? '').split('\n').filter(Boolean)
}

/** `Promise.all`, but nothing is still running when it rejects. */
export async function together<T extends unknown[]>(...works: { [K in keyof T]: T[K] | Promise<T[K]> }): Promise<T> {
  await Promise.allSettled(works)
  return Promise.all(works) as Promise<T>
}

/** Works through many files without running out of descriptors, and lets other work have its turns. */
export async function inBatches<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  for (let start = 0; start < items.length; start += PARALLEL_FILES) {
    if (start > 0) await nextTurn()
    await together(...items.slice(start, start + PARALLEL_FILES).map(work))
  }
}

/** Forces a file's content, or a folder's list of names, to the disk. */
export async function flush(path: PathLike): Promise<void> {
  const file = openSync(path, 'r')
  try {
    await promisify(fsync)(file)
  } finally {
    closeSync(file)
  }
}

/** After a crash the file holds its old content or the new, never a part. */
export async function replaceFile(path: string, content: string): Promise<void> {
  await inPlace.writeFile(`${path}.new`, content)
  await flush(`${path}.new`)
  await inPlace.rename(`${path}.new`, path)
  await flush(dirname(path))
}

/** Shares a file that never changes: a hard link where the file system allows one, otherwise a whole copy. */
export async function linkOrCopy(source: string, target: string): Promise<void> {
  try {
    await inPlace.link(source, target)
  } catch (error) {
    if (hasCode(error, 'EEXIST')) return
    // git's own clean-up knows this prefix, should a crash leave the copy behind.
    const copy = join(dirname(target), `tmp_obj_${randomUUID()}`)
    await fs.copyFile(source, copy, constants.COPYFILE_FICLONE)
    await flush(copy)
    await fs.rename(copy, target)
  }
}

/** Copies a file with its mode, or a link as a link, making the folders above it. */
export async function copyEntry(source: Buffer, target: Buffer): Promise<void> {
  await inPlace.mkdir(target.subarray(0, target.lastIndexOf('/')), { recursive: true })
  if ((await fs.lstat(source)).isSymbolicLink()) await fs.symlink(await fs.readlink(source, 'buffer'), target)
  else await fs.copyFile(source, target, constants.COPYFILE_FICLONE)
}

/** git looks again at files no older than the index, so a copy that seemed newer would hide their edits. */
export async function copyIndex(source: string, target: string): Promise<void> {
  const stats = await entryAt(source)
  if (!stats) return
  await fs.copyFile(source, target)
  await inPlace.utimes(target, stats.atime, Math.floor(stats.mtimeMs / 1000))
}

/** Also removes folders that a tool has made read-only, as Go does with its module cache. */
export async function removeTree(path: string): Promise<void> {
  try {
    const stats = await entryAt(path)
    if (!stats?.isDirectory()) return await inPlace.rm(path, { force: true })
    await fs.rm(path, { recursive: true, force: true, maxRetries: 3 })
  } catch (error) {
    if (!hasCode(error, 'EACCES')) throw error
    await fs.chmod(path, 0o700)
    for (const name of await namesIn(path)) await removeTree(join(path, name))
    await fs.rmdir(path)
  }
}

/** `rm` takes a fraction of Node's time. What it leaves, `removeTree` removes or explains. */
export async function removeLargeTree(path: string): Promise<void> {
  await once(spawn('rm', ['-rf', '--', path], { stdio: 'ignore' }), 'exit').catch(() => {})
  await removeTree(path)
}

/** Gives the operating system's refusals, such as a full disk, their category. */
export async function onBehalfOf<T>(action: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work()
  } catch (cause) {
    if (!(cause instanceof Error && 'syscall' in cause)) throw cause
    throw new WorkError('resource', `Could not ${action}: ${cause.message}`, { cause })
  }
}
