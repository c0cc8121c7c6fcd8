import { open } from 'node:fs/promises'
import type { Site } from './entries.ts'
import { Uncacheable } from './survey.ts'

const CHUNK_BYTES = 1024 * 1024
/** How zip archives and Mach-O programs begin. Each has checksums of its own bytes. */
const SEALED = ['504b0304', 'cffaedfe', 'cafebabe']

/** Finds where installed files name their sandbox, and refuses what belongs to that one plan. */
export class Mentions {
  readonly #planId: string
  readonly #mark: string
  readonly #secrets: Buffer[]
  readonly #overlap: number

  constructor({ planId, mark }: Site, secrets: string[]) {
    this.#planId = planId
    this.#mark = mark
    this.#secrets = secrets.map((secret) => Buffer.from(secret))
    this.#overlap = Math.max(mark.length, ...this.#secrets.map(({ length }) => length))
  }

  /** The offsets of those that start before `end`. Messages call the bytes `name`. */
  in(bytes: Buffer, name: string, end = bytes.length): number[] {
    if (this.#secrets.some((secret) => bytes.includes(secret))) throw new Uncacheable(`${name} holds a secret`)
    const offsets: number[] = []
    for (let at = bytes.indexOf(this.#planId); at >= 0 && at < end; at = bytes.indexOf(this.#planId, at + 1)) {
      if (bytes.toString('latin1', at, at + this.#mark.length) !== this.#mark)
        throw new Uncacheable(`${name} holds this plan's id`)
      offsets.push(at)
    }
    return offsets
  }

  async inFile(file: string, size: number, name: string): Promise<number[]> {
    const handle = await open(file)
    try {
      const buffer = Buffer.allocUnsafe(Math.min(size, CHUNK_BYTES + this.#overlap))
      const offsets: number[] = []
      let isSealed = false
      for (let position = 0; position < size; position += CHUNK_BYTES) {
        const { bytesRead } = await handle.read({ buffer, position })
        if (position === 0) isSealed = SEALED.includes(buffer.toString('hex', 0, 4))
        for (const at of this.in(buffer.subarray(0, bytesRead), name, CHUNK_BYTES)) offsets.push(position + at)
      }
      if (isSealed && offsets.length > 0) throw new Uncacheable(`${name} names the sandbox, and cannot be edited`)
      return offsets
    } finally {
      await handle.close()
    }
  }
}
