const KEPT = 16

/** The last few things that were learnt, of a kind that never changes. */
export class Recent<Value> {
  readonly #values = new Map<string, Value>()

  get(key: string): Value | undefined {
    return this.#values.get(key)
  }

  set(key: string, value: Value): Value {
    this.#values.delete(key)
    this.#values.set(key, value)
    for (const oldest of [...this.#values.keys()].slice(0, -KEPT)) this.#values.delete(oldest)
    return value
  }
}

/** An object never changes, so what has been read of these ids need not be asked of git again. */
export function remembering<Store extends object, Ids extends string[], Value>(
  read: (store: Store, ...ids: Ids) => Promise<Value>,
): (store: Store, ...ids: Ids) => Promise<Value> {
  const byStore = new WeakMap<Store, Recent<Value>>()
  return async (store, ...ids) => {
    if (!ids.every((id) => /^[0-9a-f]{40,64}$/.test(id))) return read(store, ...ids)
    const recent = byStore.get(store) ?? new Recent<Value>()
    byStore.set(store, recent)
    return recent.get(ids.join()) ?? recent.set(ids.join(), await read(store, ...ids))
  }
}
