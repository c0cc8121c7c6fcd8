import { randomUUID } from 'node:crypto'
import { readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { isForeign, namespaceTag } from '../marks.ts'
import { pidExists } from '../processes.ts'

/** A waiter that has not renewed its ticket for this long is stopped or stuck, and is passed over. */
const FRESH_MS = 500

/** A place in the line for the database. The line only makes things fair; claims and LevelDB's lock make them safe. */
export class Ticket {
  readonly #folder: string
  readonly #name = `${String(Date.now()).padStart(15, '0')}_${process.pid}_${randomUUID()}${namespaceTag()}`

  constructor(folder: string) {
    this.#folder = folder
  }

  /** Renews the ticket, and says whether its turn has come. */
  isFirst(): boolean {
    writeFileSync(join(this.#folder, this.#name), '')
    return !waiters(this.#folder).some((name) => name < this.#name)
  }

  discard(): void {
    rmSync(join(this.#folder, this.#name), { force: true })
  }
}

/** The live tickets. The rest are cleared away; a waiter that wakes up writes its own again. */
export function waiters(folder: string): string[] {
  return readdirSync(folder).filter((name) => {
    const file = join(folder, name)
    const renewed = statSync(file, { throwIfNoEntry: false })?.mtimeMs
    if (renewed === undefined) return false
    const mayLive = isForeign(name) || pidExists(Number(name.split('_')[1]))
    if (mayLive && Math.abs(Date.now() - renewed) < FRESH_MS) return true
    rmSync(file, { force: true })
    return false
  })
}
