import type { Json, JsonObject } from '../../machines/model/json.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { describe, formatBytes, formatPath, isPlainObject, Misfit, problemOf, refusal } from './problems.ts'

/** The most that one unit of `Walk.weight` can take as JSON: a number of 25 characters, and a comma. */
const MAX_BYTES_PER_WEIGHT = 26

interface Walk {
  path: PropertyKey[]
  ancestors: object[]
  /** One for each value and each character so far: never more than the size as JSON. */
  weight: number
  maxBytes: number
}

/**
 * A deep copy of `value`, refused if storing it would change it. As in JSON, a property that is `undefined` is left
 * out; `undefined` itself gives `null`.
 *
 * @example checkJson({ when: new Date() }, 'output', 1024) // throws: output.when is a Date, …
 */
export function checkJson(value: unknown, label: string, maxBytes: number): Json {
  try {
    return toJson(value, maxBytes)
  } catch (error) {
    throw refusal([problemOf(error)], ({ path, message }) => `${formatPath(label, path)} ${message}`)
  }
}

/** `checkJson` for use inside a larger check: it throws a `Misfit`. */
export function toJson(value: unknown, maxBytes: number): Json {
  const walk: Walk = { path: [], ancestors: [], weight: 0, maxBytes }
  const json = copy(value ?? null, walk)
  // Most values are far too light to need measuring.
  const mayBeTooLarge = walk.weight * MAX_BYTES_PER_WEIGHT > maxBytes
  if (mayBeTooLarge && Buffer.byteLength(JSON.stringify(json)) > maxBytes) throw tooLarge(maxBytes)
  return json
}

function copy(value: unknown, walk: Walk): Json {
  walk.weight += typeof value === 'string' ? value.length + 1 : 1
  if (walk.weight > walk.maxBytes) throw tooLarge(walk.maxBytes)

  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value
  // JSON has no -0, and a value must look the same before and after it is stored.
  if (typeof value === 'number' && Number.isFinite(value)) return value === 0 ? 0 : value
  if (!Array.isArray(value) && !isPlainObject(value)) throw notJson(describe(value), walk)

  if (walk.ancestors.includes(value)) throw notJson('a circular reference', walk)
  if (walk.ancestors.length === LIMITS.nestingDepth) {
    throw new Misfit(`is nested deeper than the limit of ${LIMITS.nestingDepth} levels`, { isLimit: true })
  }
  walk.ancestors.push(value)
  const json = Array.isArray(value) ? copyArray(value, walk) : copyObject(value, walk)
  walk.ancestors.pop()
  return json
}

function copyArray(array: unknown[], walk: Walk): Json[] {
  const json: Json[] = []
  for (let index = 0; index < array.length; index++) {
    walk.path.push(index)
    json.push(copy(array[index], walk))
    walk.path.pop()
  }
  return json
}

function copyObject(object: Record<string, unknown>, walk: Walk): JsonObject {
  const entries: [string, Json][] = []
  for (const [key, value] of Object.entries(object)) {
    if (value === undefined) continue
    walk.weight += key.length
    walk.path.push(key)
    entries.push([key, copy(value, walk)])
    walk.path.pop()
  }
  // Unlike assignment, this keeps a `__proto__` key as data.
  return Object.fromEntries(entries)
}

function notJson(found: string, { path }: Walk): Misfit {
  return new Misfit(`is ${found}, which JSON cannot hold`, { path })
}

function tooLarge(maxBytes: number): Misfit {
  return new Misfit(`is larger than the limit of ${formatBytes(maxBytes)}`, { isLimit: true })
}
