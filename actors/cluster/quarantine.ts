/** Lets tasks run side by side, other than suspects: each waits for those before it, and holds up those after it. */
export class Quarantine {
  readonly #running = new Set<Promise<unknown>>()
  #lastSuspect: Promise<unknown> = Promise.resolve()

  run(isSuspect: boolean, task: () => Promise<void>): Promise<void> {
    const result = Promise.all(isSuspect ? this.#running : [this.#lastSuspect]).then(task)
    const forget = (): boolean => this.#running.delete(done)
    const done: Promise<unknown> = result.then(forget, forget)
    this.#running.add(done)
    if (isSuspect) this.#lastSuspect = done
    return result
  }
}
