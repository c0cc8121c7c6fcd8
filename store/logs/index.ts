import { setTimeout as sleep } from 'node:timers/promises'
import type { Secrets } from '../secrets.ts'
import type { Store } from '../store.ts'
import { DocumentLogStore } from './documents.ts'
import { fromLine, type LogEntry, type LogSource, type LogStream, toLine } from './entry.ts'
import { FileLogStore } from './file.ts'
import type { LogStore } from './log-store.ts'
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

/** What plans print. It lies outside the journal, so that any process can read it at any time. */
export class Logs {
  readonly #logStore: LogStore

  /** They are files in the data folder, unless other machines share the store and so have to find them there. */
  constructor(dataDir: string, store?: Store) {
    this.#logStore = store?.isShared ? new DocumentLogStore(store) : new FileLogStore(dataDir)
  }

  /** Stores nothing before the first write. `onEntry` sees every entry, also those past the limit. */
  open(planId: string, source: LogSource, secrets: Secrets, onEntry?: (entry: LogEntry) => void): LogWriter {
    return new LogWriter(this.#logStore.open(planId), source, secrets, onEntry)
  }

  /** Oldest first. */
  async *read(planId: string, { step, follow, signal }: ReadOptions = {}): AsyncGenerator<LogEntry> {
    const readOn = this.#logStore.reader(planId)
    let unfinished = ''
    while (!signal?.aborted) {
      // Asked before reading, so that the last pass sees everything that was written before the end.
      const isLastPass = (await follow?.until()) ?? true
      for await (const text of readOn()) {
        const lines = (unfinished + text).split('\n')
        unfinished = lines.pop() ?? ''
        for (const entry of lines.map(fromLine)) {
          if (signal?.aborted) return
          if (entry && (step === undefined || entry.step === step)) yield entry
        }
      }
      if (isLastPass) return
      await sleep(this.#logStore.pollMs)
    }
  }

  async remove(planId: string): Promise<void> {
    await this.#logStore.remove(planId)
  }

  /** Replaces a plan's log with entries that were read elsewhere. */
  async restore(planId: string, entries: Iterable<LogEntry> | AsyncIterable<LogEntry>): Promise<void> {
    await this.#logStore.replace(planId, linesOf(entries))
  }
}

async function* linesOf(entries: Iterable<LogEntry> | AsyncIterable<LogEntry>): AsyncGenerator<string> {
  for await (const entry of entries) yield toLine(entry)
}
