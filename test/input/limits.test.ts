import { expect, test } from 'vitest'
import { parseAction, parseSteps } from '../../actors/input/action.ts'
import { bindArguments, stepsOf } from '../../actors/input/arguments.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { read, refusalOf } from './files.ts'

const withInput = (input) => `name: a\nsteps:\n  - name: b\n    run: c\n    input: ${input}\n`
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth)
const outcomeOf = (contents) => refusalOf(() => read(contents))

test('a file may be 1 MiB, and no more', async () => {
  const full = 'name: a\n#'.padEnd(LIMITS.actionFileBytes, 'x')
  expect(await outcomeOf(full)).toBe('accepted')
  expect(await outcomeOf(`${full}x`)).toBe('LIMIT_EXCEEDED is larger than the limit of 1 MiB')
})

test('a file may nest 64 levels, and no more', async () => {
  const tooDeep = 'LIMIT_EXCEEDED line 5: values are nested deeper than the limit of 64 levels'
  expect(await outcomeOf(withInput(nested(61)))).toBe('accepted')
  expect(await outcomeOf(withInput(nested(62)))).toBe(tooDeep)
  expect(await outcomeOf(withInput(nested(400_000)))).toBe(tooDeep)
})

test('aliases may be used 100 times, and no more', async () => {
  const tooMany = 'LIMIT_EXCEEDED line 5: aliases are used more than the limit of 100 times'
  expect(await outcomeOf(withInput(`[&a x${', *a'.repeat(100)}]`))).toBe('accepted')
  expect(await outcomeOf(withInput(`[&a x${', *a'.repeat(101)}]`))).toBe(tooMany)
  expect(await outcomeOf(withInput('&a { <<: *a }'))).toBe(tooMany)
  const doubling = Array.from({ length: 25 }, (_, level) => `&a${level + 1} [*a${level}, *a${level}]`)
  expect(await outcomeOf(withInput(`[&a0 x, ${doubling.join(', ')}]`))).toBe(tooMany)
})

test('a few aliases cannot multiply a large value without bound', async () => {
  const input = `[&a [${'1,'.repeat(12_000)}]${', *a'.repeat(100)}]`
  expect(await outcomeOf(withInput(input))).toMatch(/^LIMIT_EXCEEDED line 5: aliases expand past the limit/)
})

test('a plan may have 100,000 steps, and no more', async () => {
  const steps = Array.from({ length: LIMITS.stepsPerPlan }, (_, index) => ({ name: `s${index}` }))
  expect(parseSteps(steps, 'steps')).toHaveLength(100_000)
  expect(await refusalOf(() => parseSteps([...steps, { name: 'extra' }], 'steps'))).toBe(
    'LIMIT_EXCEEDED steps has more than the limit of 100000 items',
  )
  const action = parseAction({ name: 'a', definitionOfDone: 'x\n'.repeat(100_001) })
  expect(await refusalOf(() => stepsOf(action, {}))).toMatch(/^LIMIT_EXCEEDED .*100001 lines/)
})

test('an argument must fit in an environment variable', async () => {
  const declared = [{ name: 'text', type: 'string', required: true }]
  expect(await refusalOf(() => bindArguments(declared, { text: 'é'.repeat(70_000) }))).toBe(
    'LIMIT_EXCEEDED Argument text is larger than the limit of 128 KiB for an environment variable',
  )
})

test('a flood of mistakes is cut short', async () => {
  const keys = Array.from({ length: 500 }, (_, index) => `key${index}: x\n`)
  const lines = (await outcomeOf(`name: a\n${keys.join('')}`)).split('\n')
  expect([lines.length, lines.at(-1)]).toEqual([21, '…and 480 more'])
})
