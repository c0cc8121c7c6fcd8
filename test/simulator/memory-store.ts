import { randomUUID } from 'node:crypto'
import type { Store, StoredDocument, StoredEvent, StoredPlan } from '../../store/store.ts'

const copy = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value))

/**
 * Gives handles on one store in memory, with as much of the port as a simulated run uses. Faults strike above the
 * port, so this tries the runtime as hard as LevelDB does, for about half of the cost.
 */
export function memoryStore(): () => Store {
  const plans = new Map<string, StoredPlan>()
  const journals = new Map<string, StoredEvent[]>()
  const documents = new Map<string, StoredDocument>()
  const open = new Set<string>()
  const holderOf = (key: string) => [...plans.values()].find((plan) => plan.key === key)?.id
  // Like any real call, it lets other work go first.
  const later = <Value>(call: () => Value) => new Promise(setImmediate).then(call)

  return () => {
    const self = { token: randomUUID(), pid: process.pid, host: 'here', started: '' }
    open.add(self.token)
    return {
      self,
      isAlive: async ({ token }) => open.has(token),
      append(given) {
        const { plan, events } = copy(given)
        return later(() => {
          if (plan.revision !== (plans.get(plan.id)?.revision ?? 0) + 1) return false
          if (plan.key !== null && (holderOf(plan.key) ?? plan.id) !== plan.id) return false
          plans.set(plan.id, plan)
          journals.set(plan.id, [...(journals.get(plan.id) ?? []), ...events])
          return true
        })
      },
      read: (id) => later(() => plans.get(id)),
      findKey: (key) => later(() => holderOf(key)),
      events: (id, after, limit) => later(() => journals.get(id)?.slice(after, after + limit) ?? []),
      list: ({ terms, before, limit }) =>
        later(() => {
          const matches = [...plans.values()]
            .filter((plan) => (!before || plan.id < before) && terms.every((term) => plan.terms.includes(term)))
            .sort((a, b) => (a.id < b.id ? 1 : -1))
          return { plans: matches.slice(0, limit), damaged: [] }
        }),
      findIds: (_kind, id) => later(() => (plans.has(id) ? [{ id, planId: id }] : [])),
      remove: (id) => later(() => void plans.delete(id)),
      getDocument: (collection, key) => later(() => documents.get(`${collection}\0${key}`)),
      listDocuments: (collection, prefix = '') =>
        later(() => {
          const names = [...documents.keys()].filter((name) => name.startsWith(`${collection}\0${prefix}`))
          return names.sort().map((name) => documents.get(name) as StoredDocument)
        }),
      putDocument: (collection, key, value, expected) =>
        later(() => {
          const name = `${collection}\0${key}`
          if (expected !== undefined && expected !== (documents.get(name)?.version ?? null)) return false
          if (value === undefined) documents.delete(name)
          else documents.set(name, { key, version: randomUUID(), value: copy(value) })
          return true
        }),
      // A run has one host at a time, so there is never another handle to hear from.
      subscribe: () => () => {},
      verify: async () => [],
      close: async () => void open.delete(self.token),
    }
  }
}

let latest: { dataDir: string; open: () => Store } | undefined

/** Runs come one after another, so only the latest one's store is kept. */
export function openMemory(dataDir: string) {
  if (latest?.dataDir !== dataDir) latest = { dataDir, open: memoryStore() }
  return latest.open()
}
