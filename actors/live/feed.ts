import type { Json } from '../../machines/model/json.ts'
import type { JournalEvent } from '../../machines/model/records.ts'
import type { Entry } from '../../store/journal.ts'
import type { LogEntry } from '../../store/logs/index.ts'
import type { Store } from '../../store/store.ts'
import { type Idler, whenIdle } from './idle.ts'

export type Chunk =
  /** What a command printed or an actor logged, as it happens. */
  | ({ type: 'step.output' } & LogEntry)
  /** What a step passed to `ctx.emit`. */
  | { type: 'step.chunk'; stepIndex: number; name: string; try: number; data: Json }
  /** A setup, a strategist, a check or an undo has begun. Only a watch that asks for `tries` is told. */
  | { type: 'try.started'; label: string }

export type Notice =
  /** This runtime has committed these. */
  | { kind: 'commit'; entry: Entry; events: JournalEvent[] }
  /** Not durable. It follows the event with the sequence number `after`. */
  | { kind: 'chunk'; chunk: Chunk; after: number }
  /** The plan may have changed in another process. */
  | { kind: 'stale' }
  | { kind: 'closed' }

type Follower = (notice: Notice) => void
/** The id is null for a notice that concerns every plan. */
type Overseer = (planId: string | null, notice: Notice) => void

/** Tells those who follow a plan what happens to it, here or elsewhere. */
export class Feed {
  readonly #store: Store
  readonly #followers = new Map<string, Set<Follower>>()
  readonly #overseers = new Set<Overseer>()
  readonly #rest: Idler
  #unsubscribe: (() => void) | undefined
  #isClosed = false

  constructor(store: Store) {
    this.#store = store
    this.#rest = whenIdle(store, () => {
      if (this.#followers.size + this.#overseers.size > 0) return
      this.#unsubscribe?.()
      this.#unsubscribe = undefined
    })
  }

  follow(planId: string, follower: Follower): () => void {
    if (this.#isClosed) {
      follower({ kind: 'closed' })
      return () => {}
    }
    const followers = this.#followers.get(planId) ?? new Set()
    this.#followers.set(planId, followers.add(follower))
    this.#listen()
    return () => {
      if (followers.delete(follower) && followers.size === 0) this.#followers.delete(planId)
      this.#rest.later()
    }
  }

  followAll(overseer: Overseer): () => void {
    if (this.#isClosed) overseer(null, { kind: 'closed' })
    else this.#listen()
    this.#overseers.add(overseer)
    return () => {
      this.#overseers.delete(overseer)
      this.#rest.later()
    }
  }

  publish(planId: string, notice: Notice): void {
    for (const follower of this.#followers.get(planId) ?? []) follower(notice)
    for (const overseer of this.#overseers) overseer(planId, notice)
  }

  /** Has everyone look again. */
  refresh(): void {
    this.#tellAll({ kind: 'stale' })
  }

  close(): void {
    this.#isClosed = true
    this.#rest.cancel()
    this.#unsubscribe?.()
    this.#tellAll({ kind: 'closed' })
  }

  #listen(): void {
    this.#unsubscribe ??= this.#store.subscribe((change) => {
      if (change.kind === 'plan') this.publish(change.id, { kind: 'stale' })
      if (change.kind === 'unknown') this.refresh()
    })
  }

  #tellAll(notice: Notice): void {
    for (const overseer of this.#overseers) overseer(null, notice)
    for (const planId of this.#followers.keys()) this.publish(planId, notice)
  }
}
