import { expect, test } from 'vitest'
import { parseAction, parseSteps } from '../../actors/input/action.ts'
import { nearest, qualify } from '../../actors/input/names.ts'
import { refusalOf } from './files.ts'

const step = (fields) => ({ steps: [{ name: 's', run: 'true', ...fields }] })
const argument = (fields) => ({ arguments: [{ name: 'n', ...fields }] })

test('a name is all that an action needs', () => {
  expect(parseAction({ name: 'a', setup: undefined, retry: { maxRetries: undefined } })).toStrictEqual({
    name: 'local/a',
    description: '',
    validateAt: 'execute',
    fixAttempts: 3,
    readOnly: false,
    budget: {},
    strategyActor: 'builtin/steps',
    executionActor: 'builtin/shell',
    arguments: [],
    requires: [],
    steps: [],
    validations: [],
    invariants: [],
    retry: { maxRetries: 3, initialDelayMs: 1000, maxDelayMs: 60_000 },
  })
})

test('the library may give a duration in milliseconds', () => {
  const steps = parseSteps([{ name: 'a', timeout: 250, retry: { maxDelay: '1.5s' } }], 'steps')
  expect(steps).toStrictEqual([{ name: 'a', timeoutMs: 250, retry: { maxDelayMs: 1500 } }])
})

test.each([
  [{ name: undefined }, 'name is required'],
  [{ name: '--help' }, 'name must be a name or namespace/name'],
  [{ name: 'a/b/c' }, 'name must be a name or namespace/name'],
  [{ name: 'x'.repeat(200) }, 'name must be at most 200 characters long'],
  [{ execution_actor: 'b' }, 'execution_actor is not a known key. Did you mean "executionActor"?'],
  [{ requires: 'npm' }, 'requires must be a list, not "npm"'],
  [{ setup: ['a'] }, 'setup must be text or a map of keys, not a list'],
  [{ setup: { run: 'a', timeot: '1s' } }, 'setup.timeot is not a known key. Did you mean "timeout"?'],
  [{ setup: {} }, 'setup.run is required'],
  [{ retry: { maxRetries: -1 } }, 'retry.maxRetries must be at least 0'],
  [{ retry: { maxRetries: 1.5 } }, 'retry.maxRetries must be a whole number, not 1.5'],
  [{ retry: { maxRetries: 1e20 } }, 'retry.maxRetries must be at most'],
  [{ validations: [{ name: 'v', mode: 'soft' }] }, 'validations[0].mode must be required or informational, not "soft"'],
  [{ validations: [{ name: 'v' }, { name: 'v ' }] }, 'validations[1].name must be unique'],
  [{ arguments: [{ name: 'dry-run' }, { name: 'DRY_RUN' }] }, 'arguments[1].name must be unique'],
  [step({ name: ' ' }), 'steps[0].name must not be empty'],
  [step({ run: ' ' }), 'steps[0].run must not be empty'],
  [step({ run: 'a\0' }), 'steps[0].run must not hold a NUL byte'],
  [step({ run: undefined }), 'steps[0] needs "run" or "actor"'],
  [step({ run: undefined, actor: 'builtin/shell' }), 'steps[0] needs "run"'],
  [step({ actor: 'writer' }), 'steps[0].actor cannot go with "run"'],
  [step({ timeout: '0s' }), 'steps[0].timeout must be longer than zero'],
  [step({ timeout: '-1s' }), 'steps[0].timeout must not be negative'],
  [step({ timeout: '30d' }), 'steps[0].timeout must be at most'],
  [step({ timeout: '1h30m' }), 'steps[0].timeout must be a number with one unit'],
  [step({ input: { at: new Date() } }), 'steps[0].input.at is a Date'],
  [argument({ name: '1st' }), 'arguments[0].name must start with a letter'],
  [argument({ type: 'integer', default: 'x' }), 'arguments[0].default must be a whole number, not "x"'],
  [argument({ minValue: 1 }), 'arguments[0].minValue is only for the types integer and float'],
  [argument({ type: 'float', minValue: 2, maxValue: 1 }), 'arguments[0].minValue is above the maximum, 1'],
  [argument({ type: 'list', validationPattern: 'a' }), 'arguments[0].validationPattern is only for the type string'],
  [argument({ validationPattern: 'a)(b', default: 'a' }), 'arguments[0].validationPattern is not a regular expression'],
])('a mistake gives one line that names its place (%#)', async (fields, message) => {
  const lines = (await refusalOf(() => parseAction({ name: 'a', ...fields }))).split('\n')
  expect(lines).toEqual([expect.stringContaining(`INVALID_INPUT action.${message}`)])
})

test('names get a namespace, and those of models may hold more', async () => {
  expect([qualify('bump', 'action'), qualify('team/größe', 'project')]).toEqual(['local/bump', 'team/größe'])
  expect(qualify('openai/meta/llama3.1:8b', 'actor')).toBe('openai/meta/llama3.1:8b')
  expect(await refusalOf(() => qualify(7, 'project'))).toBe('INVALID_INPUT The project name must be text, not 7')
})

test('only a word that is close is suggested', () => {
  const known = ['description', 'run', 'retry']
  expect(['desc', 'RUN', 'rerty', 'colour'].map((word) => nearest(word, known))).toEqual([...known, undefined])
})
