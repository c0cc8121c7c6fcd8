/** Lets tasks run side by side, other than suspects: each waits for those before it, and holds up those after it. */
export class Quarantine {
  readonly #running = new Set<Promise<unknown>>()
  #lastSuspect: Promise<unknown> = Promise.resolve()

  /** A suspect that calls `clear` holds up no one from then on. */
  run(isSuspect: boolean, task: (clear: () => void) => Promise<void>): Promise<void> {
    let clear = (): void => {}
    const cleared = new Promise<void>((resolve) => {
      clear = resolve
    })
    const result = Promise.all(isSuspect ? this.#running : [this.#lastSuspect]).then(() => task(clear))
    const forget = (): boolean => this.#running.delete(done)
    const done: Promise<unknown> = result.then(forget, forget)
    this.#running.add(done)
    if (isSuspect) this.#lastSuspect = Promise.race([done, cleared])
    return result
  }
}
