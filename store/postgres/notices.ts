import { randomUUID } from 'node:crypto'
import type { Client, ClientConfig } from 'pg'
import type { Change } from '../store.ts'
import { loadPg } from './peers.ts'
import { inAscii } from './rows.ts'
import { CHANNEL } from './schema.ts'

const RECONNECT_MS = 250
/** PostgreSQL refuses a notice of 8,000 bytes. */
const MAX_BYTES = 7999
const UNKNOWN: Change = { kind: 'unknown' }

type Listener = (change: Change) => void

/** What other handles write, heard over one connection that is made again whenever it is lost. */
export class Notices {
  readonly #sender = randomUUID()
  readonly #connection: ClientConfig
  readonly #listeners = new Set<Listener>()
  #client: Client | undefined
  #started: Promise<void> | undefined
  #timer: NodeJS.Timeout | undefined
  /** Whether a subscriber may be relying on notices that were sent while nothing listened. */
  #hasGap = true
  #isClosed = false

  constructor(connection: ClientConfig) {
    this.#connection = connection
  }

  /** The payload that tells other handles of a change. */
  of(change: Change): string {
    const payload = inAscii(JSON.stringify([this.#sender, change]))
    return Buffer.byteLength(payload) > MAX_BYTES ? this.of(UNKNOWN) : payload
  }

  subscribe(listener: Listener): () => void {
    const own: Listener = (change) => listener(change)
    this.#listeners.add(own)
    this.#started ??= this.#listen(true)
    return () => void this.#listeners.delete(own)
  }

  /** Calls wait for this, so whoever subscribes and then reads misses nothing in between. */
  started(): Promise<void> | undefined {
    if (this.#started) this.#hasGap = false
    return this.#started
  }

  tell(change: Change): void {
    for (const listener of this.#listeners) listener(change)
  }

  async close(): Promise<void> {
    this.#isClosed = true
    this.#listeners.clear()
    clearTimeout(this.#timer)
    await this.#started
    await this.#keepAlive(true)?.end()
  }

  async #listen(isFirst: boolean): Promise<void> {
    // If the driver is missing, the next call says so.
    const pg = await loadPg().catch(() => undefined)
    if (!pg || this.#isClosed) return
    const client = new pg.Client(this.#connection)
    const lose = (): void => {
      if (this.#client !== client || this.#isClosed) return
      this.#client = undefined
      void client.end()
      this.#timer = setTimeout(() => void this.#listen(false), RECONNECT_MS).unref()
    }
    this.#client = client.on('error', lose).on('notification', ({ payload = '' }) => this.#hear(payload))
    try {
      await client.connect()
      await client.query(`LISTEN ${CHANNEL}`)
    } catch {
      return lose()
    }
    this.#keepAlive(false)
    if (!isFirst || this.#hasGap) this.tell(UNKNOWN)
  }

  /** The driver has had `ref` and `unref` since 8.7, and its types have not. */
  #keepAlive(isKept: boolean): Client | undefined {
    ;(this.#client as (Client & Record<'ref' | 'unref', () => void>) | undefined)?.[isKept ? 'ref' : 'unref']()
    return this.#client
  }

  #hear(payload: string): void {
    const [sender, change] = parse(payload)
    if (sender !== this.#sender) this.tell(change)
  }
}

/** Anyone with access to the database can send anything on a channel. */
function parse(payload: string): [sender: string, change: Change] {
  try {
    const [sender, change] = JSON.parse(payload) as [string, Change]
    return [sender, change.kind ? change : UNKNOWN]
  } catch {
    return ['', UNKNOWN]
  }
}
