/** Lets a fixed number of jobs run at once. The rest wait, in the order in which they came. */
export class Slots {
  readonly #waiting: (() => void)[] = []
  readonly #size: number
  #taken = 0

  constructor(size: number) {
    this.#size = size
  }

  get isIdle(): boolean {
    return this.#taken === 0
  }

  async run<Value>(job: () => Promise<Value>): Promise<Value> {
    if (this.#taken < this.#size) this.#taken++
    else await new Promise<void>((resolve) => this.#waiting.push(resolve))
    try {
      return await job()
    } finally {
      const next = this.#waiting.shift()
      if (next) next()
      else this.#taken--
    }
  }
}
