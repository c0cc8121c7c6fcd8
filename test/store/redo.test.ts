import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Engine } from '../../store/level/engine.ts'
import { encodePlan } from '../../store/level/records.ts'
import { RedoWriter } from '../../store/level/redo.ts'
import { Shortcut } from '../../store/level/shortcut.ts'
import type { StoredPlan } from '../../store/store.ts'
import { dataFolder, inProcess, next, open } from './fixtures.ts'

const redoLogOf = (dataDir: string) => join(dataDir, 'journal', 'REDO')

/** With the clock stopped, any run of appends is a burst, however busy the machine is. */
function bursting() {
  const now = vi.spyOn(performance, 'now').mockReturnValue(0)
  const dataDir = dataFolder()
  const options = { dataDir, token: 'writer', busyTimeoutMs: 10_000 }
  const engine = new Engine(options)
  const calls = vi.spyOn(engine, 'call')
  const shortcut = new Shortcut(engine, options)
  onTestFinished(() => {
    vi.restoreAllMocks()
    return shortcut.close()
  })
  let revision = 0
  const send = (number: number, fields?: Partial<StoredPlan>) => {
    const { plan, events, parts } = next('A', number, fields)
    return shortcut.call('append', ['A', encodePlan(plan), events.map((event) => JSON.stringify(event)), parts])
  }
  const append = async (count: number, fields?: Partial<StoredPlan>) => {
    for (let done = 0; done < count; done++) expect(await send(++revision, fields)).toBe(true)
  }
  return { dataDir, shortcut, calls: calls.mock.calls, now, send, append }
}

/** Dies in a burst, after `then`, with its last appends in the redo log alone. */
function burst(dataDir: string, then: string) {
  const body = `performance.now = () => 0
    const store = levelStore(dataDir)
    await store.append(next('B'))
    for (let revision = 1; revision <= 50; revision++) await store.append(next('A', revision))
    ${then}`
  return inProcess(dataDir, body)
}

const KILL = `process.kill(process.pid, 'SIGKILL')`

test('a burst asks nothing of the engine, and the next call sees all of it', async () => {
  const { dataDir, shortcut, calls, append } = bursting()
  await append(20)
  calls.length = 0
  await append(30, { terms: ['late'], body: 'a\ttab, a \0 and a\nline: é😀' })
  expect(calls).toEqual([])
  expect(await shortcut.call('events', ['A', 0, 100])).toHaveLength(50)
  await shortcut.close()

  expect(existsSync(redoLogOf(dataDir))).toBe(false)
  const store = open(dataDir)
  const { plans } = await store.list({ terms: ['late'], limit: 5 })
  expect(plans).toMatchObject([{ revision: 50, body: 'a\ttab, a \0 and a\nline: é😀' }])
  expect([await store.findIds('part', 'part-A-50', 2), await store.verify()]).toMatchObject([[{ planId: 'A' }], []])
})

test('a burst goes on past the end of the log, and what an earlier lap left there is not done again', async () => {
  const { shortcut, calls, append } = bursting()
  await append(220, { body: 'x'.repeat(12_000) })
  expect(calls.filter(([name]) => name === 'lease')).toHaveLength(3)
  expect(await shortcut.call('events', ['A', 0, 1000])).toHaveLength(220)
})

test('slow appends and large ones never block the host', async () => {
  const { calls, now, append } = bursting()
  await append(40, { body: 'x'.repeat(20_000) })
  for (let count = 0; count < 40; count++) {
    now.mockReturnValue(count * 4.5)
    await append(1)
  }
  expect(calls.map(([name]) => name)).toEqual(Array(80).fill('append'))
})

test('in a burst, an append is refused as it is otherwise', async () => {
  const { send, append } = bursting()
  await append(20)
  await expect(send(21, { key: 'other' })).rejects.toThrow('cannot change')
  await append(2)
  await expect(send(23, { sequence: 30 })).rejects.toThrow('has 22 events')
  await append(2)
  expect([await send(24), await send(26)]).toEqual([false, false])
})

test('a write that fails in a burst is reported, and the store says whether it landed', async () => {
  const { send, append } = bursting()
  await append(20)
  const add = Reflect.get(RedoWriter.prototype, 'add')
  vi.spyOn(RedoWriter.prototype, 'add').mockImplementationOnce(function (this: RedoWriter, redo) {
    add.call(this, redo)
    throw new Error('EIO')
  })
  await expect(send(21)).rejects.toThrow('EIO')
  expect([await send(21), await send(22)]).toEqual([false, true])
})

test('an append is not acknowledged if the engine died under it', async () => {
  const { shortcut, send, append } = bursting()
  await append(20)
  const sent = send(21)
  shortcut.fail(new Error('It stopped'))
  await expect(sent).rejects.toThrow('It stopped')
})

test('a host that blocks in a burst locks nobody out, and is fenced off afterwards', async () => {
  const dataDir = dataFolder()
  const host = burst(
    dataDir,
    `const { readSync, writeSync } = await import('node:fs')
     writeSync(1, 'blocked\\n')
     readSync(0, Buffer.alloc(1))
     console.log(await store.append(next('A', 51)))`,
  )
  await host.line()
  expect(await open(dataDir).append(next('A', 51))).toBe(true)
  host.child.stdin.end()
  expect(await host.line()).toBe('false')
})

test('a burst outlives its process', async () => {
  const dataDir = dataFolder()
  await burst(dataDir, KILL).exited
  expect(readFileSync(redoLogOf(dataDir)).includes('event-A-50')).toBe(true)
  const store = open(dataDir)
  expect([(await store.events('A', 0, 100)).length, await store.verify()]).toEqual([50, []])
  expect(existsSync(redoLogOf(dataDir))).toBe(false)
})

test('a flipped bit in the redo log is reported, for just its plan', async () => {
  const dataDir = dataFolder()
  await burst(dataDir, KILL).exited
  const bytes = readFileSync(redoLogOf(dataDir))
  bytes[bytes.indexOf('event-A-50')]! ^= 1
  writeFileSync(redoLogOf(dataDir), bytes)
  const store = open(dataDir)
  await expect(store.read('A')).rejects.toThrow('lost a write that was on disk')
  expect(await store.read('B')).toMatchObject({ revision: 1 })
})
