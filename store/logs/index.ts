import { createReadStream } from 'node:fs'
import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { StringDecoder } from 'node:string_decoder'
import { setTimeout as sleep } from 'node:timers/promises'
import { PlanchartError } from '../../machines/errors.ts'
import type { Secrets } from '../secrets.ts'
import { fromLine, type LogEntry, type LogSource, type LogStream, toLine } from './entry.ts'
import { LogWriter } from './writer.ts'

export type { LogEntry, LogSource, LogStream, LogWriter }

export interface ReadOptions {
  /** Only the entries of this step. */
  step?: number
  /** Waits for more entries, until `until` is true and all are read. */
  follow?: { until: () => Promise<boolean> }
  /** Ends the reading, without an error. */
  signal?: AbortSignal
}

const POLL_MS = 50

/** What plans print: one NDJSON file each, outside the journal, so that any process can read it at any time. */
export class Logs {
  readonly #folder: string

  constructor(dataDir: string) {
    this.#folder = join(dataDir, 'logs')
  }

  /** Touches no file before the first write. `onEntry` sees every entry, also those past the limit. */
  open(planId: string, source: LogSource, secrets: Secrets, onEntry?: (entry: LogEntry) => void): LogWriter {
    return new LogWriter(this.#pathOf(planId), source, secrets, onEntry)
  }

  /** Oldest first. */
  async *read(planId: string, { step, follow, signal }: ReadOptions = {}): AsyncGenerator<LogEntry> {
    const path = this.#pathOf(planId)
    const decoder = new StringDecoder()
    let offset = 0
    let unfinished = ''
    while (!signal?.aborted) {
      // Asked before reading, so that the last pass sees everything that was written before the end.
      const isLastPass = (await follow?.until()) ?? true
      for await (const chunk of chunksOf(path, offset)) {
        offset += chunk.length
        const lines = (unfinished + decoder.write(chunk)).split('\n')
        unfinished = lines.pop() ?? ''
        for (const entry of lines.map(fromLine)) {
          if (signal?.aborted) return
          if (entry && (step === undefined || entry.step === step)) yield entry
        }
      }
      if (isLastPass) return
      await sleep(POLL_MS)
    }
  }

  async remove(planId: string): Promise<void> {
    await rm(dirname(this.#pathOf(planId)), { recursive: true, force: true })
  }

  /** Replaces a plan's log with entries that were read elsewhere, wholly or not at all. */
  async restore(planId: string, entries: Iterable<LogEntry> | AsyncIterable<LogEntry>): Promise<void> {
    const path = this.#pathOf(planId)
    const draft = `${path}.draft`
    await mkdir(dirname(path), { recursive: true, mode: 0o700 })
    try {
      await writeFile(draft, linesOf(entries), { mode: 0o600 })
      await rename(draft, path)
    } finally {
      await rm(draft, { force: true })
    }
  }

  #pathOf(planId: string): string {
    // An imported id comes from a file, and must not lead out of the folder.
    if (!/^[\w-]+$/.test(planId)) throw new PlanchartError('INVALID_INPUT', `${JSON.stringify(planId)} is no plan id`)
    return join(this.#folder, planId, 'log.ndjson')
  }
}

async function* chunksOf(path: string, start: number): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(path, { start })
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException
    if (code !== 'ENOENT') throw new PlanchartError('IO_ERROR', `The log ${path} cannot be read: ${message}`, { cause })
  }
}

async function* linesOf(entries: Iterable<LogEntry> | AsyncIterable<LogEntry>): AsyncGenerator<string> {
  for await (const entry of entries) yield toLine(entry)
}
