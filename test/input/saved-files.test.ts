import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { readActionFile } from '../../actors/input/action-file.ts'
import { scratch } from '../commands/scratch.ts'
import { read, refusalOf } from './files.ts'

const CLEAN = `name: bump
description: Release {version} – 日本語
arguments:
  - { name: version, required: true, validation_pattern: '[0-9.]+' }
  - { name: jobs, type: integer, default: 2, min_value: 1, max_value: 8 }
requires: [npm]
setup: { run: npm ci, timeout: 1h }
retry: { max_retries: 5 }
invariants:
  - Keep the API
  - { text: Use tabs, key: indent }
validations:
  - { name: tests, run: npm test, timeout: 2s }
steps:
  - { name: ask, actor: writer, input: { snake_key: 1, camelKey: null }, retry: { initial_delay: 50ms } }
  - name: bump
    timeout: 5m
    run: |
      echo "a\tb"
      npm version
`

const EXPECTED = {
  name: 'local/bump',
  validateAt: 'execute',
  fixAttempts: 3,
  readOnly: false,
  budget: {},
  description: 'Release {version} – 日本語',
  strategyActor: 'builtin/steps',
  executionActor: 'builtin/shell',
  arguments: [
    { name: 'version', type: 'string', required: true, validationPattern: '[0-9.]+' },
    { name: 'jobs', type: 'integer', required: false, default: 2, minValue: 1, maxValue: 8 },
  ],
  requires: ['npm'],
  setup: { run: 'npm ci', timeoutMs: 3_600_000 },
  retry: { maxRetries: 5, initialDelayMs: 1000, maxDelayMs: 60_000 },
  invariants: [{ text: 'Keep the API' }, { text: 'Use tabs', key: 'indent' }],
  validations: [{ name: 'tests', run: 'npm test', mode: 'required', timeoutMs: 2000 }],
  steps: [
    { name: 'ask', actor: 'local/writer', input: { snake_key: 1, camelKey: null }, retry: { initialDelayMs: 50 } },
    { name: 'bump', timeoutMs: 300_000, run: 'echo "a\tb"\nnpm version\n' },
  ],
}

const utf16 = (text) => Buffer.from(text, 'utf16le')

test.each([
  ['no quirks', CLEAN],
  ['a BOM', `\uFEFF${CLEAN}`],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['CR', CLEAN.replaceAll('\n', '\r')],
  ['UTF-16LE and CRLF', utf16(`\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`)],
  ['UTF-16BE', utf16(`\uFEFF${CLEAN}`).swap16()],
  ['UTF-16LE with no mark', utf16(CLEAN)],
  ['UTF-16BE with no mark', utf16(CLEAN).swap16()],
  ['a leading ---', `# Comment\n---\n${CLEAN}`],
  ['a trailing ---', `${CLEAN}---\n`],
  ['no final newline', CLEAN.trimEnd()],
  ['JSON syntax', JSON.stringify(parse(CLEAN))],
  ['JSON indented with tabs', JSON.stringify(parse(CLEAN), null, '\t')],
  ['anchors', CLEAN.replace('name: bump', 'name: &name bump').replace('- name: bump', '- name: *name')],
  ['keys with nothing after them', `long_description:\nautomation_profile:\n${CLEAN}`],
])('a file with %s gives the same action', async (_name, contents) => {
  expect(await read(contents)).toStrictEqual(EXPECTED)
})

test('what looks like a number or a boolean is text where text is meant', async () => {
  const action = await read(`
name: 2024
arguments:
  - { name: version, type: string, default: 1.10 }
  - { name: ratio, type: float, default: 1.10 }
  - { name: dry, type: boolean, default: no, required: False }
steps:
  - { name: 007, run: true }`)
  expect(action.name).toBe('local/2024')
  expect(action.arguments.map((argument) => argument.default)).toEqual(['1.10', 1.1, false])
  expect(action.steps).toEqual([{ name: '007', run: 'true' }])
})

test('a merged map gives way to the keys beside it', async () => {
  const { steps } = await read(`
name: a
steps:
  - &first { name: one, run: make, timeout: 1s }
  - { <<: *first, name: two }
  - { name: three, <<: [{ timeout: 2s }, *first] }`)
  expect(steps.slice(1)).toEqual([
    { name: 'two', run: 'make', timeoutMs: 1000 },
    { name: 'three', run: 'make', timeoutMs: 2000 },
  ])
})

