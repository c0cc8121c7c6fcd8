import { createHash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync, gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { World } from '../support/world.ts'
import { failOnceAt, listed } from './support.ts'

async function exported() {
  const world = new World({ git: false })
  const here = world.open()
  const plan = await world.plan(here, {}, { projects: [] })
  const { file } = await here.export(join(world.root, 'plans'))
  return { world, here, plan, file, bytes: readFileSync(file) }
}

const edited = (edit: (text: string) => string) => (bytes: Buffer) => gzipSync(edit(gunzipSync(bytes).toString()))

/** With a checksum that fits, as a faulty writer would leave it. */
const rewritten = (edit: (text: string) => string) =>
  edited((text) => {
    const body = edit(text.replace(/sha256 \w+\n$/, ''))
    return `${body}sha256 ${createHash('sha256').update(body).digest('hex')}\n`
  })

const SPOILERS: [message: string, spoil: (bytes: Buffer) => Buffer, code?: string][] = [
  ['is not an archive', () => Buffer.from('name: job\n')],
  ['is not an archive', () => gzipSync('name: job\n')],
  ['is not an archive', () => gzipSync('')],
  ['is damaged', (bytes) => bytes.subarray(0, -30)],
  ['is damaged', (bytes) => Buffer.from(bytes.map((byte, index) => (index === 200 ? byte ^ 1 : byte)))],
  ['fails its checksum', edited((text) => text.replace('A job', 'A jab'))],
  ['is cut short', edited((text) => text.replace(/sha256 \w+\n$/, ''))],
  ['goes on after its checksum', (bytes) => Buffer.concat([bytes, bytes])],
  ['has format 99', edited((text) => text.replace('archive 2', 'archive 99')), 'STORE_TOO_NEW'],
  ['a record cannot be read', rewritten((text) => text.replace('"id":"', '"id":"no id '))],
  ['lacks some of its events', rewritten((text) => text.replace(/\["event".*\n/, ''))],
  ['out of order', rewritten((text) => text.replace('["plan"', '["pack",""]\n["plan"'))],
  ['has no catalog', rewritten((text) => text.replace(/\["catalog".*\n/, ''))],
]

test('an archive that is damaged, newer or something else is refused before anything is stored', async () => {
  const { world, bytes } = await exported()
  const there = world.open({ dataDir: join(world.root, 'other-data') })
  for (const [message, spoil, code = 'INVALID_INPUT'] of SPOILERS) {
    const refusal = { code, message: expect.stringContaining(message) }
    await expect(there.import(world.write('spoilt', spoil(bytes), world.root))).rejects.toMatchObject(refusal)
  }
  await expect(there.import(join(world.root, 'none'))).rejects.toMatchObject({ code: 'NOT_FOUND' })
  await expect(there.import(world.root)).rejects.toMatchObject({ code: 'INVALID_INPUT' })
  expect([await listed(there), await there.actions.list()]).toEqual([[], []])
})

test('an export that fails leaves the file as it was', async () => {
  const { world, here, file, bytes } = await exported()
  const names = readdirSync(world.root)
  await expect(world.open({}, { fault: failOnceAt('export.wrote-plan') }).export(file)).rejects.toThrow('Failed at')
  await expect(here.export(file, { plans: ['NONE'] })).rejects.toMatchObject({ code: 'NOT_FOUND' })
  await expect(here.export(world.project)).rejects.toMatchObject({ code: 'INVALID_INPUT' })
  await expect(here.export(join(world.root, 'no', 'folder'))).rejects.toMatchObject({ code: 'IO_ERROR' })
  expect([readFileSync(file), readdirSync(world.root)]).toEqual([bytes, names])
})

test('a pack of many pieces arrives whole', async () => {
  const world = new World({ git: false })
  const here = world.open()
  const noise = createHash('shake256', { outputLength: 2_000_000 }).update('seed').digest()
  world.write('noise', noise)
  const plan = await world.plan(here, {})
  await plan.execute()
  const there = world.open({ dataDir: join(world.root, 'other-data') })
  await there.import((await here.export(join(world.root, 'plans'))).file)
  const { sandboxPath } = await (await there.plans.get(plan.id)).status()
  expect(readFileSync(join(String(sandboxPath), 'noise')).equals(noise)).toBe(true)
})
