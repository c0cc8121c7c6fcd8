import { EXIT } from './exit.ts'
import { type Io, SIGNALS, type Signal } from './io.ts'

/** Turns the first signal into an orderly stop, and a second Ctrl-C into an immediate one. */
export class Interruption {
  /** Set once a signal has come. */
  exitCode: number | undefined
  /** Takes the second signal, for a command that has a quicker way to stop than its first. */
  onRepeat: (() => void) | undefined
  readonly #io: Io
  readonly #controller = new AbortController()
  readonly #listeners = SIGNALS.map((name) => [name, () => this.#take(name)] as const)
  readonly #beforeExit: () => void
  #borrower: AbortController | undefined

  constructor(io: Io, beforeExit: () => void) {
    this.#io = io
    this.#beforeExit = beforeExit
    for (const [name, listener] of this.#listeners) io.on(name, listener)
  }

  /** Its reason is the name of the signal. */
  get signal(): AbortSignal {
    return this.#controller.signal
  }

  /**
   * While another program has the terminal, Ctrl-C is its own. Any other signal is for `use` to pass on,
   * and takes effect here only once that has ended.
   */
  async lend<Value>(use: (stop: AbortSignal) => Promise<Value>): Promise<Value> {
    this.signal.throwIfAborted()
    const borrower = (this.#borrower = new AbortController())
    try {
      return await use(borrower.signal)
    } finally {
      this.#borrower = undefined
      if (borrower.signal.aborted) this.#take(borrower.signal.reason)
    }
  }

  release(): void {
    for (const [name, listener] of this.#listeners) this.#io.off(name, listener)
  }

  #take(name: Signal): void {
    if (this.#borrower) return name === 'SIGINT' ? undefined : this.#borrower.abort(name)
    const { onRepeat } = this
    this.onRepeat = undefined
    if (onRepeat) return onRepeat()
    if (name === 'SIGINT' && this.signal.aborted) {
      this.#beforeExit()
      this.#io.exit(EXIT.interrupted)
    }
    this.exitCode ??= name === 'SIGINT' ? EXIT.interrupted : EXIT.stoppedShort
    this.#controller.abort(name)
  }
}
