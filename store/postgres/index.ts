import { PlanchartError } from '../../machines/model/errors.ts'
import type { Append, Owner, Store } from '../store.ts'
import { subfolderOf } from './address.ts'
import { connectionTo, Database } from './database.ts'
import * as documents from './documents.ts'
import { isLive, Lease } from './lease.ts'
import { Notices } from './notices.ts'
import * as plans from './plans.ts'
import { PostgresQueue } from './queue.ts'
import { documentName, encode } from './rows.ts'
import { verify } from './verify.ts'

export interface PostgresStoreOptions {
  /** How long this process may be silent before others take its plans over. Default: 6 s. */
  leaseMs?: number
  /** How long a call waits for a server that has gone away before it rejects with `IO_ERROR`. Default: 60 s. */
  outageMs?: number
}

/**
 * A store on PostgreSQL, which any number of machines may share. It connects, and makes its tables, when first used.
 *
 * @example const runtime = await createRuntime({ store: postgresStore('postgres://planchart@db.internal/plans') })
 */
export function postgresStore(url: string, { leaseMs = 6000, outageMs = 60_000 }: PostgresStoreOptions = {}): Store {
  for (const [name, value] of Object.entries({ leaseMs, outageMs })) {
    if (!Number.isInteger(value) || value <= 0) {
      throw new PlanchartError('INVALID_INPUT', `options.${name} must be a whole number above zero`)
    }
  }
  const connection = connectionTo(url)
  // After giving up on the server, a handle cannot say which plans still name it. With a new name, none does.
  const database = new Database(url, outageMs, () => replace(lease))
  const notices = new Notices(connection)
  const queue = new PostgresQueue(database, connection, leaseMs)
  const inFlight = new Set<Promise<unknown>>()
  const lapsed = new Map<string, string | undefined>()
  let lease = newLease()
  let closing: Promise<void> | undefined

  function newLease(): Lease {
    const made: Lease = new Lease(database, { connection, leaseMs }, () => replace(made))
    return made
  }

  function replace(old: Lease): void {
    if (old !== lease || closing) return
    lapsed.set(old.owner.token, old.hindrance)
    lease = newLease()
    void track(old.end())
    notices.tell({ kind: 'unknown' })
  }

  function track<Value>(call: Promise<Value>): Promise<Value> {
    const forget = (): boolean => inFlight.delete(done)
    const done: Promise<unknown> = call.then(forget, forget)
    inFlight.add(done)
    return call
  }

  function assertOpen(): void {
    if (closing) throw new PlanchartError('CLOSED', 'The store has been closed. Open a new one to go on.')
  }

  async function use<Value>(call: () => Promise<Value>): Promise<Value> {
    assertOpen()
    return track(Promise.resolve(notices.started()).then(call))
  }

  async function isAlive({ token }: Owner): Promise<boolean> {
    if (token === lease.owner.token) return true
    return isLive(database, token)
  }

  async function append(request: Append): Promise<boolean> {
    const [writer, named] = [lease, request.plan.owner?.token ?? '']
    const write = plans.prepareAppend(request, writer.owner.token, notices.of({ kind: 'plan', id: request.plan.id }))
    return use(async () => {
      if (lapsed.has(named)) return false
      if (named === writer.owner.token) await writer.take()
      const sentAt = performance.now()
      const verdict = await write(database)
      if (verdict === 'written' && named === writer.owner.token) await writer.confirm(sentAt)
      if (verdict === 'lapsed') replace(writer)
      return verdict === 'written'
    })
  }

  async function close(): Promise<void> {
    await Promise.all(inFlight)
    await Promise.all([lease.end(), notices.close(), queue.close()])
    await database.close()
  }

  return {
    isShared: true,
    address: url === process.env.PLANCHART_STORE ? undefined : database.address,
    subfolder: subfolderOf(database.address),
    queue,
    get self() {
      return lease.owner
    },
    causeOfLapse: ({ token }) => lapsed.get(token),
    isAlive: (owner) => use(() => isAlive(owner)),

    append,
    read: (id) => use(() => plans.read(database, id)),
    findKey: (key) => use(() => plans.findKey(database, key)),
    events: (id, after, limit, maxBytes) => use(() => plans.events(database, id, after, limit, maxBytes)),
    list: (query) => use(() => plans.list(database, query)),
    findIds: (kind, fragment, limit) => use(() => plans.findIds(database, kind, fragment, limit)),
    remove: (id) => use(() => plans.remove(database, id, notices.of({ kind: 'plan', id }))),

    getDocument: (collection, key) => use(() => documents.get(database, collection, key)),
    listDocuments: (collection, prefix = '') => use(() => documents.list(database, collection, prefix)),
    async putDocument(collection, key, value, expected) {
      const text = value === undefined ? undefined : encode(documentName(collection, key), value)
      const notice = notices.of({ kind: 'document', collection, key })
      return use(() => documents.put(database, { collection, key, text, expected, notice }))
    },

    subscribe(listener) {
      assertOpen()
      return notices.subscribe(listener)
    },
    verify: () => use(() => verify(database)),
    compact: () => use(() => plans.vacuum(database)),
    close: () => (closing ??= close()),
  }
}
