import { randomUUID } from 'node:crypto'
import { rmSync } from 'node:fs'
import { hostname, tmpdir } from 'node:os'
import { join } from 'node:path'
import { setImmediate as yieldToEventLoop } from 'node:timers/promises'
import { PlanchartError } from '../machines/model/errors.ts'
import type { Append, Change, Owner, Store, StoredDocument, StoredEvent, StoredPlan } from './store.ts'

export interface MemoryStore extends Store {
  /** Another handle on the same plans, as another process or a restart would have. It works after `close` too. */
  connect(): MemoryStore
}

interface Row {
  plan: StoredPlan
  events: StoredEvent[]
  parts: string[]
}

/** What the handles on one store share. */
interface Memory {
  rows: Map<string, Row>
  keys: Map<string, string>
  collections: Map<string, Map<string, StoredDocument>>
  /** The subscribers of each open handle, by its token. */
  handles: Map<string, Set<(change: Change) => void>>
  dataDir: string
}

/** Through JSON, as on a disk. */
function copy<Value>(value: Value): Value {
  return value === undefined ? value : JSON.parse(JSON.stringify(value))
}

function write({ rows, keys }: Memory, { plan, events, parts = [] }: Append): boolean {
  const row = rows.get(plan.id)
  if (plan.revision !== (row?.plan.revision ?? 0) + 1) return false
  const last = row?.plan.sequence ?? 0
  const hasGap = plan.sequence !== last + events.length || events.some(({ sequence }, at) => sequence !== last + at + 1)
  if (hasGap || (row && row.plan.key !== plan.key)) {
    const fault = hasGap ? 'its events have a gap' : 'its key has changed'
    throw new PlanchartError('INVALID_INPUT', `Cannot store plan ${plan.id}: ${fault}. Nothing was written.`)
  }
  if (plan.key !== null && (keys.get(plan.key) ?? plan.id) !== plan.id) return false
  if (plan.key !== null) keys.set(plan.key, plan.id)
  rows.set(plan.id, { plan, events: (row?.events ?? []).concat(events), parts: (row?.parts ?? []).concat(parts) })
  return true
}

function connect(memory: Memory): MemoryStore {
  const { rows, keys, collections, handles } = memory
  const self: Owner = { token: randomUUID(), pid: process.pid, host: hostname(), started: '' }
  const subscribers = new Set<(change: Change) => void>()
  let isClosed = false
  handles.set(self.token, subscribers)

  /** Like a real call, it lets other work go first. */
  async function call<Value>(work: () => Value): Promise<Value> {
    if (isClosed) throw new PlanchartError('CLOSED', 'The store is closed')
    await yieldToEventLoop()
    return copy(work())
  }

  function announce(change: Change): true {
    for (const others of handles.values()) if (others !== subscribers) for (const listener of others) listener(change)
    return true
  }

  return {
    self,
    defaultDataDir: memory.dataDir,
    connect: () => connect(memory),
    isAlive: ({ token }) => call(() => handles.has(token)),

    append(given) {
      const append = copy(given)
      return call(() => write(memory, append) && announce({ kind: 'plan', id: append.plan.id }))
    },
    read: (id) => call(() => rows.get(id)?.plan),
    findKey: (key) => call(() => keys.get(key)),
    events: (id, after, limit) => call(() => rows.get(id)?.events.slice(after, after + limit) ?? []),
    list: ({ terms, before, limit }) =>
      call(() => {
        const plans = Array.from(rows.values(), ({ plan }) => plan)
          .filter((plan) => (!before || plan.id < before) && terms.every((term) => plan.terms.includes(term)))
          .sort((a, b) => (a.id < b.id ? 1 : -1))
        return { plans: plans.slice(0, limit), damaged: [] }
      }),
    findIds: (kind, fragment, limit) =>
      call(() =>
        [...rows]
          .flatMap(([planId, { parts }]) => (kind === 'plan' ? [planId] : parts).map((id) => ({ id, planId })))
          .filter(({ id }) => id.startsWith(fragment) || id.endsWith(fragment))
          .slice(0, limit),
      ),
    remove: (id) =>
      call(() => {
        const key = rows.get(id)?.plan.key
        if (typeof key === 'string') keys.delete(key)
        if (rows.delete(id)) announce({ kind: 'plan', id })
      }),

    getDocument: (collection, key) => call(() => collections.get(collection)?.get(key)),
    listDocuments: (collection, prefix = '') =>
      call(() =>
        [...(collections.get(collection)?.values() ?? [])]
          .filter(({ key }) => key.startsWith(prefix))
          .sort((a, b) => (a.key < b.key ? -1 : 1)),
      ),
    putDocument(collection, key, given, expected) {
      const value = copy(given)
      return call(() => {
        const documents = collections.get(collection) ?? new Map<string, StoredDocument>()
        if (expected !== undefined && expected !== (documents.get(key)?.version ?? null)) return false
        if (value === undefined) documents.delete(key)
        else collections.set(collection, documents.set(key, { key, version: randomUUID(), value }))
        return announce({ kind: 'document', collection, key })
      })
    },

    subscribe(listener) {
      const own = (change: Change): void => listener(change)
      subscribers.add(own)
      return () => void subscribers.delete(own)
    },
    verify: () => call(() => []),
    async close() {
      isClosed = true
      // Immediates run in order, so the calls in flight have ended by then.
      await yieldToEventLoop()
      handles.delete(self.token)
    },
  }
}

const scratchPaths: string[] = []

/** The path of a new folder, which is removed when the process exits. Whoever needs the folder makes it. */
export function scratchPath(): string {
  const path = join(tmpdir(), `planchart-${randomUUID()}`)
  if (scratchPaths.push(path) === 1) {
    process.once('exit', () => scratchPaths.forEach((each) => rmSync(each, { recursive: true, force: true })))
  }
  return path
}

/**
 * A store for tests. A runtime that has it and no `dataDir` keeps its logs and sandboxes in a temporary folder.
 *
 * @example const runtime = await createRuntime({ store: memoryStore(), clock: manualClock() })
 */
export function memoryStore(): MemoryStore {
  return connect({
    rows: new Map(),
    keys: new Map(),
    collections: new Map(),
    handles: new Map(),
    dataDir: scratchPath(),
  })
}
