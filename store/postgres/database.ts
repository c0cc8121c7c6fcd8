import { setTimeout as sleep } from 'node:timers/promises'
import type { ClientConfig, Pool, PoolClient } from 'pg'
import { PlanchartError } from '../../machines/model/errors.ts'
import { withoutPassword } from './address.ts'
import { loadPg } from './peers.ts'
import { migrate } from './schema.ts'

const CONNECTIONS = 4
/** A server that has never answered is more likely mistyped than restarting. */
const FIRST_CONTACT_MS = 3000
const MAX_PAUSE_MS = 500

/** The SQLSTATEs of a lost connection, a shutdown or start, a full house, a standby, and a deadlock. */
const PASSING = /^(08|57P0[1235]|53300|25006|25P03|40)/

export const NEEDS_CONNECTIONS =
  'A command needs three connections, and a worker up to 11: raise the limit of the role, the database or the server.'

export function isOutOfConnections(error: unknown): boolean {
  return (error as { code?: string }).code === '53300'
}

export function connectionTo(url: string): ClientConfig {
  return {
    connectionString: url,
    fallback_application_name: 'planchart',
    keepAlive: true,
    keepAliveInitialDelayMillis: 5000,
    connectionTimeoutMillis: 10_000,
    query_timeout: 30_000,
  }
}

/** An error that the server did not send itself is the network's. */
function mayPass(error: unknown): boolean {
  const { severity, code = '' } = error as { severity?: string; code?: string }
  return severity === undefined || PASSING.test(code)
}

function adviceOn(refusal: unknown): string {
  // Our records are ASCII, so a character that the database cannot hold is in the queue's own SQL.
  if ((refusal as { code?: string }).code === '22P05') return 'Workers need a database whose encoding is UTF8.'
  return 'Check the URL, and the log of the server.'
}

/** A pool of connections that rides out a restart. Every statement that it is given must be safe to send twice. */
export class Database {
  /** The URL without its password. */
  readonly address: string
  readonly #url: string
  readonly #outageMs: number
  readonly #onGivenUp: () => void
  #pool: Promise<Pool> | undefined
  #migrated: Promise<void> | undefined
  #hasAnswered = false

  constructor(url: string, outageMs: number, onGivenUp: () => void) {
    this.address = withoutPassword(url)
    this.#url = url
    this.#outageMs = outageMs
    this.#onGivenUp = onGivenUp
  }

  query<Row>(text: string, values: unknown[] = []): Promise<Row[]> {
    return this.patiently(() => this.queryOnce(text, values))
  }

  async queryOnce<Row>(text: string, values: unknown[]): Promise<Row[]> {
    await (this.#migrated ??= this.#withClient(migrate).catch((error: unknown) => {
      this.#migrated = undefined
      throw error
    }))
    return (await this.#withClient((client) => client.query(text, values))).rows as Row[]
  }

  /** Repeats something until the server is back, or has been away for too long. */
  async patiently<Value>(attempt: (isRepeat: boolean) => Promise<Value>): Promise<Value> {
    let failedAt: number | undefined
    for (let pauseMs = 20; ; pauseMs = Math.min(pauseMs * 2, MAX_PAUSE_MS)) {
      try {
        return await attempt(failedAt !== undefined)
      } catch (error) {
        if (error instanceof PlanchartError) throw error
        if (!mayPass(error)) throw this.#failure('refused', error, adviceOn(error))
        failedAt ??= performance.now()
        if (performance.now() - failedAt >= (this.#hasAnswered ? this.#outageMs : FIRST_CONTACT_MS)) {
          this.#onGivenUp()
          if (isOutOfConnections(error)) throw this.#failure('refused', error, NEEDS_CONNECTIONS)
          throw this.#failure('cannot be reached', error, 'Check the URL, and that the server is running.')
        }
        await sleep(pauseMs)
      }
    }
  }

  async close(): Promise<void> {
    await (await this.#pool?.catch(() => {}))?.end()
  }

  async #withClient<Value>(use: (client: PoolClient) => Promise<Value>): Promise<Value> {
    const client = await (await (this.#pool ??= this.#open())).connect()
    this.#hasAnswered = true
    let isSound = false
    try {
      const value = await use(client)
      isSound = true
      return value
    } finally {
      client.release(!isSound)
    }
  }

  async #open(): Promise<Pool> {
    const pool = new (await loadPg()).Pool({ ...connectionTo(this.#url), max: CONNECTIONS, allowExitOnIdle: true })
    // A connection that breaks also fails whatever is using it, and is dealt with there.
    return pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}))
  }

  #failure(what: string, cause: unknown, advice: string): PlanchartError {
    const { message, code } = cause as NodeJS.ErrnoException
    return new PlanchartError('IO_ERROR', `PostgreSQL at ${this.address} ${what}: ${message || code}. ${advice}`)
  }
}
