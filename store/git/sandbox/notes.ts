import { join } from 'node:path'
import { replaceFile, unlessMissing } from '../disk.ts'
import type { Extra } from '../extras.ts'
import { readFile, rename, rm, writeFile } from '../in-place.ts'
import type { RawPath } from '../paths.ts'
import type { Submodule } from '../trees.ts'
import type { Staging } from './staging.ts'

type Entries = [RawPath, Extra][]

export interface SandboxNotes {
  subfolder: string
  /** What HEAD is in the sandbox's own `.git`, until a step moves it. */
  base: string
  /** Paths that stay out of checkpoints even where no ignore rule covers them any more. */
  spared: RawPath[]
  /** Undefined in a sandbox that the first release made. */
  submodules?: Submodule[]
  emptySubmodules: RawPath[]
  /** The branch that steps are on, which is none of the project's. */
  branch?: string
  /** Paths whose ignore rule a restore took away, and when. What has not been written there since stays out. */
  leftovers?: [RawPath, number][]
  /** Empty folders and permission bits that `setup` brought. Undefined in a sandbox from before extras were held. */
  local?: Entries
}

/** The sandbox as the last checkpoint or restore left it. Without this, the next one only has more to look at. */
export interface LastLook {
  commit: string
  tree: string
  extras: Entries
  /** The extras on disk, which can differ from the commit's after a merge, and by those of `setup`. */
  found: Entries
  /** By the disk's clock. */
  atMs: number
  skipped: { ignored: RawPath[]; nested: RawPath[] }
  /** Nested repositories, pipes and sockets. */
  leftOut: RawPath[]
  /** The checksum of the tracker's index, and the files that could change without that showing in it. */
  watch?: { index: string; files: RawPath[] } | undefined
  staging: Staging
  /** All that is in the steps' index and not in the commit, and maybe more. Null if not known. */
  onlyStaged: RawPath[] | null
  refs: string
  /** Whether the `.git` is as a reset makes it. */
  isPristine: boolean
}

export function readNotes(gitDir: string): Promise<SandboxNotes | undefined> {
  return readJson(join(gitDir, 'notes.json'))
}

export function writeNotes(gitDir: string, notes: SandboxNotes): Promise<void> {
  return replaceFile(join(gitDir, 'notes.json'), JSON.stringify(notes))
}

export function removeNotes(gitDir: string): Promise<void> {
  return rm(join(gitDir, 'notes.json'), { force: true })
}

export function readLastLook(gitDir: string): Promise<LastLook | undefined> {
  return readJson(join(gitDir, 'last-look.json'))
}

export async function writeLastLook(gitDir: string, look: LastLook): Promise<void> {
  const file = join(gitDir, 'last-look.json')
  await writeFile(`${file}.new`, JSON.stringify(look))
  await rename(`${file}.new`, file)
}

async function readJson<T>(file: string): Promise<T | undefined> {
  const text = await unlessMissing(readFile(file, 'utf8'))
  try {
    return JSON.parse(text ?? '') as T
  } catch {
    return undefined
  }
}
