import type { ObjectStore } from './object-store.ts'

const FULL_ID = /^[0-9a-f]{40,64}$/
const KEPT = 4

type Reader<Value> = (store: ObjectStore, commit: string) => Promise<Value>

/** A commit never changes, so what has been read of the last few need not be asked of git again. */
export function remembering<Value>(read: Reader<Value>): Reader<Value> {
  const byStore = new WeakMap<ObjectStore, [commit: string, value: Value][]>()
  return async (store, commit) => {
    const known = byStore.get(store)?.find(([id]) => id === commit)
    if (known) return known[1]
    const value = await read(store, commit)
    if (FULL_ID.test(commit)) byStore.set(store, [[commit, value], ...(byStore.get(store) ?? []).slice(0, KEPT - 1)])
    return value
  }
}
