import { expect, test } from 'vitest'
import { parseAction } from '../../actors/input/action.ts'
import { argumentVariables, bindArguments, fillProse, stepsOf } from '../../actors/input/arguments.ts'
import { refusalOf } from './files.ts'

const bind = (declared, given) => bindArguments([{ name: 'n', required: true, ...declared }], { n: given }).n

test.each([
  ['string', 'a=b "c" $(d) `e`\n-f', 'a=b "c" $(d) `e`\n-f'],
  ['string', '', ''],
  ['integer', ' -12 ', -12],
  ['integer', '-0', 0],
  ['float', '1e-3', 0.001],
  ['boolean', 'Yes', true],
  ['boolean', '0', false],
  ['boolean', false, false],
  ['list', 'a, b,', ['a', 'b']],
  ['list', '["a,b", 1]', ['a,b', 1]],
  ['list', [{ a: 1 }], [{ a: 1 }]],
])('a %s argument takes %j', (type, given, value) => {
  expect(bind({ type }, given)).toEqual(value)
})

test.each([
  [{ type: 'string' }, 1.1, 'must be text, not 1.1'],
  [{ type: 'string' }, 'a\0', 'holds a NUL byte'],
  [{ type: 'integer' }, '', 'must be a whole number, not ""'],
  [{ type: 'integer' }, '0x10', 'must be a whole number'],
  [{ type: 'integer' }, '9007199254740993', 'has too many digits'],
  [{ type: 'float' }, '1,5', 'must be a number such as 1.5, not "1,5"'],
  [{ type: 'float', minValue: 1 }, '0.5', 'must be at least 1, not 0.5'],
  [{ type: 'integer', maxValue: 0 }, 1, 'must be at most 0, not 1'],
  [{ type: 'boolean' }, 'maybe', 'must be true or false'],
  [{ type: 'list' }, '[a]', 'must be a JSON array'],
  [{ type: 'list' }, {}, 'must be a list'],
  [{ type: 'string', validationPattern: 'a|b' }, 'ab', 'must match a|b from start to end'],
  [{ type: 'string', validationPattern: '\\p{L}+' }, 'é\n', 'must match'],
])('%j refuses %j', async (declared, given, message) => {
  expect(await refusalOf(() => bind(declared, given))).toContain(`INVALID_INPUT Argument n ${message}`)
})

test('defaults are added, and every unknown or missing argument is named', async () => {
  const { arguments: declared } = parseAction({
    name: 'a',
    arguments: [{ name: 'version', required: true }, { name: 'tag', default: 'latest' }, { name: 'constructor' }],
  })
  expect(bindArguments(declared, { version: '1', tag: undefined })).toStrictEqual({ version: '1', tag: 'latest' })
  expect(await refusalOf(() => bindArguments(declared, { verison: '1' }))).toBe(
    'INVALID_INPUT Argument verison is not a known argument. Did you mean "version"?\nArgument version is required',
  )
  expect(await refusalOf(() => bindArguments([], { a: '1' }))).toContain('There are none')
  expect(await refusalOf(() => bindArguments([], new Map()))).toContain('must be a plain object, not a Map')
})

test('commands see arguments as variables, and a list as JSON', () => {
  expect(argumentVariables({ 'dry-run': true, text: '"a"', files: ['a b'] })).toEqual({
    PLAN_ARG_DRY_RUN: 'true',
    PLAN_ARG_TEXT: '"a"',
    PLAN_ARG_FILES: '["a b"]',
  })
})

test('prose is filled once, and commands never', () => {
  const action = parseAction({
    name: 'a',
    description: '{v} {files} {unset}{undeclared}',
    longDescription: '{v}',
    definitionOfDone: '{v}',
    invariants: ['Keep {v}'],
    arguments: [{ name: 'v' }, { name: 'files', type: 'list' }, { name: 'unset' }],
    steps: [{ name: '{v}', run: 'echo {v}', prompt: 'Say {v}' }],
  })
  const args = { v: '$&{files}', files: ['a', 1] }
  expect(fillProse(action, args)).toMatchObject({
    description: '$&{files} a, 1 {undeclared}',
    longDescription: '$&{files}',
    definitionOfDone: '$&{files}',
    invariants: [{ text: 'Keep $&{files}' }],
  })
  expect(stepsOf(action, args)).toEqual([{ name: '{v}', run: 'echo {v}', prompt: 'Say $&{files}' }])
})

test('each line of a definition of done is a step, without its marker', () => {
  const definitionOfDone = '- One\r\n\r\n  * [x] Two\n3. Three\n(4) One\n•Five\n-\n1.5 is out\n-v works\n{v}'
  const action = parseAction({ name: 'a', definitionOfDone, arguments: [{ name: 'v' }] })
  const steps = stepsOf(action, { v: 'a\nb' })
  expect(steps.map(({ name }) => name).join('|')).toBe('One|Two|Three|One (2)|Five|1.5 is out|-v works|a b')
  expect([steps[3].prompt, steps[7].prompt]).toEqual(['One', 'a\nb'])
  expect(stepsOf(parseAction({ name: 'a' }), {})).toEqual([])
})
