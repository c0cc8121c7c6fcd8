import { appendFileSync, closeSync, createReadStream, fstatSync, mkdirSync, openSync, readSync } from 'node:fs'
import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { StringDecoder } from 'node:string_decoder'
import { PlanchartError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import type { LogStore, Sink } from './log-store.ts'

/** One file for each plan, in the data folder. */
export class FileLogStore implements LogStore {
  readonly pollMs = 50
  readonly #folder: string

  constructor(dataDir: string) {
    this.#folder = join(dataDir, 'logs')
  }

  open(planId: string): Sink {
    return new LogFile(this.#pathOf(planId))
  }

  reader(planId: string): () => AsyncIterable<string> {
    const path = this.#pathOf(planId)
    const decoder = new StringDecoder()
    let start = 0
    return async function* () {
      try {
        for await (const chunk of createReadStream(path, { start }) as AsyncIterable<Buffer>) {
          start += chunk.length
          yield decoder.write(chunk)
        }
      } catch (cause) {
        const { code, message } = cause as NodeJS.ErrnoException
        if (code === 'ENOENT') return
        throw new PlanchartError('IO_ERROR', `The log ${path} cannot be read: ${message}`, { cause })
      }
    }
  }

  remove(planId: string): Promise<void> {
    return rm(dirname(this.#pathOf(planId)), { recursive: true, force: true })
  }

  /** Wholly or not at all. */
  async replace(planId: string, lines: AsyncIterable<string>): Promise<void> {
    const path = this.#pathOf(planId)
    const draft = `${path}.draft`
    await mkdir(dirname(path), { recursive: true, mode: 0o700 })
    try {
      await writeFile(draft, lines, { mode: 0o600 })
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

/** Writes are synchronous, so a command that prints faster than the disk takes it waits, and nothing piles up. */
class LogFile implements Sink {
  readonly limitBytes = LIMITS.logBytes
  readonly #path: string
  #fd: number | undefined
  #failure: string | undefined

  constructor(path: string) {
    this.#path = path
  }

  close(): string | undefined {
    try {
      if (this.#fd !== undefined) closeSync(this.#fd)
    } catch (error) {
      this.#failure ??= (error as Error).message
    }
    return this.#failure
  }

  write(line: string): void {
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
