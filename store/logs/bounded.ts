import { type LogEntry, toLine } from './entry.ts'
import type { Sink } from './log-store.ts'

const MIB = 1024 * 1024
/** Small, because it waits in memory until the work ends. */
const TAIL_BYTES = MIB
const NOTE_BYTES = 4096

/** Passes the entries of one try on, and keeps only their head and tail if they pass the sink's limit. */
export class BoundedLog {
  readonly #sink: Sink
  #bytes = 0
  readonly #tail: string[] = []
  #tailBytes = 0
  #isCut = false

  constructor(sink: Sink) {
    this.#sink = sink
  }

  append(entry: LogEntry): void {
    const line = toLine(entry)
    const bytes = Buffer.byteLength(line)
    this.#bytes += bytes
    if (this.#bytes <= this.#sink.limitBytes - TAIL_BYTES - NOTE_BYTES) return this.#sink.write(line)

    this.#tail.push(line)
    this.#tailBytes += bytes
    if (this.#tailBytes > TAIL_BYTES && !this.#isCut) {
      this.#isCut = true
      // Written now, so that the gap is explained even if the process dies before the tail is stored.
      const text = `\n[The log ${this.#overLimit}. Output is omitted here, up to its last part.]\n`
      this.#sink.write(toLine({ ...entry, stream: 'log', text }))
    }
    while (this.#tailBytes > TAIL_BYTES) this.#tailBytes -= Buffer.byteLength(this.#tail.shift() ?? '')
  }

  /** Says what was left out, in words that read on from "The log". */
  close(): string | undefined {
    for (const line of this.#tail.splice(0)) this.#sink.write(line)
    return this.#isCut ? `${this.#overLimit}, so only its start and its end are kept` : undefined
  }

  get #overLimit(): string {
    return `passed the limit of ${this.#sink.limitBytes / MIB} MiB`
  }
}
