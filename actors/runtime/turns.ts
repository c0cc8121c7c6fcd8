/** Runs tasks with the same key one after another, in the order that they came. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>()

  take<Value>(key: string, task: () => Promise<Value>): Promise<Value> {
    const result = (this.#last.get(key) ?? Promise.resolve()).then(task)
    const forget = (): unknown => this.#last.get(key) === done && this.#last.delete(key)
    const done: Promise<unknown> = result.then(forget, forget)
    this.#last.set(key, done)
    return result
  }

  /** Those with a task that is running or waiting. */
  keys(): Iterable<string> {
    return this.#last.keys()
  }
}
