import { compactSlice } from './compact.ts'
import type { Database } from './database.ts'
import type { Lease } from './lease.ts'
import { events, findIds, list, listDocuments } from './reads.ts'
import { loadDocument, loadKey, loadPlan } from './records.ts'
import { verifyPage } from './verify.ts'
import { append, putDocument, remove } from './writes.ts'

/** These work on the database itself, one at a time. */
export const SEARCHES = { events, list, findIds, listDocuments, verifyPage, compactSlice }

/** These take a draft, and look only at single keys, so any number of them can share a batch. */
export const SHARING = { loadPlan, loadKey, loadDocument, append, putDocument }

/** These take a draft. */
export const DRAFTING = { ...SHARING, remove }

/** These take the open database. */
export const HOLDING = { lease: (database: Database, id: string): Lease | undefined => database.lease(id) }

type Operations = typeof SEARCHES & typeof DRAFTING & typeof HOLDING

export type Operation = keyof Operations
export type Arguments<Name extends Operation> = Operations[Name] extends (first: never, ...rest: infer Rest) => unknown
  ? Rest
  : never
export type Result<Name extends Operation> = Awaited<ReturnType<Operations[Name]>>

/** Whatever runs operations for a handle: an engine, or the thread that has one. */
export interface Backend {
  call(name: Operation, args: unknown[]): Promise<unknown>
  /** Call it once nothing is in flight. */
  close(): Promise<void>
}

export interface BackendOptions {
  dataDir: string
  token: string
  busyTimeoutMs: number
}