test.each([
  ['name: a\nsteps:\n\t- name: b', 'line 3: a tab is used as indentation. Indent with spaces'],
  ['name: a\n\nname: b', 'line 3: name is a duplicate key. Keep only one'],
  ['{"name": "a",\n"name": "b"}', 'line 2: name is a duplicate key'],
  ['name: a\n---\nname: b', 'line 2: a second document starts here'],
  ['name: a\nsetup: echo note: done', 'line 2: a key is not expected here'],
  ['name: a\nsetup: ! grep x y', 'line 2: YAML takes "!" for a tag'],
  ['name: a\nsetup: *.sh', 'line 2: no anchor comes before "*.sh"'],
  ['name: a\ndescription: {{version}}', 'line 2: description has a key that is not text'],
  ['name: a\nretry: { <<: 3 }', 'line 2: retry["<<"] can merge only maps'],
  ['name: a\nsteps: [{ name: b, run: c, input: 12345678901234567890 }]', 'input has too many digits'],
  ['name: a\nsteps: [{ name: b, run: c, input: [.inf] }]', 'line 2: steps[0].input[0] is Infinity'],
  ['name: a\nsetup: [ -f x ] && make', 'line 2: text that starts with [ must be in quotes as a whole'],
  ['name: a\ndescription: {version} is out', 'line 2: text that starts with { must be in quotes'],
  ['name: a\nsetup: "$CC" main.c', 'line 2: text that starts with " must be in quotes'],
  ['name: a\nsetup: "make', 'line 2: Missing closing "quote'],
  ['```yaml\nname: a\n```', 'line 1: this is a Markdown code fence'],
  ['// Note\n{\n"name": "a"}', 'line 1: a comment starts with "#" here'],
  ['name:\u00a0a\nsetup: b', 'line 1: a no-break space stands where a plain space belongs'],
  ['name: a\nretry:\n\u00a0\u00a0max_retries: 1', 'holds a no-break space'],
  ['name: a\nretry: { max_retries: "3" }', 'line 2: retry.max_retries must be a number, not "3". Leave out the quotes'],
  ['# Nothing yet\n', 'is empty'],
  ['- name: a', 'line 1: the file must be a map of keys, not a list'],
  [Buffer.from('name: a\ndescription: café', 'latin1'), 'line 2: the file is not valid UTF-8'],
  ['name: a\n\0', 'line 2: the file holds a NUL byte'],
])('a malformed file is refused with its line and the cause (%#)', async (contents, message) => {
  const refusal = await refusalOf(() => read(contents))
  expect(refusal).toMatch(/^INVALID_INPUT /)
  expect(refusal).toContain(message)
})

test('each unknown key is named with its line and the nearest known key', async () => {
  const contents = 'name: a\ndefinitionOfDone: x\nsteps:\n  - name: b\n    run: c\n    timout: 1s\nretry: { zzz: 1 }'
  expect((await refusalOf(() => read(contents))).split('\n')).toEqual([
    'INVALID_INPUT line 2: definitionOfDone is not a known key. Did you mean "definition_of_done"?',
    'line 6: steps[0].timout is not a known key. Did you mean "timeout"?',
    'line 7: retry.zzz is not a known key. Choose from: max_retries, initial_delay, max_delay',
  ])
})

test('wrong values are listed in the order of the file, under the keys as it spells them', async () => {
  const contents = 'retry:\n  max_delay: 30\n  max_retries: many\nname: a\nvalidations:\n  - run: x'
  expect((await refusalOf(() => read(contents))).split('\n')).toEqual([
    'INVALID_INPUT line 2: retry.max_delay must be a number with one unit, such as 50ms, 2s, 5m or 1h, not "30"',
    'line 3: retry.max_retries must be a number, not "many"',
    'line 6: validations[0].name is required',
  ])
})

test('the example in the manual is a valid action', async () => {
  const page = readFileSync(new URL('../../docs/action-file.md', import.meta.url), 'utf8')
  const { steps } = await read(/```yaml\n(.*?)```/s.exec(page)[1])
  expect(steps.map(({ name }) => name)).toEqual(['bump', 'note'])
})

test('a path that is no file is refused by name', async () => {
  const folder = scratch()
  const missing = join(folder, 'missing')
  expect(await refusalOf(() => readActionFile(missing))).toBe(`NOT_FOUND There is no file at ${missing}`)
  expect(await refusalOf(() => readActionFile(folder))).toBe(`INVALID_INPUT ${folder} is a folder, not a file`)
  expect(await refusalOf(() => readActionFile(join(folder, 'x'.repeat(300))))).toMatch(/^IO_ERROR .*ENAMETOOLONG/)
})
