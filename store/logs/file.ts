import { appendFileSync, closeSync, fstatSync, mkdirSync, openSync, readSync } from 'node:fs'
import { dirname } from 'node:path'
import { LIMITS } from '../../machines/limits.ts'
import { type LogEntry, toLine } from './entry.ts'

const MIB = 1024 * 1024
/** Small, because it waits in memory until the work ends. */
const TAIL_BYTES = MIB
const NOTE_BYTES = 4096
const HEAD_BYTES = LIMITS.logBytes - TAIL_BYTES - NOTE_BYTES
const OVER_LIMIT = `passed the limit of ${LIMITS.logBytes / MIB} MiB`

/**
 * Appends the entries of one try to a plan's log, and keeps only their head and tail if they pass the limit.
 * Writes are synchronous, so a command that prints faster than the disk takes it waits, and nothing piles up.
 */
export class LogFile {
  readonly #path: string
  #fd: number | undefined
  #bytes = 0
  readonly #tail: Buffer[] = []
  #tailBytes = 0
  #isCut = false
  #failure: string | undefined

  constructor(path: string) {
    this.#path = path
  }

  append(entry: LogEntry): void {
    const line = Buffer.from(toLine(entry))
    this.#bytes += line.length
    if (this.#bytes <= HEAD_BYTES) return this.#write(line)

    this.#tail.push(line)
    this.#tailBytes += line.length
    if (this.#tailBytes > TAIL_BYTES && !this.#isCut) {
      this.#isCut = true
      // Written now, so that the gap is explained even if the process dies before the tail is stored.
      const text = `\n[The log ${OVER_LIMIT}. Output is omitted here, up to its last part.]\n`
      this.#write(toLine({ ...entry, stream: 'log', text }))
    }
    while (this.#tailBytes > TAIL_BYTES) this.#tailBytes -= this.#tail.shift()?.length ?? 0
  }

  /** Says what was lost, in words that read on from "The log". */
  close(): string[] {
    for (const line of this.#tail.splice(0)) this.#write(line)
    try {
      if (this.#fd !== undefined) closeSync(this.#fd)
    } catch (error) {
      this.#failure ??= (error as Error).message
    }
    if (this.#failure !== undefined) return [`is incomplete, because it could not be written: ${this.#failure}`]
    return this.#isCut ? [`${OVER_LIMIT}, so only its start and its end are kept`] : []
  }

  #write(line: Buffer | string): void {
    // After a failure the file may end in half a line, which would spoil the next one.
    if (this.#failure !== undefined) return
    try {
      appendFileSync(this.#fd ?? this.#open(), line)
    } catch (error) {
      this.#failure = (error as Error).message
    }
  }

  #open(): number {
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 })
    this.#fd = openSync(this.#path, 'a+', 0o600)
    if (endsInMidLine(this.#fd)) appendFileSync(this.#fd, '\n')
    return this.#fd
  }
}

function endsInMidLine(fd: number): boolean {
  const { size } = fstatSync(fd)
  const last = Buffer.alloc(1)
  return size > 0 && readSync(fd, last, 0, 1, size - 1) === 1 && last.toString() !== '\n'
}
