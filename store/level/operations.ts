import { events, findIds, list, listDocuments } from './reads.ts'
import { loadDocument, loadKey, loadPlan } from './records.ts'
import { verifyPage } from './verify.ts'
import { append, putDocument, remove } from './writes.ts'

/** These take the database. */
export const READS = { loadPlan, loadKey, loadDocument, events, list, findIds, listDocuments, verifyPage }

/** These take a draft. */
export const WRITES = { append, putDocument, remove }

type Operations = typeof READS & typeof WRITES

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
