import { type Call, latestOf } from '../../../machines/model/calls.ts'
import type { Trail } from '../../../machines/model/trail.ts'
import { sleep, systemClock } from '../../clock.ts'
import { unlessAborted } from '../activity.ts'
import type { Try } from '../try.ts'

/** Hands a try its recorded calls in the order in which they were recorded, and puts its files back on the way. */
export class Replay {
  readonly #attempt: Try
  readonly #calls: Map<string, Call>
  readonly #order: string[]
  readonly #places: Map<string, number>
  /** Those before this place have been given. */
  #cursor = 0
  /** The place of the last call with files, until the sandbox has been put back. */
  #lastWithFiles: number
  #restored: Promise<void> | undefined
  #hasLeftOrder = false
  readonly #waiting = new Set<() => void>()

  constructor(attempt: Try, recorded: Trail<Call>) {
    this.#attempt = attempt
    this.#calls = latestOf(recorded)
    this.#order = [...this.#calls.keys()]
    this.#places = new Map(this.#order.map((id, place) => [id, place]))
    this.#lastWithFiles = [...this.#calls.values()].findLastIndex(({ hasFiles }) => hasFiles)
  }

  get size(): number {
    return this.#order.length
  }

  /** Whether a call with files has yet to be given, so that what the step writes now has been written before. */
  get isRewriting(): boolean {
    return this.#lastWithFiles >= 0 && !this.#restored
  }

  get calls(): Iterable<Call> {
    return this.#calls.values()
  }

  find(callId: string): Call | undefined {
    return this.#calls.get(callId)
  }

  /** A strategist goes on from a call that differs, and makes the later ones anew. */
  forgetAfter(callId: string): void {
    for (const id of this.#order.slice(this.#places.get(callId))) this.#calls.delete(id)
    this.#hasLeftOrder = true
  }

  /** Runs `give` in the call's turn. The next call's turn comes once the step has been able to act on this one. */
  async inOrder<Value>(callId: string, give: () => Promise<Value>): Promise<Value> {
    const place = this.#places.get(callId) ?? 0
    await this.#reach(place, callId)
    try {
      if (place >= this.#lastWithFiles) await this.restoreFiles()
      return await give()
    } finally {
      if (this.#waiting.size > 0) setImmediate(() => this.#pass(place))
      else this.#pass(place)
    }
  }

  /** For a call that is to be made for real, and may write: it must not do so before the files are put back. */
  async beforeWriting(callId: string): Promise<void> {
    if (!this.#places.has(callId) && this.isRewriting) await this.#reach(this.#lastWithFiles + 1, callId)
    await this.restoreFiles()
  }

  /** What the step wrote outside its calls is in the last checkpoint already, and must not be there twice. */
  restoreFiles(): Promise<void> | undefined {
    if (this.#lastWithFiles < 0) return undefined
    return (this.#restored ??= this.#attempt.own(() => this.#attempt.activity.workspace.putBack()))
  }

  #pass(place: number): void {
    this.#cursor = Math.max(this.#cursor, place + 1)
    for (const look of this.#waiting) look()
  }

  /** A step that no longer makes the call which is due would wait for good, so after a while the order is given up. */
  async #reach(place: number, callId: string): Promise<void> {
    const { activity, signal, task } = this.#attempt
    while (this.#cursor < place && !this.#hasLeftOrder) {
      const [before, moved] = [this.#cursor, new AbortController()]
      const look = (): void => moved.abort()
      this.#waiting.add(look)
      await unlessAborted(sleep(systemClock, activity.services.graceMs, moved.signal), signal).finally(() => {
        this.#waiting.delete(look)
        look()
      })
      if (this.#cursor > before || this.#hasLeftOrder || this.#attempt.isBusy || this.#attempt.calls?.isBusy) continue
      this.#hasLeftOrder = true
      const message = `${task.title} asked for the call ${callId} where ${this.#order[before]} was recorded. Its recorded calls are now given in any order. If it has changed, retry with --fresh.`
      activity.send({ type: 'WARN', message })
      for (const other of this.#waiting) other()
    }
  }
}
