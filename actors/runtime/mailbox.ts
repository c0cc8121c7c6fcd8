import { setTimeout as sleep } from 'node:timers/promises'
import { type ErrorCode, PlanchartError } from '../../machines/model/errors.ts'
import { masked } from '../../store/secrets.ts'
import type { Owner, Store, StoredDocument } from '../../store/store.ts'

const COLLECTION = 'request'
const POLL_MS = 100

interface Letter {
  request: unknown
  /** The owner has begun to act on it, so it can no longer be taken back. */
  isTaken?: true
  reply?: { result: unknown } | { code: ErrorCode; message: string }
}

export interface Delivery {
  id: string
  /** Whether the addressee still has the plan. */
  isStillOwner(): Promise<boolean>
  timeoutMs: number
}

/** Carries commands through the store to the process that owns a plan, and its replies back. */
export class Mailbox<Request, Result> {
  readonly #store: Store
  readonly #handle: (request: Request) => Promise<Result>
  readonly #pending = new Set<Promise<unknown>>()
  #unsubscribe: (() => void) | undefined
  #isClosed = false

  constructor(store: Store, handle: (request: Request) => Promise<Result>) {
    this.#store = store
    this.#handle = handle
  }

  /** Must be called before anyone can learn that this process owns a plan. */
  open(): void {
    this.#unsubscribe ??= this.#store.subscribe((change) => {
      const isOurs =
        change.kind === 'document' && change.collection === COLLECTION && change.key.startsWith(this.#prefix)
      if (isOurs || change.kind === 'unknown') this.#track(this.#collect())
    })
  }

  /** Stops listening, until the next `open`. */
  rest(): void {
    this.#unsubscribe?.()
    this.#unsubscribe = undefined
  }

  /** Waits for the replies that are owed. */
  async close(): Promise<void> {
    this.#isClosed = true
    this.rest()
    while (this.#pending.size > 0) await Promise.all(this.#pending)
  }

  /** Gives the owner's result; or `'gone'` if it died or let the plan go first, or `'unheard'` at the deadline. */
  async send(owner: Owner, request: Request, delivery: Delivery): Promise<{ result: Result } | 'gone' | 'unheard'> {
    const key = `${owner.token} ${delivery.id}`
    const deadline = Date.now() + delivery.timeoutMs
    await this.#store.putDocument(COLLECTION, key, { request })
    for (;;) {
      await sleep(POLL_MS)
      const isAlive = await this.#store.isAlive(owner)
      const document = await this.#store.getDocument(COLLECTION, key)
      if (!document) return 'gone'
      const { reply, isTaken } = document.value as Letter
      const isGone = !isAlive || (!isTaken && !(await delivery.isStillOwner()))
      if (!reply && !isGone && (isTaken || Date.now() < deadline)) continue
      if (!(await this.#store.putDocument(COLLECTION, key, undefined, document.version))) continue
      if (!reply) return isGone ? 'gone' : 'unheard'
      if ('result' in reply) return { result: reply.result as Result }
      if (reply.code === 'CLOSED') return 'gone'
      throw new PlanchartError(reply.code, reply.message)
    }
  }

  get #prefix(): string {
    return `${this.#store.self.token} `
  }

  /** If the store fails here, it fails the sender too, and the sender has someone to tell. */
  #track(work: Promise<void>): void {
    const tracked = work.catch(() => {}).finally(() => this.#pending.delete(tracked))
    this.#pending.add(tracked)
  }

  async #collect(): Promise<void> {
    for (const document of await this.#store.listDocuments(COLLECTION, this.#prefix)) {
      if (!(document.value as Letter).isTaken) this.#track(this.#answer(document))
    }
  }

  async #answer({ key, value, version }: StoredDocument): Promise<void> {
    const taken: Letter = { ...(value as Letter), isTaken: true }
    if (!(await this.#store.putDocument(COLLECTION, key, taken, version))) return
    const reply = await this.#handle(taken.request as Request).then(
      (result) => ({ result }),
      (error: Error) => ({
        code: error instanceof PlanchartError ? error.code : 'IO_ERROR',
        message: masked(error.message),
      }),
    )
    // The sender waits for as long as we live, so a store that fails now is tried again.
    const post = (): Promise<boolean> =>
      this.#store.putDocument(COLLECTION, key, { ...taken, reply }).catch(() => false)
    while (!(await post()) && !this.#isClosed) await sleep(POLL_MS)
  }
}
