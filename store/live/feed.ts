import type { Json } from '../../machines/json.ts'
import type { JournalEvent } from '../../machines/records.ts'
import type { Entry } from '../journal.ts'
import type { LogEntry } from '../logs/index.ts'
import type { Store } from '../store.ts'

export type Chunk =
  /** What a command printed or an actor logged, as it happens. */
  | ({ type: 'step.output' } & LogEntry)
  /** What a step passed to `ctx.emit`. */
  | { type: 'step.chunk'; stepIndex: number; name: string; try: number; data: Json }

export type Notice =
  /** This runtime has committed these. */
  | { kind: 'commit'; entry: Entry; events: JournalEvent[] }
  /** Not durable. It follows the event with the sequence number `after`. */
  | { kind: 'chunk'; chunk: Chunk; after: number }
  /** The plan may have changed in another process. */
  | { kind: 'stale' }
  | { kind: 'closed' }

type Follower = (notice: Notice) => void

/** Tells those who follow a plan what happens to it, here or elsewhere. */
export class Feed {
  readonly #store: Store
  readonly #followers = new Map<string, Set<Follower>>()
  #unsubscribe: (() => void) | undefined
  #isClosed = false

  constructor(store: Store) {
    this.#store = store
  }

  follow(planId: string, follower: Follower): () => void {
    if (this.#isClosed) {
      follower({ kind: 'closed' })
      return () => {}
    }
    const followers = this.#followers.get(planId) ?? new Set()
    this.#followers.set(planId, followers.add(follower))
    this.#unsubscribe ??= this.#store.subscribe((change) => {
      if (change.kind === 'plan') this.publish(change.id, { kind: 'stale' })
      if (change.kind === 'unknown') this.#tellAll({ kind: 'stale' })
    })
    return () => {
      if (followers.delete(follower) && followers.size === 0) this.#followers.delete(planId)
    }
  }

  publish(planId: string, notice: Notice): void {
    for (const follower of this.#followers.get(planId) ?? []) follower(notice)
  }

  close(): void {
    this.#isClosed = true
    this.#unsubscribe?.()
    this.#tellAll({ kind: 'closed' })
  }

  #tellAll(notice: Notice): void {
    for (const planId of this.#followers.keys()) this.publish(planId, notice)
  }
}
