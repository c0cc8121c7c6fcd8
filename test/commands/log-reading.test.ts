import { spawn } from 'node:child_process'
import { appendFileSync, mkdirSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Logs } from '../../store/logs/index.ts'
import { Secrets } from '../../store/secrets.ts'
import { scratch } from './scratch.ts'

function setUp() {
  const dataDir = scratch()
  const logs = new Logs(dataDir)
  const print = (step, text, planId = 'P') => {
    const writer = logs.open(planId, { phase: 'execute', step, label: 'work', try: 1 }, new Secrets())
    writer.write('stdout', text)
    writer.close()
  }
  const texts = async (options?, planId = 'P') => {
    const found = []
    for await (const { text } of logs.read(planId, options)) found.push(text)
    return found
  }
  return { dataDir, logs, print, texts, file: join(dataDir, 'logs/P/log.ndjson') }
}

test('entries come oldest first, for the plan or for one step', async () => {
  const { print, texts } = setUp()
  expect(await texts()).toEqual([])
  print(null, 'setup')
  print(0, 'a')
  print(1, 'b')
  print(0, 'other plan', 'Q')
  print(0, 'a again')
  expect(await texts()).toEqual(['setup', 'a', 'b', 'a again'])
  expect(await texts({ step: 0 })).toEqual(['a', 'a again'])
})

test('a torn line costs only itself', async () => {
  const { print, texts, file } = setUp()
  print(0, 'before')
  appendFileSync(file, 'null\n{}\n{"at":"20')
  expect(await texts()).toEqual(['before'])
  print(0, 'after')
  expect(await texts()).toEqual(['before', 'after'])
})

test('following reads all that another process writes, also in half lines', async () => {
  const { dataDir, texts, file } = setUp()
  mkdirSync(join(dataDir, 'logs/P'), { recursive: true })
  const script = `for n in 1 2 3; do printf '{"text":"\\346\\227'; sleep 0.06; printf '\\245%s"}\\n' $n; done >> "$0"`
  const child = spawn('sh', ['-c', script, file])
  expect(await texts({ follow: { until: async () => child.exitCode !== null } })).toEqual(['日1', '日2', '日3'])
})

test('following reads what was written just before the end', async () => {
  const { print, texts } = setUp()
  let asked = 0
  const until = async () => {
    if (++asked === 2) print(0, 'last words')
    return asked === 2
  }
  expect(await texts({ follow: { until } })).toEqual(['last words'])
})

test('a signal ends the reading, between entries or while waiting', async () => {
  const { logs, print, texts } = setUp()
  print(0, 'a')
  print(0, 'b')
  const controller = new AbortController()
  const reading = logs.read('P', { signal: controller.signal })
  await reading.next()
  controller.abort()
  expect((await reading.next()).done).toBe(true)
  expect(await texts({ follow: { until: async () => false }, signal: AbortSignal.timeout(20) }, 'Q')).toEqual([])
})

test('a log can be restored elsewhere, in place of the one there, and removed', async () => {
  const [from, to] = [setUp(), setUp()]
  from.print(0, 'carried')
  to.print(0, 'replaced')
  await to.logs.restore('P', from.logs.read('P'))
  expect(await to.texts()).toEqual(['carried'])
  await to.logs.remove('P')
  await to.logs.remove('P')
  expect(readdirSync(join(to.dataDir, 'logs'))).toEqual([])
})

test('a restore that fails leaves the old log', async () => {
  const { dataDir, logs, print, texts } = setUp()
  print(0, 'old')
  function* broken() {
    yield { text: 'new' }
    throw new Error('bad archive')
  }
  await expect(logs.restore('P', broken())).rejects.toThrow('bad archive')
  expect([await texts(), readdirSync(join(dataDir, 'logs/P'))]).toEqual([['old'], ['log.ndjson']])
})

test('an id that is a path, and a log that cannot be read, are refused', async () => {
  const { logs, texts, file } = setUp()
  await expect(logs.remove('..')).rejects.toMatchObject({ code: 'INVALID_INPUT' })
  mkdirSync(file, { recursive: true })
  await expect(texts()).rejects.toMatchObject({ code: 'IO_ERROR', message: expect.stringContaining(file) })
})
