import { createHash } from 'node:crypto'
import { cp } from 'node:fs/promises'
import { join } from 'node:path'
import { copyIndex, entryAt, linkOrCopy, namesIn, removeTree, unlessMissing } from '../disk.ts'
import { mkdir, readdir, readFile, rename } from '../in-place.ts'
import { onDisk, type RawPath } from '../paths.ts'
import { clearState, stateIn } from './dot-git.ts'

// What steps have done in the sandbox's `.git` (staged, committed, branched, tagged, stashed) is kept beside the files
// for each checkpoint, so that a step which runs again finds git as it did the first time. It does not travel.

/** git replaces these and never writes into them, so a copy may be a hard link. */
const REPLACED_WHOLE = /^(index|packed-refs|sharedindex\..*)$/
const NOT_SAVED = /^(modules|worktrees|.*\.lock)$/

/** Differs when HEAD or any ref does. */
export async function hashRefs(gitDir: string): Promise<string> {
  const hash = createHash('sha1')
  async function add(path: RawPath): Promise<void> {
    const stats = await entryAt(onDisk(gitDir, path))
    if (stats?.isFile()) hash.update(`${path}\0`).update((await unlessMissing(readFile(onDisk(gitDir, path)))) ?? '')
    if (!stats?.isDirectory()) return
    const names = (await unlessMissing(readdir(onDisk(gitDir, path), 'latin1'))) ?? []
    for (const name of names.sort()) await add(`${path}/${name}`)
  }
  for (const path of ['HEAD', 'packed-refs', 'refs']) await add(path)
  return hash.digest('hex')
}

export async function saveGitState(gitDir: string, saved: string): Promise<void> {
  const draft = `${saved}.new`
  for (const folder of [draft, saved]) await removeTree(folder)
  await mkdir(draft, { recursive: true })
  for (const name of await stateIn(gitDir)) {
    const [source, target] = [join(gitDir, name), join(draft, name)]
    if (REPLACED_WHOLE.test(name)) await unlessMissing(linkOrCopy(source, target))
    else if (!NOT_SAVED.test(name)) await unlessMissing(cp(source, target, { recursive: true, filter: isPlain }))
  }
  await rename(draft, saved)
}

/** False if none was saved. */
export async function restoreGitState(gitDir: string, saved: string): Promise<boolean> {
  const names = await namesIn(saved)
  if (names.length === 0) return false
  await clearState(gitDir)
  for (const name of names) {
    const [source, target] = [join(saved, name), join(gitDir, name)]
    await (name === 'index' ? copyIndex(source, target) : cp(source, target, { recursive: true }))
  }
  return true
}

/** Locks are left by commands that were killed, and a daemon's socket cannot be copied. */
async function isPlain(path: string): Promise<boolean> {
  const stats = await entryAt(path)
  return !path.endsWith('.lock') && Boolean(stats?.isFile() || stats?.isDirectory())
}
