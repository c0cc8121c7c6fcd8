import { isAlias, isMap, isNode, isScalar, isSeq, type Pair, type Scalar, type YAMLMap, type YAMLSeq } from 'yaml'
import { PlanchartError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { notAKey } from './foreign-keys.ts'
import type { Path, Problem } from './problems.ts'
import { knownKeys, type Shape, shapeUnder, takesText } from './shape.ts'
import { type Syntax, TOO_DEEP } from './syntax.ts'

/** A problem whose path is spelled as in the file. */
export interface PlacedProblem extends Problem {
  offset: number
}

/** Where a value stands in the file. */
interface Place {
  parent?: Place
  /** As written. */
  key: PropertyKey
  offset: number
  depth: number
  /** By the keys that the schema sees. */
  children?: Map<PropertyKey, Place>
}

/** No file within the size limit holds this many values, unless aliases multiply them. */
const MAX_VALUES = LIMITS.actionFileBytes

const NO_BREAK_SPACE = 'holds a no-break space. Indent with plain spaces'

export function snakeCase(key: string): string {
  return key.replaceAll(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)
}

/** Turns a document into the value that a schema expects, and remembers where each part came from. */
export class Reader {
  readonly problems: PlacedProblem[] = []
  readonly #syntax: Syntax
  readonly #root: Place
  #aliases = 0
  #values = 0

  constructor(syntax: Syntax) {
    this.#syntax = syntax
    this.#root = { key: '', offset: offsetOf(syntax.root, 0), depth: 0 }
  }

  read(shape: Shape): unknown {
    return this.#value(this.#syntax.root, shape, this.#root)
  }

  /** Finds a schema's problem in the file. A missing key is placed at the map that lacks it. */
  place(problem: Problem): PlacedProblem {
    let place = this.#root
    for (const key of problem.path) {
      const written = typeof key === 'string' ? snakeCase(key) : key
      place = place.children?.get(key) ?? placeUnder(place, written, place.offset)
    }
    return { ...problem, path: pathOf(place), offset: place.offset }
  }

  #value(written: unknown, shape: Shape, place: Place): unknown {
    if (++this.#values > MAX_VALUES) throw this.#limit(place, `aliases expand past the limit of ${MAX_VALUES} values`)
    const node = this.#resolve(written, place)
    if (isScalar(node)) return this.#scalar(node, shape, place)
    if (!isMap(node) && !isSeq(node)) return null
    if (place.depth >= LIMITS.nestingDepth) throw this.#limit(place, TOO_DEEP)
    place.children = new Map()
    return isMap(node) ? this.#map(node, shape, place) : this.#list(node, shape, place)
  }

  #scalar({ value, source }: Scalar, shape: Shape, place: Place): unknown {
    if (value === null || typeof value === 'string') return value
    // YAML guesses a type from the spelling, but the schema knows: `run: true` is a command, and 1.10 a version.
    if (takesText(shape)) return source
    if (/^[+-]?\d+$/.test(source ?? '') && !Number.isSafeInteger(value)) {
      this.#report(place, 'has too many digits to be kept exactly. Put it in quotes')
    }
    return value
  }

  #list({ items }: YAMLSeq, shape: Shape, parent: Place): unknown[] {
    const itemShape = shapeUnder(shape, 0)
    return items.map((item, index) => {
      const place = placeUnder(parent, index, offsetOf(item, parent.offset))
      parent.children?.set(index, place)
      return this.#value(item, itemShape, place)
    })
  }

  #map(map: YAMLMap, shape: Shape, parent: Place): Record<string, unknown> {
    const known = new Map(knownKeys(shape).map((key) => [snakeCase(key), key]))
    const isUserData = known.size === 0
    const entries: [string, unknown][] = []
    for (const [written, pair] of this.#pairs(map, parent)) {
      const place = placeUnder(parent, written, offsetOf(pair.key, parent.offset))
      const key = isUserData ? written : known.get(written)
      if (key === undefined) {
        const isPasted = written.includes('\u00a0')
        this.#report(place, isPasted ? NO_BREAK_SPACE : notAKey(written, [...known.keys()]))
        continue
      }
      parent.children?.set(key, place)
      const value = this.#value(pair.value, shapeUnder(shape, key), place)
      // One of our keys with nothing after it, such as `steps:`, counts as left out.
      if (value !== null || isUserData) entries.push([key, value])
    }
    return Object.fromEntries(entries)
  }

  /** A map's pairs by key, with those that `<<` merges in. Its own keys win, then the earlier of the merged maps. */
  #pairs(map: YAMLMap, place: Place): Map<string, Pair> {
    const pairs = new Map<string, Pair>()
    const merged: YAMLMap[] = []
    for (const pair of map.items) {
      const key = this.#resolve(pair.key, place)
      const offset = offsetOf(pair.key, place.offset)
      if (!isScalar(key)) {
        this.#report({ ...place, offset }, 'has a key that is not text. Put text that starts with "{" in quotes')
        continue
      }
      const name = String(key.source)
      const keyPlace = placeUnder(place, name, offset)
      if (name === '<<' && key.type === 'PLAIN') merged.push(...this.#mergedMaps(pair.value, keyPlace))
      else if (pairs.has(name)) this.#report(keyPlace, 'is a duplicate key. Keep only one')
      else pairs.set(name, pair)
    }
    for (const other of merged) {
      for (const [name, pair] of this.#pairs(other, place)) if (!pairs.has(name)) pairs.set(name, pair)
    }
    return pairs
  }

  #mergedMaps(written: unknown, place: Place): YAMLMap[] {
    const node = this.#resolve(written, place)
    const nodes = isSeq(node) ? node.items.map((item) => this.#resolve(item, place)) : [node]
    if (nodes.every(isMap)) return nodes
    this.#report(place, 'can merge only maps')
    return []
  }

  /** Every use counts, also one inside another alias, which is what stops an alias that holds itself. */
  #resolve(node: unknown, place: Place): unknown {
    if (!isAlias(node)) return node
    if (++this.#aliases > LIMITS.yamlAliases) {
      throw this.#limit(place, `aliases are used more than the limit of ${LIMITS.yamlAliases} times`)
    }
    return this.#syntax.targets.get(node)
  }

  #report(place: Place, message: string): void {
    this.problems.push({ path: pathOf(place), message, offset: place.offset })
  }

  #limit({ offset }: Place, cause: string): PlanchartError {
    return new PlanchartError('LIMIT_EXCEEDED', `${this.#syntax.where(offset)}: ${cause}`)
  }
}

function placeUnder(parent: Place, key: PropertyKey, offset: number): Place {
  return { parent, key, offset, depth: parent.depth + 1 }
}

function pathOf({ parent, key }: Place): Path {
  return parent ? [...pathOf(parent), key] : []
}

function offsetOf(node: unknown, fallback: number): number {
  return isNode(node) && node.range ? node.range[0] : fallback
}
