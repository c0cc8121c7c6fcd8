import { closeSync, existsSync, fdatasyncSync, openSync, readFileSync, rmSync, writeFileSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { seal, unseal } from './checksum.ts'
import { syncFolder } from './folders.ts'

// The redo log holds appends that are on disk and not yet in LevelDB. It is made at its full length and then only
// overwritten, so a sync has no new length to record. It exists only while it is in use, or after its user has died.

const NAME = 'REDO'
const BYTES = 2 ** 20
/** JSON holds neither, so the texts of an append are written as they are. */
const [BETWEEN_TEXTS, END] = ['\t', '\0']

export type EncodedAppend = [id: string, record: string, events: string[], parts: string[]]

/** One entry of the log. */
export type Redo = [batch: number, append: EncodedAppend]

export function createRedoLog(journal: string): void {
  writeFileSync(join(journal, NAME), Buffer.alloc(BYTES), { flush: true })
  syncFolder(journal)
}

export function removeRedoLog(journal: string): void {
  rmSync(join(journal, NAME), { force: true })
}

/** The batches that follow `lastBatch`. They end at an entry that is cut short, or is left from an earlier writer. */
export function* readRedoLog(journal: string, lastBatch: number): Generator<Redo> {
  const file = join(journal, NAME)
  let expected = lastBatch + 1
  const log = existsSync(file) ? readFileSync(file) : Buffer.alloc(0)
  for (let start = 0, end; (end = log.indexOf(END, start)) > start; start = end + 1) {
    const [header, record = '', ...events] = unseal(NAME, log.toString('utf8', start, end))?.split(BETWEEN_TEXTS) ?? []
    const [batch, id, parts] = JSON.parse(header ?? '[]') as [number, string, string[]]
    if (batch !== expected++) return
    yield [batch, [id, record, events, parts]]
  }
}

/** Writes the log from its start. */
export class RedoWriter {
  readonly #descriptor: number
  #offset = 0

  constructor(journal: string) {
    this.#descriptor = openSync(join(journal, NAME), 'r+')
  }

  /** Blocks until the entry is on disk. Gives false, having written nothing, if there is no room. */
  add([batch, [id, record, events, parts]]: Redo): boolean {
    const text = [JSON.stringify([batch, id, parts]), record, ...events].join(BETWEEN_TEXTS)
    const entry = Buffer.from(seal(NAME, text) + END)
    if (this.#offset + entry.length > BYTES) return false
    for (let done = 0; done < entry.length; ) {
      done += writeSync(this.#descriptor, entry, done, entry.length - done, this.#offset + done)
    }
    fdatasyncSync(this.#descriptor)
    this.#offset += entry.length
    return true
  }

  close(): void {
    closeSync(this.#descriptor)
  }
}
