import type { Stats } from 'node:fs'
import { lstat, readdir } from 'node:fs/promises'
import { onDisk, type RawPath, rootOf, toText } from '../git/paths.ts'

/** All that is in a sandbox, each folder before what it holds. */
export type Survey = Map<RawPath, Stats>

/** Why what a setup did cannot be repeated by copying files. */
export class Uncacheable extends Error {}

/** Git itself rewrites the rest of `.git` at any time. Its settings are compared one by one. */
const PASSED_OVER = /^\.git\/(?!(hooks|info|refs|modules|packed-refs|HEAD)(\/|$))/
const IN_GIT = /^\.git\//
const HOOK = /^\.git\/hooks(\/|$)/

export function parentOf(path: RawPath): RawPath {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')))
}

/** Follows no link. The root is the empty path. */
export async function survey(root: string): Promise<Survey> {
  const found: Survey = new Map()
  async function visit(path: RawPath): Promise<void> {
    const stats = await lstat(onDisk(root, path))
    found.set(path, stats)
    const names = stats.isDirectory() ? await readdir(onDisk(root, path), 'latin1') : []
    const paths = names.map((name) => (path === '' ? name : `${path}/${name}`))
    await Promise.all(paths.filter((each) => !PASSED_OVER.test(each)).map(visit))
  }
  await visit('')
  return found
}

/** The files and links outside `.git`, in order. */
export function filesOf(found: Survey): RawPath[] {
  return [...found].flatMap(([path, stats]) => (stats.isDirectory() || IN_GIT.test(path) ? [] : path)).sort()
}

/** What a setup has added. It must have done nothing else. Whether it edited a tracked file is for git to say. */
export function additions(before: Survey, after: Survey, included: ReadonlySet<RawPath>): Survey {
  for (const [path, old] of before) {
    const now = after.get(path)
    const isWatched = !old.isDirectory() && (IN_GIT.test(path) || rootOf(path, included) !== undefined)
    if (now?.mode !== old.mode || (isWatched && (now.mtimeMs !== old.mtimeMs || now.size !== old.size)))
      throw new Uncacheable(`it changed ${toText(path) || '.'}, which was there before`)
  }
  const added = [...after].filter(([path]) => !before.has(path))
  for (const [path, stats] of added) {
    if (IN_GIT.test(path) && !HOOK.test(path)) throw new Uncacheable(`it made ${toText(path)}`)
    if (!stats.isFile() && !stats.isDirectory() && !stats.isSymbolicLink())
      throw new Uncacheable(`${toText(path)} is a socket, a pipe or a device`)
  }
  if (added.length === 0) throw new Uncacheable('it left no file in the sandbox')
  return new Map(added)
}
