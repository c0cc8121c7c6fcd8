import { chmodSync, closeSync, fsyncSync, mkdirSync, openSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'

/** Marks a folder that is meant to be shared, such as /tmp. */
const STICKY = 0o1000

export interface Folders {
  /** The database. */
  journal: string
  /** Who is waiting for the database. */
  queue: string
  /** Who has it open. */
  claims: string
  /** Which handles have not closed. */
  handles: string
  /** A file that lists recent writes. */
  notices: string
  /** A file whose time says when the database was last closed. */
  trusted: string
  /** A file that is there from when a table fails its check until all pass again. */
  suspect: string
}

export function foldersOf(dataDir: string): Folders {
  const run = join(dataDir, 'run')
  return {
    journal: join(dataDir, 'journal'),
    queue: join(run, 'queue'),
    claims: join(run, 'claims'),
    handles: join(run, 'handles'),
    notices: join(run, 'notices'),
    trusted: join(run, 'trusted'),
    suspect: join(run, 'suspect'),
  }
}

/** Makes the folder, and whichever of its parents are missing, private to the user. */
export function makePrivate(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
}

/** Makes a folder that was there already private, if it is the user's own and holds nothing but the new journal. */
export function claimIfEmpty(dataDir: string): void {
  const { uid, mode } = statSync(dataDir)
  const isOurs = uid === process.getuid?.() && (mode & STICKY) === 0
  if (isOurs && readdirSync(dataDir).every((name) => name === 'journal' || name === 'run')) chmodSync(dataDir, 0o700)
}

/** Puts on disk which names the folder holds. */
export function syncFolder(folder: string): void {
  const descriptor = openSync(folder, 'r')
  try {
    fsyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}
