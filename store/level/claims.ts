import { randomUUID } from 'node:crypto'
import { closeSync, fstatSync, openSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { isForeign, namespaceTag } from '../marks.ts'
import { pidExists } from '../processes.ts'

/** Far longer than an attempt to open the database takes. */
const OPENING_MS = 60_000

/**
 * Says that a handle has the database open, or is opening it.
 *
 * LevelDB's lock keeps processes apart, but a second open from the holder's own process releases it. Threads share no
 * variables, so handles keep out of each other's way through files: each makes its claim first and looks for rivals
 * second, so that two can never both miss the other. A claim names a descriptor that is open on it. Node closes that
 * when the thread ends, however it ends, which is how the rest of the process knows that the claim has lapsed.
 * `withMutex` would not do here: its holder is a process, so a thread that was terminated would hold it for good.
 */
export class Claim {
  readonly #folder: string
  readonly #name: string
  readonly #descriptor: number

  constructor(folder: string) {
    const draft = `${Date.now()}_${process.pid}_${randomUUID()}${namespaceTag()}`
    this.#folder = folder
    this.#descriptor = openSync(join(folder, draft), 'wx')
    this.#name = `${draft}_${this.#descriptor}`
    try {
      renameSync(join(folder, draft), join(folder, this.#name))
    } catch (error) {
      closeSync(this.#descriptor)
      throw error
    }
  }

  hasRivalInProcess(): boolean {
    return liveClaims(this.#folder).some((name) => name !== this.#name && pidOf(name) === process.pid)
  }

  /** Call only with the database open, which proves that no old claim from another pid namespace still has it. */
  clearForeign(): void {
    for (const name of readdirSync(this.#folder).filter(isForeign)) {
      if (Date.now() - Number.parseInt(name, 10) > OPENING_MS) rmSync(join(this.#folder, name), { force: true })
    }
  }

  withdraw(): void {
    closeSync(this.#descriptor)
    rmSync(join(this.#folder, this.#name), { force: true })
  }
}

/** The pids that may have the database, the longest-standing first. */
export function claimants(folder: string): number[] {
  return liveClaims(folder).sort().map(pidOf)
}

/** Lapsed claims are cleared away. Their names are never used again, so that cannot hit a new one. */
function liveClaims(folder: string): string[] {
  return readdirSync(folder).filter((name) => {
    // Its pid means nothing here. LevelDB's own lock keeps us apart.
    if (isForeign(name)) return false
    const file = join(folder, name)
    const descriptor = name.split('_')[3]
    const pid = pidOf(name)
    if (pid === process.pid && descriptor === undefined) return false
    if (pid === process.pid ? isOpenOn(Number(descriptor), file) : pidExists(pid)) return true
    rmSync(file, { force: true })
    return false
  })
}

function pidOf(name: string): number {
  return Number(name.split('_')[1])
}

function isOpenOn(descriptor: number, file: string): boolean {
  try {
    const [open, named] = [fstatSync(descriptor, { bigint: true }), statSync(file, { bigint: true })]
    return open.ino === named.ino && open.dev === named.dev
  } catch {
    return false
  }
}
