import { StringDecoder } from 'node:string_decoder'
import type { Masker, Secrets } from '../secrets.ts'
import { BoundedLog } from './bounded.ts'
import type { LogEntry, LogSource, LogStream } from './entry.ts'
import type { Sink } from './log-store.ts'
import { PrintableStream } from './printable.ts'

const MAX_PIECE_BYTES = 64 * 1024
const TAIL_LENGTH = 4096

/** The stages that one stream's bytes pass. Masking comes last, or a colour code inside a secret would hide it. */
interface Stages {
  decoder: StringDecoder
  cleaner: PrintableStream
  masker: Masker
}

function incomplete(failure: string): string {
  return `is incomplete, because it could not be written: ${failure}`
}

/** Takes the output of one try. It never throws: what goes wrong is reported by `close`. */
export class LogWriter {
  readonly #sink: Sink
  readonly #log: BoundedLog
  readonly #source: LogSource
  readonly #secrets: Secrets
  readonly #onEntry: ((entry: LogEntry) => void) | undefined
  readonly #streams = new Map<LogStream, Stages>()
  #tail = ''
  #isClosed = false

  constructor(sink: Sink, source: LogSource, secrets: Secrets, onEntry?: (entry: LogEntry) => void) {
    this.#sink = sink
    this.#log = new BoundedLog(sink)
    this.#source = source
    this.#secrets = secrets
    this.#onEntry = onEntry
  }

  write(stream: LogStream, chunk: string | Uint8Array): void {
    if (this.#isClosed) return
    const { decoder, cleaner, masker } = this.#stagesOf(stream)
    const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk
    for (let start = 0; start < bytes.length; start += MAX_PIECE_BYTES) {
      const text = decoder.write(bytes.subarray(start, start + MAX_PIECE_BYTES))
      this.#record(stream, masker.push(cleaner.push(text)))
    }
  }

  /** The end of the output of all streams, masked. */
  tail(): string {
    const held = [...this.#streams.values()].map(({ masker }) => masker.rest())
    // The cut may have fallen inside a surrogate pair.
    return this.#tail.replace(/^[\uDC00-\uDFFF]/, '') + held.join('')
  }

  /** Returns warnings about output that was not stored. Later writes are dropped. */
  close(): string[] {
    if (this.#isClosed) return []
    this.#isClosed = true
    for (const [stream, { decoder, cleaner, masker }] of this.#streams) {
      this.#record(stream, masker.push(cleaner.push(decoder.end()) + cleaner.rest()) + masker.rest())
    }
    this.#streams.clear()
    const cut = this.#log.close()
    const failure = this.#sink.close()
    return this.#warnings(failure === undefined ? cut : incomplete(failure))
  }

  /** After `close`: resolves when readers can see all of it, with a warning if they never will. */
  async stored(): Promise<string[]> {
    const failure = await this.#sink.stored?.()
    return this.#warnings(failure && incomplete(failure))
  }

  #warnings(loss: string | undefined): string[] {
    return loss ? [`The log of "${this.#source.label}" ${loss}`] : []
  }

  #stagesOf(stream: LogStream): Stages {
    let stages = this.#streams.get(stream)
    if (!stages) {
      stages = { decoder: new StringDecoder(), cleaner: new PrintableStream(), masker: this.#secrets.masker() }
      this.#streams.set(stream, stages)
    }
    return stages
  }

  #record(stream: LogStream, text: string): void {
    if (text === '') return
    const entry: LogEntry = { at: new Date().toISOString(), ...this.#source, stream, text }
    this.#tail = (this.#tail + text).slice(-TAIL_LENGTH)
    this.#log.append(entry)
    try {
      this.#onEntry?.(entry)
    } catch {
      // A broken listener is no reason to fail the work that it watches.
    }
  }
}
