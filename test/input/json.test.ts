import fc from 'fast-check'
import { expect, test } from 'vitest'
import { checkJson } from '../../actors/input/json.ts'
import { refusalOf } from './files.ts'

const check = (value, maxBytes = 2 ** 20) => checkJson(value, 'output', maxBytes)
const cycle = { items: [] }
cycle.items.push(cycle)

test.each([
  [{ at: new Date() }, 'output.at is a Date'],
  [{ items: [1, { 'by name': new Map() }] }, 'output.items[1]["by name"] is a Map'],
  [{ count: 1n }, 'output.count is a BigInt'],
  [cycle, 'output.items[0] is a circular reference'],
  [[NaN], 'output[0] is NaN'],
  [[undefined], 'output[0] is undefined'],
  [{ toJSON: () => 1 }, 'output.toJSON is a function'],
  [new Error('x'), 'output is an Error'],
  [Object.create({ inherited: 1 }), 'output is an instance of a class'],
])('what JSON would change is refused, with its path (%#)', async (value, message) => {
  expect(await refusalOf(() => check(value))).toBe(`INVALID_INPUT ${message}, which JSON cannot hold`)
})

test('nothing is null, an undefined key is left out, and a value may appear twice', () => {
  const shared = { a: 1 }
  const copy = check({ gone: undefined, twice: [shared, shared] })
  shared.a = 2
  expect([check(undefined), copy]).toStrictEqual([null, { twice: [{ a: 1 }, { a: 1 }] }])
})

test('a key named __proto__ stays data', () => {
  expect(JSON.stringify(check(JSON.parse('{"__proto__":{"a":1}}')))).toBe('{"__proto__":{"a":1}}')
})

test('a value passes unchanged at exactly its size as JSON, and not one byte below', () => {
  const property = fc.property(fc.jsonValue({ stringUnit: 'binary', maxDepth: 5 }), (value) => {
    const text = JSON.stringify(value)
    expect(check(value, Buffer.byteLength(text))).toEqual(JSON.parse(text))
    expect(() => check(value, Buffer.byteLength(text) - 1)).toThrow('output is larger than the limit')
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
})

test('a value that is too deep, or doubles at every level, is refused', async () => {
  const wrap = (depth, inside) => Array.from({ length: depth }).reduce(inside, 0)
  expect(await refusalOf(() => check(wrap(64, (inner) => [inner])))).toBe('accepted')
  expect(await refusalOf(() => check(wrap(65, (inner) => [inner])))).toMatch(/^LIMIT_EXCEEDED .* limit of 64 levels/)
  expect(await refusalOf(() => check(wrap(60, (inner) => [inner, inner])))).toMatch(/^LIMIT_EXCEEDED .* 1 MiB/)
})
