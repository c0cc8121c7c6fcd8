import { execSync } from 'node:child_process'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { classify } from '../../actors/agents/classify/index.ts'
import { PlanchartError, WorkError } from '../../machines/model/errors.ts'
import { Secrets } from '../../store/secrets.ts'

const causeOf = (thrown) => classify(thrown, 'function', new Secrets({ KEY: 'sk-12345678' }))

function expectWhole(cause) {
  expect(cause).toMatchObject({ category: 'execution', mode: 'function' })
  for (const value of Object.values(cause)) expect(value).toMatch(/\S/)
}

test('a work error keeps its category, hint and output, all masked', () => {
  const options = { hint: 'Replace sk-12345678', output: 'sent sk-12345678\n', cause: { status: 500 } }
  expect(causeOf(new WorkError('validation', 'Bad sk-12345678', options))).toEqual({
    category: 'validation',
    message: 'Bad ***',
    exceptionType: 'WorkError',
    traceback: 'sent ***',
    mode: 'function',
    hint: 'Replace ***',
  })
})

test('a command that printed nothing has its message for a traceback', () => {
  expect(causeOf(new WorkError('execution', 'Exit code 1', { output: '' })).traceback).toBe('Exit code 1')
})

test.each([
  ['IO_ERROR', 'resource'],
  ['STORE_BUSY', 'resource'],
  ['LIMIT_EXCEEDED', 'execution'],
  ['INVALID_INPUT', 'execution'],
])('a refusal with %s is %s', (code, category) => {
  expect(causeOf(new PlanchartError(code, 'Refused')).category).toBe(category)
})

test.each([
  ['ENOSPC', 'resource'],
  ['EMFILE', 'resource'],
  ['ECONNREFUSED', 'transient'],
  ['ENOENT', 'execution'],
])('%s is %s, however deep it is wrapped', (code, category) => {
  const inner = Object.assign(new Error(`${code} happened`), { code })
  const cause = causeOf(new Error('Saving failed.', { cause: new AggregateError([inner]) }))
  expect(cause).toMatchObject({ category, message: `Saving failed: ${code} happened` })
  expect(cause.traceback).toContain(`Caused by: Error: ${code} happened`)
})

test('a child process that exits with 75 is transient', () => {
  const categoryOf = (command) => {
    try {
      return execSync(command)
    } catch (error) {
      return causeOf(error).category
    }
  }
  expect([categoryOf('exit 75'), categoryOf('exit 1')]).toEqual(['transient', 'execution'])
})

test.each([
  ['it broke', 'string', 'it broke'],
  ['', 'string', 'An empty string was thrown, with no message'],
  [undefined, 'undefined', 'The value undefined was thrown, with no message'],
  [null, 'null', 'The value null was thrown, with no message'],
  [Symbol('odd'), 'symbol', 'The value Symbol(odd) was thrown, with no message'],
  [() => {}, 'function', 'A function was thrown, with no message'],
  [new RangeError(), 'RangeError', 'RangeError was thrown, with no message'],
  [{ id: 7n, at: {}, requestBody: 'private' }, 'Object', 'Object { id: 7, at: … } was thrown, with no message'],
  [{ error: { message: 'inside' } }, 'Object', 'inside'],
  [new Error('\x1b[31mred\x1b[0m'), 'Error', 'red'],
])('a thrown value is put into words (%#)', (thrown, exceptionType, message) => {
  expect(causeOf(thrown)).toMatchObject({ category: 'execution', exceptionType, message })
})

test('cycles, endless causes, throwing getters and revoked proxies are survived', () => {
  const cycle = { message: 'round' }
  cycle.cause = cycle
  const endless = () => Object.defineProperty({}, 'cause', { get: endless })
  const trap = () => {
    throw new Error('trap')
  }
  const hostile = new Proxy({}, { get: trap, has: trap, ownKeys: trap, getPrototypeOf: trap })
  const { proxy, revoke } = Proxy.revocable({}, {})
  revoke()
  for (const thrown of [cycle, endless(), hostile, proxy, { cause: proxy }, Object.create(null)]) {
    expectWhole(causeOf(thrown))
  }
  expect(causeOf({ status: 429, headers: hostile }).category).toBe('transient')
})

test('no field is empty, whatever is thrown', () => {
  const anything = fc.anything({ withBigInt: true, withMap: true, withNullPrototype: true, withDate: true })
  const errorLike = fc.record({ name: anything, message: anything, stack: anything, cause: anything })
  const property = fc.property(fc.oneof(anything, errorLike), (thrown) => expectWhole(causeOf(thrown)))
  fc.assert(property, { seed: 1, numRuns: 300 })
})

test('a long message keeps both ends, and the cut leaves no part of a secret', () => {
  const { message, traceback } = causeOf(new Error(`start ${'sk-12345678'.repeat(10_000)} end`))
  expect(message).toMatch(/^start \*+ … \*+ end$/)
  expect(message.length).toBeLessThanOrEqual(4000)
  expect(traceback.length).toBeLessThanOrEqual(8000)
  expect(traceback).toContain('thrown-values.test.ts')
})
