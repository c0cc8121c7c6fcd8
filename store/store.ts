import type { Queue } from './queue.ts'

/** One open handle on a store, as other processes see it. */
export interface Owner {
  /** Unique to the handle. */
  token: string
  pid: number
  host: string
  /** Tells the process from a later one with the same pid. */
  started: string
}

/** A plan's small current record. The store does not look inside `body`. */
export interface StoredPlan<Body = unknown> {
  id: string
  /** 1 at creation and one higher with every append, so it also fences off a stale owner. */
  revision: number
  /** The sequence number of the plan's last event; 0 while it has none. */
  sequence: number
  owner: Owner | null
  /** What `list` can find this plan by. Any text. */
  terms: string[]
  /** No two plans have the same key. It never changes. */
  key: string | null
  body: Body
}

/** Events are numbered from 1, without gaps. The store does not look at their other fields. */
export interface StoredEvent {
  sequence: number
}

export interface Append {
  /** Replaces the stored record, whose revision must be one lower (none stored, for revision 1). */
  plan: StoredPlan
  /** They follow the stored record's `sequence` and end at `plan.sequence`. May be empty. */
  events: StoredEvent[]
  /** Ids of things inside the plan, which `findIds('part', …)` can then trace back to it. */
  parts?: string[]
}

export interface ListQuery {
  /** Only plans that have all of these terms. */
  terms: string[]
  /** Only plans whose id sorts before this one, for paging. */
  before?: string
  limit: number
}

export interface Listing {
  /** Highest id first. */
  plans: StoredPlan[]
  /** Plans that matched and could not be read. They count towards the limit. */
  damaged: Damage[]
}

export interface Damage {
  /** Null when the damage cannot be pinned on one plan. */
  planId: string | null
  /** What is wrong, and what is left. */
  message: string
}

export interface StoredDocument {
  key: string
  /** Changes with every write, and is not used again for this key after a delete. */
  version: string
  value: unknown
}

/** What changed. `unknown` means that notices were missed, so anything may have. */
export type Change =
  { kind: 'plan'; id: string } | { kind: 'document'; collection: string; key: string } | { kind: 'unknown' }

/**
 * Everything that Planchart keeps, other than files. A write is atomic, and is on disk when its promise resolves.
 * Failures reject with a `PlanchartError`. `planchart/testing` has the suite that an implementation must pass.
 */
export interface Store {
  /** Who this handle is, for `StoredPlan.owner`. A handle that others have taken for dead goes on as someone new. */
  readonly self: Owner
  /** True if other machines use this store, each with a data folder of its own. */
  readonly isShared?: boolean
  /** @internal What suggested commands must give as `--store`, if anything. It holds no password. */
  readonly address?: string
  /** @internal The part of the data folder that is this store's, so that `gc` never takes another store's files. */
  readonly subfolder?: string
  /** @internal The data folder that the store itself lies in, if it is the embedded one. */
  readonly folder?: string
  /** @internal The data folder of a runtime that names none, if not the user's. */
  readonly defaultDataDir?: string
  /** @internal Why this handle could not stay alive as that owner, if it knows. */
  causeOfLapse?(owner: Owner): string | undefined
  /** @internal Only a store that workers can serve has one. */
  readonly queue?: Queue
  /** False once that handle has closed or its process has died. */
  isAlive(owner: Owner): Promise<boolean>

  /**
   * Resolves false, having written nothing, if the revision is not the next one, another plan has the key,
   * or this handle owns the plan and is no longer alive.
   */
  append(append: Append): Promise<boolean>
  read(id: string): Promise<StoredPlan | undefined>
  /** The id of the plan with this key. */
  findKey(key: string): Promise<string | undefined>
  /**
   * Up to `limit` events that follow sequence `after`, in order. Fewer only when there are no more, or when those that
   * it gives hold `maxBytes` already. A store may ignore `maxBytes`, and then its readers need more memory.
   */
  events(id: string, after: number, limit: number, maxBytes?: number): Promise<StoredEvent[]>
  list(query: ListQuery): Promise<Listing>
  /** Up to `limit` ids that start or end with the fragment. */
  findIds(kind: 'plan' | 'part', fragment: string, limit: number): Promise<{ id: string; planId: string }[]>
  /** Removes the plan with its events, terms, key and parts, even if it is damaged. */
  remove(id: string): Promise<void>

  getDocument(collection: string, key: string): Promise<StoredDocument | undefined>
  /** In key order. */
  listDocuments(collection: string, prefix?: string): Promise<StoredDocument[]>
  /**
   * Writes a document, or deletes it if `value` is undefined. With `expected`, it does so only if that is the
   * stored version (null: only if there is none), and resolves false otherwise.
   */
  putDocument(collection: string, key: string, value: unknown, expected?: string | null): Promise<boolean>

  /**
   * Reports what other handles write from now on, within about 200 ms. Returns the function that ends it.
   * A subscription does not keep the process alive.
   */
  subscribe(listener: (change: Change) => void): () => void
  /** Reads everything, and reports what is damaged or missing. */
  verify(): Promise<Damage[]>
  /** Gives back the disk space of what has been removed. `gc` calls it last. */
  compact?(): Promise<void>
  /** Waits for calls in flight. Later calls reject with `CLOSED`. */
  close(): Promise<void>
}
