import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { Logs } from '../../store/logs/index.ts'
import { Secrets } from '../../store/secrets.ts'
import { steps, until } from '../support/world.ts'
import { Fleet } from './support.ts'

const SOURCE = { phase: 'execute', step: 0, label: 'build', try: 1 } as const

async function write(logs: Logs, ...texts: string[]) {
  const writer = logs.open('P', SOURCE, new Secrets())
  for (const text of texts) writer.write('stdout', text)
  return [...writer.close(), ...(await writer.stored())]
}

async function read(logs: Logs) {
  let text = ''
  for await (const entry of logs.read('P')) text += entry.text
  return text
}

function shared() {
  const fleet = new Fleet()
  const { store } = fleet.machine('a')
  return { store, open: () => new Logs(fleet.dataDir, store) }
}

test('another machine follows a log while the step runs, and has all of it when the plan rests', async () => {
  const fleet = new Fleet()
  const action = { steps: steps('echo first; until test -e $NOTES; do sleep 0.05; done; echo last') }
  const plan = await fleet.plan(fleet.machine('a'), action, { projects: [] })
  const running = plan.execute()
  const there = await fleet.machine('b').plans.get(plan.id)
  await until(async () => (await there.status()).state === 'processing')
  const seen: string[] = []
  for await (const { text } of there.streamLogs({ follow: true })) {
    seen.push(text)
    fleet.write('notes', '', fleet.root)
  }
  await running
  expect(seen).toEqual(['first\n', 'last\n'])
  expect(existsSync(join(fleet.root, 'a/logs'))).toBe(false)
})

test('many lines share one write, and machines that take turns keep the order', async () => {
  const { store, open } = shared()
  const [here, there] = [open(), open()]
  await write(here, ...Array.from({ length: 500 }, () => '.'))
  expect(await store.listDocuments('log')).toHaveLength(1)
  for (const digit of '123456') await write(here, digit)
  await write(there, '7')
  await write(here, '8')
  expect(await read(open())).toBe(`${'.'.repeat(500)}12345678`)
  await there.remove('P')
  expect(await store.listDocuments('log')).toEqual([])
})

test('a try keeps the start and the end of too much output, and that can be restored elsewhere', async () => {
  const [logs, copy] = [shared().open(), shared().open()]
  const warnings = await write(logs, 'start', 'x'.repeat(9 * 2 ** 20), 'end')
  expect(warnings).toEqual([expect.stringContaining('passed the limit of 8 MiB')])
  await copy.restore('P', logs.read('P'))
  const text = await read(copy)
  expect(text.replaceAll(/x{2,}/g, '…')).toMatch(/^start…\n\[The log passed .*\]\n…end$/)
  expect(text.length).toBeLessThan(8 * 2 ** 20)
})

test('a write whose answer was lost is not stored twice, and a store that stays down gives a warning', async () => {
  const { store, open } = shared()
  const put = store.putDocument.bind(store)
  const spy = vi.spyOn(store, 'putDocument').mockImplementationOnce(async (...args) => {
    await put(...args)
    throw new Error('the line dropped')
  })
  const logs = open()
  const writer = logs.open('P', SOURCE, new Secrets())
  writer.write('stdout', 'one ')
  await until(async () => (await read(logs)) !== '')
  writer.write('stdout', 'two')
  expect([...writer.close(), ...(await writer.stored())]).toEqual([])
  expect(await read(logs)).toBe('one two')

  spy.mockRejectedValue(new Error('it is down'))
  expect(await write(logs, 'lost')).toEqual([expect.stringMatching(/^The log of "build" is incomplete.*it is down$/)])
})
