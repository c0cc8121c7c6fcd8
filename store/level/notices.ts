import { closeSync, fstatSync, openSync, readFileSync, readSync, rmSync, statSync, writeSync } from 'node:fs'
import type { Change } from '../store.ts'

/** A plan by its id, or a document by its collection and key. */
export type Subject = [planId: string] | [collection: string, key: string]

/** One line of the file: a batch that is on disk, the handle that wrote it, and what it changed. */
export type Notice = [batch: number, token: string, subjects: Subject[]]

const MAX_BYTES = 1024 * 1024
const POLL_MS = 50
/** A line that says that every batch above it has left LevelDB's log for a table. */
const SETTLED = 'settled'

/** The writing end of the notice file, which belongs to whoever holds the database or its lease. It is never synced. */
export class NoticeBoard {
  readonly #file: string
  #descriptor: number
  #bytes = 0

  constructor(file: string) {
    this.#file = file
    this.#descriptor = openSync(file, 'a')
    this.measure()
  }

  /** Takes account of what others have posted. */
  measure(): void {
    this.#bytes = fstatSync(this.#descriptor).size
  }

  get isFull(): boolean {
    return this.#bytes >= MAX_BYTES
  }

  /** The batches that were still in the log, and any that come after the last one the database knows. */
  inDoubt(lastBatch: number): Notice[] {
    const bytes = readFileSync(this.#file)
    const settled = Math.max(0, bytes.lastIndexOf(`\n${SETTLED}\n`))
    const unknown = bytes.indexOf(`\n[${lastBatch + 1},`)
    const lines = bytes.toString('utf8', unknown === -1 ? settled : Math.min(settled, unknown)).split('\n')
    return lines.map(parse).filter((notice) => notice !== undefined)
  }

  post(notice: Notice): void {
    this.#write(JSON.stringify(notice))
  }

  markSettled(): void {
    this.#write(SETTLED)
  }

  startAfresh(): void {
    rmSync(this.#file, { force: true })
    const descriptor = openSync(this.#file, 'a')
    closeSync(this.#descriptor)
    this.#descriptor = descriptor
    this.#bytes = 0
  }

  close(): void {
    closeSync(this.#descriptor)
  }

  #write(line: string): void {
    try {
      // The newline in front ends a line that a crash or a full disk cut short.
      this.#bytes += writeSync(this.#descriptor, `\n${line}\n`)
    } catch {
      // The batch is on disk by now, so its callers must not be told that it failed.
    }
  }
}

function parse(line: string): Notice | undefined {
  if (!line.startsWith('[')) return undefined
  try {
    const notice = JSON.parse(line) as Notice
    return Number.isInteger(notice[0]) && Array.isArray(notice[2]) ? notice : undefined
  } catch {
    return undefined
  }
}

/** Reports what handles other than `token` post from now on. Returns the function that ends it. */
export function followNotices(file: string, token: string, listener: (change: Change) => void): () => void {
  // Kept open so that a file which replaces this one cannot be given its inode.
  let descriptor: number | undefined
  let offset = 0
  let ended = false

  function forget(): void {
    if (descriptor !== undefined) closeSync(descriptor)
    descriptor = undefined
    offset = 0
  }

  function news(): Change[] {
    const current = statSync(file, { throwIfNoEntry: false })
    if (descriptor !== undefined && fstatSync(descriptor).ino !== current?.ino) {
      forget()
      return [{ kind: 'unknown' }]
    }
    if (current === undefined) return []
    descriptor ??= openSync(file, 'r')
    const buffer = Buffer.allocUnsafe(Math.max(0, current.size - offset))
    const bytes = buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, offset))
    const whole = bytes.lastIndexOf('\n') + 1
    offset += whole
    return changesIn(bytes.toString('utf8', 0, whole), token)
  }

  function poll(): void {
    let changes: Change[]
    try {
      changes = news()
    } catch {
      // Nothing was consumed, so the next poll tries again.
      return
    }
    for (const change of changes) {
      try {
        if (!ended) listener(change)
      } catch (error) {
        process.emitWarning(`A store subscriber threw: ${String(error)}`)
      }
    }
  }

  try {
    descriptor = openSync(file, 'r')
    offset = fstatSync(descriptor).size
  } catch {
    // Nothing has been written yet, so whatever appears is news.
  }
  const timer = setInterval(poll, POLL_MS).unref()
  return () => {
    ended = true
    clearInterval(timer)
    forget()
  }
}

/** Each subject is reported once, however often it changed. */
function changesIn(text: string, token: string): Change[] {
  const changes = new Map<string, Change>()
  for (const line of text.split('\n')) {
    if (line === '' || line === SETTLED) continue
    const notice = parse(line)
    if (notice === undefined) changes.set('', { kind: 'unknown' })
    else if (notice[1] !== token)
      for (const subject of notice[2]) changes.set(JSON.stringify(subject), changeOf(subject))
  }
  return [...changes.values()]
}

function changeOf([first, key]: Subject): Change {
  return key === undefined ? { kind: 'plan', id: first } : { kind: 'document', collection: first, key }
}
