import type { Queue as BullQueue, PostgresConnectionOptions, PostgresQueueBackend } from 'bullmq'
import type { ClientConfig } from 'pg'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { Consumer, Queue, Ticket } from '../queue.ts'
import type { Database } from './database.ts'
import { loadBullMq } from './peers.ts'

const NAME = 'plans'
/** With fewer, the queue takes them all, and the journal waits for one in vain. */
const WORKER_CONNECTIONS = 5
const CONNECTION_LIMIT = `
  SELECT least(nullif(rolconnlimit, -1), nullif(datconnlimit, -1)) AS allowed FROM pg_roles, pg_database
  WHERE rolname = session_user AND NOT rolsuper AND datname = current_database()`

type Jobs = BullQueue<Ticket, void, string, Ticket, void, string, PostgresQueueBackend, PostgresConnectionOptions>

/** The workers' queue: BullMQ, in a schema beside the journal's. */
export class PostgresQueue implements Queue {
  readonly #database: Database
  readonly #connection: PostgresConnectionOptions
  readonly #leaseMs: number
  #jobs: Promise<Jobs> | undefined

  constructor(database: Database, connection: ClientConfig, leaseMs: number) {
    this.#database = database
    // BullMQ migrates in a transaction, whose lock a frozen process must not keep.
    const limits = { max: 2, allowExitOnIdle: true, idle_in_transaction_session_timeout: 10_000 }
    this.#connection = {
      ...connection,
      ...limits,
      schema: 'planchart_queue',
      migrate: true,
    } as PostgresConnectionOptions
    this.#leaseMs = leaseMs
  }

  async open(): Promise<void> {
    await this.#open()
  }

  async add(tickets: Ticket[]): Promise<void> {
    const jobs = tickets.map((data) => ({
      name: 'run',
      data,
      opts: {
        jobId: `${data.planId}-${data.revision}`,
        priority: data.priority,
        removeOnComplete: true,
        removeOnFail: true,
      },
    }))
    await (await this.#open()).addBulk(jobs)
  }

  async consume({ concurrency, take, onError }: Consumer): Promise<() => Promise<void>> {
    await this.#checkConnections()
    const { Worker, createPostgresBackend } = await loadBullMq()
    const options = {
      connection: this.#connection,
      concurrency,
      autorun: false,
      // The journal decides who runs a plan, so these matter only for a job whose worker died before it had the plan.
      lockDuration: Math.ceil(this.#leaseMs / 2),
      stalledInterval: Math.ceil(this.#leaseMs / 6),
      runRetryDelay: 500,
    }
    const worker = await this.#ready(
      () =>
        new Worker<Ticket, void, string, PostgresQueueBackend, number, PostgresConnectionOptions>(
          NAME,
          ({ data }) => take(data),
          options,
          createPostgresBackend,
        ),
    )
    worker.on('failed', (_job, error) => onError(error))
    worker.run().catch(onError)
    return () => worker.close()
  }

  async close(): Promise<void> {
    await (await this.#jobs?.catch(() => {}))?.close()
  }

  async #checkConnections(): Promise<void> {
    const [row] = await this.#database.query<{ allowed: number | null }>(CONNECTION_LIMIT)
    if ((row?.allowed ?? Infinity) >= WORKER_CONNECTIONS) return
    const fault = `PostgreSQL at ${this.#database.address} allows this role ${row?.allowed} connections`
    const need = `a worker needs at least ${WORKER_CONNECTIONS}, and takes up to 11`
    throw new PlanchartError('IO_ERROR', `${fault}; ${need}. Raise the CONNECTION LIMIT of the role or the database.`)
  }

  #open(): Promise<Jobs> {
    return (this.#jobs ??= loadBullMq()
      .then(({ Queue, createPostgresBackend }) =>
        this.#ready((): Jobs => new Queue(NAME, { connection: this.#connection }, createPostgresBackend)),
      )
      .catch((error: unknown) => {
        this.#jobs = undefined
        throw error
      }))
  }

  /** A client of BullMQ that fails to start stays failed, so each try is with a new one. */
  #ready<Client extends Pick<Jobs, 'waitUntilReady' | 'close'> & NodeJS.EventEmitter>(
    create: () => Client,
  ): Promise<Client> {
    return this.#database.patiently(async () => {
      // It mends a lost connection by itself, and the sweep reports a server that stays away.
      const client = create().on('error', () => {})
      await client.waitUntilReady().catch(async (error: unknown) => {
        await client.close().catch(() => {})
        throw error
      })
      return client
    })
  }
}
