import { resolve } from 'node:path'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { Append, Damage, Store, StoredEvent } from '../store.ts'
import { Handle } from './handle.ts'
import { decodeDocument, decodePlan, encodePlan } from './records.ts'
import type { EncodedAppend } from './redo.ts'
import type { Findings } from './verify.ts'

export interface LevelStoreOptions {
  /**
   * Keeps the database in a worker thread, so that other processes get their turns even while this one's event loop
   * is blocked. Without it the first call is quicker. Default: true.
   */
  thread?: boolean
  /** How long a call waits for other handles before it rejects with `STORE_BUSY`. Default: 10 s. */
  busyTimeoutMs?: number
}

/**
 * A store on LevelDB, which any number of handles and processes on one machine may share.
 *
 * @example
 * const store = levelStore('.plans')
 * const { plans } = await store.list({ terms: [], limit: 20 })
 * await store.close()
 */
export function levelStore(dataDir: string, { thread = true, busyTimeoutMs = 10_000 }: LevelStoreOptions = {}): Store {
  const handle = new Handle(resolve(dataDir), thread, busyTimeoutMs)
  return {
    folder: resolve(dataDir),
    get self() {
      return handle.self
    },
    isAlive: (owner) => handle.use(() => handle.isPresent(owner)),

    append: (append) => handle.use(() => handle.call('append', ...encodeAppend(append))),
    read: (id) =>
      handle.use(async () => {
        const record = await handle.call('loadPlan', id)
        return record === undefined ? undefined : decodePlan(id, record)
      }),
    findKey: (key) => handle.use(() => handle.call('loadKey', key)),
    events: (id, after, limit, maxBytes) =>
      handle.use(async () =>
        (await handle.call('events', id, after, limit, maxBytes)).map((text) => JSON.parse(text) as StoredEvent),
      ),
    list: ({ terms, before, limit }) =>
      handle.use(async () => {
        const { records, damaged } = await handle.call('list', { terms: [...terms], before, limit })
        return { plans: records.map(([id, record]) => decodePlan(id, record)), damaged }
      }),
    findIds: (kind, fragment, limit) => handle.use(() => handle.call('findIds', kind, fragment, limit)),
    remove: (id) => handle.use(() => handle.call('remove', id)),

    getDocument: (collection, key) =>
      handle.use(async () => {
        const record = await handle.call('loadDocument', collection, key)
        return record === undefined ? undefined : decodeDocument(key, record)
      }),
    listDocuments: (collection, prefix = '') =>
      handle.use(async () => {
        const records = await handle.call('listDocuments', collection, prefix)
        return records.map(([key, record]) => decodeDocument(key, record))
      }),
    putDocument: (collection, key, value, expected) =>
      handle.use(() => {
        const json = value === undefined ? undefined : encoding(`${key} in ${collection}`, () => JSON.stringify(value))
        return handle.call('putDocument', collection, key, json, expected)
      }),

    subscribe: (listener) => handle.subscribe(listener),
    verify: () => verify(handle),
    compact: () => handle.use(() => compact(handle)),
    close: () => handle.close(),
  }
}

/** Done at once, so that the caller is free to change its objects while the call is in flight. */
function encodeAppend({ plan, events, parts = [] }: Append): EncodedAppend {
  const subject = `plan ${plan.id}`
  const texts = events.map((event, index) => {
    const expected = plan.sequence - events.length + index + 1
    if (event.sequence !== expected) throw refusal(subject, `event ${event.sequence} stands where ${expected} should`)
    return encoding(subject, () => JSON.stringify(event))
  })
  return [plan.id, encoding(subject, () => encodePlan(plan)), texts, [...parts]]
}

function encoding(subject: string, encode: () => string | undefined): string {
  let text: string | undefined
  try {
    text = encode()
  } catch (error) {
    throw refusal(subject, (error as Error).message)
  }
  if (text === undefined) throw refusal(subject, 'JSON cannot hold it')
  return text
}

function refusal(subject: string, reason: string): PlanchartError {
  return new PlanchartError('INVALID_INPUT', `Cannot store ${subject}: ${reason}. Nothing was written.`)
}

async function compact(handle: Handle): Promise<void> {
  let cursor: string | undefined = '!'
  while (cursor !== undefined) cursor = await handle.call('compactSlice', cursor)
}

async function verify(handle: Handle): Promise<Damage[]> {
  let findings: Findings = { damage: [], cursor: '' }
  try {
    await handle.use(async () => {
      await handle.checkAllTables()
      while (findings.cursor !== undefined) findings = await handle.call('verifyPage', findings.damage, findings.cursor)
    })
    return findings.damage
  } catch (error) {
    if ((error as PlanchartError).code !== 'STORE_DAMAGED') throw error
    return [...findings.damage, { planId: null, message: (error as Error).message }]
  }
}
