/** Slots for plans at work, and who is next: the one that has waited longest. */
export class Supervisor<Holder> {
  readonly #slots: number
  readonly #holding = new Set<Holder>()
  readonly #waiting = new Set<Holder>()

  constructor(slots: number) {
    this.#slots = slots
  }

  /** Gives true if it has a slot now. Otherwise it waits in line, and `release` will name it. */
  request(holder: Holder): boolean {
    if (this.#holding.has(holder)) return true
    const isFree = this.#holding.size < this.#slots
    ;(isFree ? this.#holding : this.#waiting).add(holder)
    return isFree
  }

  /** Gives up a slot, or a place in line. Gives whoever has got the slot. */
  release(holder: Holder): Holder | undefined {
    this.#waiting.delete(holder)
    const [next] = this.#holding.delete(holder) ? this.#waiting : []
    if (next === undefined) return undefined
    this.#waiting.delete(next)
    this.#holding.add(next)
    return next
  }
}
