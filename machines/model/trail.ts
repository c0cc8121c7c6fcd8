/**
 * An immutable list of named things that mostly grows at its end. Its versions share one array until they part ways,
 * so keeping one for every checkpoint costs nothing.
 */
export class Trail<Item extends { name: string }> {
  readonly length: number
  readonly #items: Item[]
  readonly #indexes: Map<string, number>

  private constructor(items: Item[], indexes: Map<string, number>, length: number) {
    this.#items = items
    this.#indexes = indexes
    this.length = length
  }

  static of<Item extends { name: string }>(items: Item[] = []): Trail<Item> {
    return new Trail(items, new Map(items.map(({ name }, index) => [name, index])), items.length)
  }

  at(index: number): Item | undefined {
    return index >= 0 && index < this.length ? this.#items[index] : undefined
  }

  find(name: string): Item | undefined {
    return this.at(this.#indexes.get(name) ?? this.length)
  }

  slice(from = 0, to: number = this.length): Item[] {
    return this.#items.slice(from, Math.min(to, this.length))
  }

  /** How many items, from the start, two versions have in common. */
  sharedWith(other: Trail<Item>): number {
    const most = Math.min(this.length, other.length)
    let shared = this.#items === other.#items ? most : 0
    while (shared < most && this.at(shared) === other.at(shared)) shared++
    return shared
  }

  /** A version whose items from index `from` on are these. */
  with(from: number, items: Item[]): Trail<Item> {
    if (from !== this.#items.length) return Trail.of(this.slice(0, from).concat(items))
    for (const item of items) this.#indexes.set(item.name, this.#items.push(item) - 1)
    return new Trail(this.#items, this.#indexes, this.#items.length)
  }
}
