import { lstat, realpath } from 'node:fs/promises'
import { basename, dirname, join, relative, resolve, sep } from 'node:path'

/** Where a path leads once its links are followed, though its end may not exist yet. */
async function follow(path: string): Promise<string> {
  const exists = await lstat(path).then(Boolean, () => false)
  // A link that leads nowhere makes this throw, and rightly: a write would create its target.
  return exists ? realpath(path) : join(await follow(dirname(path)), basename(path))
}

/** File systems differ in which spellings they take for `.git`: any letter case, and with marks that have no width. */
export function isGitFolder(name: string): boolean {
  return name.replaceAll(/\p{Cf}/gu, '').toLowerCase() === '.git'
}

/** The real path that a model's path stands for. It throws unless that is inside `root`, and outside every `.git`. */
export async function confine(root: string, given: string): Promise<string> {
  const top = await realpath(root)
  const path = await follow(resolve(top, given)).catch(() => {
    throw new Error(`${given} goes through a link that leads nowhere`)
  })
  const parts = relative(top, path).split(sep)
  if (parts[0] === '..') throw new Error(`${given} is outside the project`)
  if (parts.some(isGitFolder)) throw new Error(`${given} is in .git, which is off limits`)
  return path
}

/** `confine`, for deleting and renaming: a link stands for itself, and `root` is refused. */
export async function confineEntry(root: string, given: string): Promise<string> {
  const top = await realpath(root)
  const path = resolve(top, given)
  if (path === top) throw new Error(`${given} is the project's own folder`)
  if (isGitFolder(basename(path))) throw new Error(`${given} is in .git, which is off limits`)
  return join(await confine(root, dirname(path)), basename(path))
}
