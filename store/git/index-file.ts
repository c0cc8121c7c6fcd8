import { closeSync, lstatSync, lutimesSync, openSync, readSync } from 'node:fs'

const SIGNATURE = 'DIRC'
/** As much of a checksum as SHA-1 and SHA-256 both have. */
const CHECKSUM_BYTES = 20
const AHEAD_SECONDS = 3

/** A link is none: git would write through it, to wherever a step has aimed it. */
export function isIndex(path: string): boolean {
  return endOf(path) !== undefined
}

/** Differs when the index does. Undefined if there is none, or git has been told to write zeros for speed. */
export function checksumOf(index: string): string | undefined {
  const end = endOf(index)
  return end && /[^0]/.test(end) ? end : undefined
}

function endOf(index: string): string | undefined {
  const stats = lstatSync(index, { throwIfNoEntry: false })
  if (!stats?.isFile() || stats.size < CHECKSUM_BYTES) return undefined
  const file = openSync(index, 'r')
  const read = (length: number, position: number): Buffer => {
    const bytes = Buffer.alloc(length)
    readSync(file, bytes, 0, length, position)
    return bytes
  }
  try {
    if (read(SIGNATURE.length, 0).toString() !== SIGNATURE) return undefined
    return read(CHECKSUM_BYTES, stats.size - CHECKSUM_BYTES).toString('hex')
  } finally {
    closeSync(file)
  }
}

/** NaN if there is no index. */
function secondsOf(index: string): number {
  return Math.floor((lstatSync(index, { throwIfNoEntry: false })?.mtimeMs ?? Number.NaN) / 1000)
}

export function isRacy(index: string, mtimeMs: number): boolean {
  return secondsOf(index) <= Math.floor(mtimeMs / 1000)
}

/**
 * git reads every file again that is no older than its index, by whole seconds, and after a checkout that is all of
 * them. A look at the sandbox finds such edits by finer times, so the index is dated ahead for one command of it.
 */
export async function withoutRacyCheck<T>(index: string, command: () => Promise<T>): Promise<T> {
  const writtenAt = secondsOf(index)
  if (Number.isNaN(writtenAt)) return command()
  const ahead = writtenAt + AHEAD_SECONDS
  lutimesSync(index, ahead, ahead)
  try {
    return await command()
  } finally {
    if (secondsOf(index) === ahead) lutimesSync(index, writtenAt, writtenAt)
  }
}
