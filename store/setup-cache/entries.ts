import { randomUUID } from 'node:crypto'
import { readFile, rename } from 'node:fs/promises'
import { join } from 'node:path'
import { entryAt, namesIn, removeTree, unlessMissing } from '../git/disk.ts'
import type { RawPath } from '../git/paths.ts'
import type { GitSettings } from './git-settings.ts'

interface Timed {
  path: RawPath
  mode: number
  mtimeMs: number
}

export interface CachedFile extends Timed {
  /** Those of the entry's copy, by which one is known that has been written to, or that a power cut has cut short. */
  size: number
  ctimeMs: number
  /** The offsets at which it names the sandbox. */
  mentions: number[]
}

/** An entry is a folder with this in it, and a copy of each file under its index in `files`. It never changes. */
export interface Manifest {
  planId: string
  /** The `mark` of the sandbox that it was made in. */
  mark: string
  /** Each comes before those that it holds. */
  folders: Timed[]
  files: CachedFile[]
  links: { path: RawPath; target: RawPath }[]
  settings: GitSettings
}

/** The sandbox that an entry is made from, or copied into. */
export interface Site {
  planId: string
  /** The root of the files. */
  root: string
  /** The part of that path which differs between sandboxes. It starts with the plan's id. */
  mark: string
  /** A path beside the files, where copies are put together. What a crash leaves there goes with the sandbox. */
  draft: string
  signal: AbortSignal
  fault(this: void, point: string): void | Promise<void>
}

export const MANIFEST = 'manifest.json'
const ENTRIES_PER_PROJECT = 8
const NAME = /^[0-9a-f]{32}-[0-9a-f]{32}(\.[0-9a-f-]{36})?$/

export function cacheOf(dataDir: string): string {
  return join(dataDir, 'setup-cache')
}

/** `project` and `key` are digests. */
export function entryOf(dataDir: string, project: string, key: string): string {
  return join(cacheOf(dataDir), `${project}-${key}`)
}

/** With those whose removal was cut short. */
export async function listEntries(dataDir: string): Promise<string[]> {
  const names = await namesIn(cacheOf(dataDir))
  return names.filter((name) => NAME.test(name)).map((name) => join(cacheOf(dataDir), name))
}

export async function readManifest(entry: string): Promise<Manifest> {
  return JSON.parse(await readFile(join(entry, MANIFEST), 'utf8')) as Manifest
}

/** It loses its name first, so that nobody finds a part of it. */
export async function removeEntry(entry: string): Promise<void> {
  const doomed = entry.replace(/(\.[0-9a-f-]{36})?$/, `.${randomUUID()}`)
  await unlessMissing(rename(entry, doomed))
  await removeTree(doomed)
}

/** Keeps those of a project's entries that were used last. */
export async function evict(dataDir: string, project: string): Promise<void> {
  const entries = (await listEntries(dataDir)).filter((entry) => entry.startsWith(entryOf(dataDir, project, '')))
  const uses = await Promise.all(entries.map(async (entry) => ({ entry, atMs: (await entryAt(entry))?.mtimeMs ?? 0 })))
  for (const { entry } of uses.sort((a, b) => b.atMs - a.atMs).slice(ENTRIES_PER_PROJECT)) await removeEntry(entry)
}
