import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Ajv } from 'ajv'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { actionSchema } from '../../actors/input/action.ts'
import { actorSchema } from '../../actors/input/actor.ts'
import { configSchema } from '../../actors/input/config.ts'
import { readDocument } from '../../actors/input/document.ts'
import { type FileKind, fileSchema } from '../../index.ts'
import { Shell } from '../cli/shell.ts'

const ROOT = join(import.meta.dirname, '../..')
const VALIDATORS = { action: actionSchema, actor: actorSchema, config: configSchema }

/** Gives what the reader says of a text, and what an editor would. */
async function judges(kind: FileKind) {
  const shell = new Shell()
  const fits = new Ajv({ allowUnionTypes: true }).compile(await fileSchema(kind))
  return async (text: string) => {
    const read = readDocument<unknown>(shell.write('file.yaml', text, shell.root), VALIDATORS[kind])
    return [await read.then(Boolean, () => false), fits(parse(text))]
  }
}

test.each(['action', 'actor', 'config'] as const)(
  'the %s schema ships, and takes the examples of the manual',
  async (kind) => {
    const shipped = readFileSync(join(ROOT, `dist/schemas/${kind}.json`), 'utf8')
    const shell = new Shell()
    expect(await shell.text('schema', kind)).toBe(shipped)
    expect((await shell.json(0, 'schema', kind)).data.schema).toEqual(JSON.parse(shipped))

    const pages = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'))
    const manual = pages.map((name) => readFileSync(join(ROOT, 'docs', name), 'utf8')).join('')
    const judge = await judges(kind)
    let taken = 0
    for (const [, text = ''] of manual.matchAll(/^```yaml\n([^]*?)^```/gm)) {
      const [isRead, fits] = await judge(text)
      expect(!isRead || fits, text).toBe(true)
      if (isRead) taken++
    }
    expect(taken).toBeGreaterThan(0)
  },
)

test.each([
  [
    'action',
    'name: 1.10\nsetup:\nsteps: [{ name: a, run: true, env: { myVar: 1 }, keep_partial: true, timeout: 2 min }]',
    true,
  ],
  ['action', 'name: a\nsteps: [{ name: a, run: x, keepPartial: true }]', false],
  ['action', 'name: a\nsteps: [{ name: a, run: x, timeout: 30 }]', false],
  ['action', 'name: a\nsteps: [{ name: a, sleep: soon }]', false],
  ['action', 'name: a\nsteps: [{ run: x }]', false],
  ['action', 'name: a\nstate: gone', false],
  ['action', 'name:', false],
  ['actor', 'name: a\ntype: command\nargv: [sleep, 1]\nprompt_via: argument', true],
  ['actor', 'name: a\ntype: module\nargv: [x]', false],
  ['config', 'checks: npm test\nconfine: true', true],
  ['config', 'check: npm test', false],
] as const)('the reader and the %s schema agree on %j', async (kind, text, isValid) => {
  expect(await (await judges(kind))(text)).toEqual([isValid, isValid])
})
