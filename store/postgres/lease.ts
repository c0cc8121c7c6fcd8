import { randomUUID } from 'node:crypto'
import { hostname } from 'node:os'
import { Worker } from 'node:worker_threads'
import { processStart } from '../processes.ts'
import { ownFile } from '../own-files.ts'
import type { Owner } from '../store.ts'
import { type Database, isOutOfConnections, NEEDS_CONNECTIONS } from './database.ts'
import type { Heartbeat } from './heartbeat.ts'

const TAKE = `
  WITH cleared AS (DELETE FROM planchart.leases WHERE token <> $1 AND renewed < now() - length - interval '1 day')
  INSERT INTO planchart.leases VALUES ($1, $2 * interval '1 millisecond', now()) ON CONFLICT DO NOTHING`

const RENEW = 'UPDATE planchart.live_leases SET renewed = clock_timestamp() WHERE token = $1'

export async function isLive(database: Database, token: string): Promise<boolean> {
  return (await database.query('SELECT FROM planchart.live_leases WHERE token = $1', [token])).length > 0
}

/** One identity of a handle, which is alive for as long as it is renewed. Its token is what fences its writes. */
export class Lease {
  readonly owner: Owner
  /** What has kept its thread from renewing it, if the user can mend that. */
  hindrance: string | undefined
  readonly #database: Database
  readonly #heartbeat: Heartbeat
  readonly #onLapse: () => void
  #taken: Promise<void> | undefined
  #thread: Worker | undefined
  #isOver = false

  constructor(database: Database, heartbeat: Omit<Heartbeat, 'token' | 'renewal'>, onLapse: () => void) {
    const { pid } = process
    this.owner = { token: randomUUID(), pid, host: hostname(), started: processStart(pid) ?? '' }
    this.#database = database
    this.#heartbeat = { ...heartbeat, token: this.owner.token, renewal: RENEW }
    this.#onLapse = onLapse
  }

  /** Called before its owner is named anywhere, so a handle that only reads never takes it. */
  take(): Promise<void> {
    return (this.#taken ??= this.#take().catch((error: unknown) => {
      this.#taken = undefined
      throw error
    }))
  }

  /**
   * A process that froze while a write was on its way wakes up to news that is old, and would start a step on it.
   * So after an answer that was slow to come, it asks until it has a fresh one.
   */
  async confirm(askedAt: number): Promise<void> {
    for (let since = askedAt; performance.now() - since > this.#heartbeat.leaseMs / 2; ) {
      since = performance.now()
      if (!(await isLive(this.#database, this.owner.token))) return this.#onLapse()
    }
  }

  /** If the server cannot be told, the lease runs out by itself. */
  async end(): Promise<void> {
    this.#isOver = true
    await this.#thread?.terminate()
    if (!this.#thread) return
    await this.#database.queryOnce('DELETE FROM planchart.leases WHERE token = $1', [this.owner.token]).catch(() => {})
  }

  async #take(): Promise<void> {
    await this.#database.query(TAKE, [this.owner.token, this.#heartbeat.leaseMs])
    if (this.#isOver) return
    // In a thread, so that an actor that blocks the event loop does not cost its host every plan.
    this.#thread = new Worker(ownFile('#lease-heartbeat'), { workerData: this.#heartbeat, execArgv: [] })
    this.#thread.on('error', () => {}).on('exit', () => this.#isOver || this.#onLapse())
    this.#thread.on('message', (failure: Error) => this.#standIn(failure))
    this.#thread.unref()
  }

  /** The thread was refused a connection, so one of the pool's renews the lease, as long as the event loop is free. */
  #standIn(failure: Error): void {
    if (!isOutOfConnections(failure) || this.#isOver) return
    this.hindrance = `this process could not renew its lease (${failure.message}). ${NEEDS_CONNECTIONS}`
    this.#database.query(RENEW, [this.owner.token]).catch(() => {})
  }
}
