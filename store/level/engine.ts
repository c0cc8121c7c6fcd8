import { acquire, busy } from './acquire.ts'
import type { Database } from './database.ts'
import { Draft } from './draft.ts'
import { explain } from './failures.ts'
import { foldersOf } from './folders.ts'
import {
  type Backend,
  type BackendOptions,
  DRAFTING,
  HOLDING,
  type Operation,
  SEARCHES,
  SHARING,
} from './operations.ts'
import { waiters } from './queue.ts'

const TICK_MS = 5
/** How long a busy handle keeps the database while another waits. Shorter turns would go mostly on opening it. */
const TURN_MS = 50
const IDLE_MS = 200
const CALLS_PER_BATCH = 512

interface Call {
  name: Operation
  args: unknown[]
  madeAt: number
  resolve(result: unknown): void
  reject(error: unknown): void
}

type Parting = 'handOver' | 'putAway' | 'abandon'
type Handler = (target: unknown, ...args: unknown[]) => unknown

function perform({ name, args }: Call, database: Database, draft: Draft): unknown {
  if (name in DRAFTING) return (DRAFTING[name as keyof typeof DRAFTING] as Handler)(draft, ...args)
  if (name in HOLDING) return (HOLDING[name as keyof typeof HOLDING] as Handler)(database, ...args)
  return (SEARCHES[name as keyof typeof SEARCHES] as Handler)(database.level, ...args)
}

/** Runs calls in the order they were made, holding the database only while there is a use for it. */
export class Engine implements Backend {
  readonly #options: BackendOptions
  #calls: Call[] = []
  #database: Database | undefined
  #running: Promise<void> | undefined
  #ticker: NodeJS.Timeout | undefined
  /** Set when the database should be let go, to the way of doing so. */
  #parting: Parting | undefined
  #acquiredAt = 0
  #usedAt = 0
  #tickedAt = 0

  constructor(options: BackendOptions) {
    this.#options = options
  }

  call(name: Operation, args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#calls.push({ name, args, madeAt: performance.now(), resolve, reject })
      this.#running ??= this.#run()
    })
  }

  async close(): Promise<void> {
    this.#parting ??= 'putAway'
    await (this.#running ??= this.#run())
  }

  async #run(): Promise<void> {
    // Calls that are made together get to share the first batch.
    await Promise.resolve()
    while (this.#calls.length > 0 || this.#parting) {
      if (this.#parting) await this.#release(this.#parting)
      else if (this.#database) await this.#serve(this.#database)
      else await this.#acquire()
    }
    this.#running = undefined
  }

  async #acquire(): Promise<void> {
    const { dataDir, token, busyTimeoutMs } = this.#options
    const startedAt = performance.now()
    const keepWaiting = (): boolean => {
      while (this.#calls[0] && performance.now() - Math.max(startedAt, this.#calls[0].madeAt) >= busyTimeoutMs) {
        const error = busy(dataDir, busyTimeoutMs)
        this.#calls.shift()?.reject(error)
      }
      return this.#calls.length > 0
    }
    try {
      this.#database = await acquire(dataDir, token, keepWaiting)
    } catch (error) {
      for (const call of this.#calls.splice(0)) call.reject(explain(error, dataDir))
    }
    this.#acquiredAt = performance.now()
    if (this.#database) this.#ticker = setInterval(() => this.#tick(), TICK_MS).unref()
  }

  #tick(): void {
    const now = performance.now()
    this.#tickedAt = now
    if (this.#database?.wasUsedUnderLease()) this.#usedAt = now
    const idleMs = this.#running ? 0 : now - this.#usedAt
    if (idleMs >= IDLE_MS) this.#parting ??= 'putAway'
    else if ((idleMs >= TICK_MS || now - this.#acquiredAt >= TURN_MS) && this.#isWanted()) this.#parting ??= 'handOver'
    if (this.#parting) this.#running ??= this.#run()
  }

  #isWanted(): boolean {
    try {
      return waiters(foldersOf(this.#options.dataDir).queue).length > 0
    } catch (error) {
      // The folder has gone or changed. Opening it again mends that, or reports it to a caller.
      // With no descriptor to spare, though, it could not be opened again.
      return !['EMFILE', 'ENFILE'].includes(String((error as NodeJS.ErrnoException).code))
    }
  }

  async #release(how: Parting): Promise<void> {
    clearInterval(this.#ticker)
    // Every write is on disk already, and a fault that lasts is reported by the next open.
    await this.#database?.[how]().catch(() => undefined)
    this.#database = undefined
    this.#parting = undefined
  }

  /** The calls at the head of the line that can share a batch, or else the one call that is there. */
  #nextGroup(): Call[] {
    const end = this.#calls.findIndex(({ name }, index) => index === CALLS_PER_BATCH || !(name in SHARING))
    return this.#calls.splice(0, end === -1 ? this.#calls.length : Math.max(1, end))
  }

  async #serve(database: Database): Promise<void> {
    const group = this.#nextGroup()
    const draft = new Draft(database.level, database.heads)
    const results: unknown[] = []
    try {
      await database.catchUp()
      for (const call of group) {
        try {
          const result = perform(call, database, draft)
          results.push(result instanceof Promise ? await result : result)
        } catch (error) {
          results.push(undefined)
          call.reject(explain(error, this.#options.dataDir))
        }
      }
      await database.commit(draft)
      for (const [index, call] of group.entries()) call.resolve(results[index])
    } catch (error) {
      this.#parting = 'abandon'
      for (const call of group) call.reject(explain(error, this.#options.dataDir))
    }
    this.#usedAt = performance.now()
    // Reads can follow each other without the event loop ever reaching its timers.
    if (this.#usedAt - this.#tickedAt >= TURN_MS) this.#tick()
  }
}
