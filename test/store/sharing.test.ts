import { once } from 'node:events'
import { readdirSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { expect, onTestFinished, test, vi } from 'vitest'
import { dataFolder, FLAT_OUT, HOLDING, inProcess, next, open, script, withLevel } from './fixtures.ts'

const inRun = (dataDir: string, folder: string) => readdirSync(join(dataDir, 'run', folder))

test('processes with several handles each lose none of each other’s updates', async () => {
  const dataDir = dataFolder()
  const body = `await Promise.all([true, true, false].map(async (thread) => {
    const store = levelStore(dataDir, { thread })
    for (let won = 0; won < 10; ) {
      const revision = ((await store.read('A'))?.revision ?? 0) + 1
      await new Promise((resolve) => setTimeout(resolve, won % 3 * 5))
      if (await store.append(next('A', revision))) won++
    }
    await store.close()
  }))`
  expect(await Promise.all([1, 2, 3].map(() => inProcess(dataDir, body).exited))).toEqual([0, 0, 0])
  const store = open(dataDir)
  expect(await store.events('A', 0, 100)).toHaveLength(90)
  expect(await store.verify()).toEqual([])
})

test.each([
  ['writes flat out', FLAT_OUT],
  ['blocks its event loop', `await levelStore(dataDir).append(next('W')); console.log(1); for (;;);`],
  [
    'reads without a pause',
    `const store = levelStore(dataDir, { thread: false })
     await store.append(next('W')); console.log(1); for (;;) await store.read('W')`,
  ],
])('others get their turns beside a process that %s', async (_, body) => {
  const dataDir = dataFolder()
  await inProcess(dataDir, body).line()
  for (const revision of [1, 2, 3]) {
    const store = open(dataDir)
    expect(await store.append(next('A', revision))).toBe(true)
    await store.close()
  }
})

test('a stopped holder is named at the deadline, and blocks nobody once it is killed', async () => {
  const dataDir = dataFolder()
  const holder = inProcess(dataDir, HOLDING)
  const owner = JSON.parse((await holder.line())!)
  holder.child.kill('SIGSTOP')
  const store = open(dataDir, { busyTimeoutMs: 300 })
  await expect(store.read('H')).rejects.toMatchObject({
    code: 'STORE_BUSY',
    message: expect.stringContaining(`process ${holder.child.pid} holds`),
  })
  expect(await store.isAlive(owner)).toBe(true)
  await holder.kill()
  expect(await store.isAlive(owner)).toBe(false)
  expect(await store.read('H')).toEqual(next('H').plan)
  expect(await store.isAlive(store.self)).toBe(true)
  expect(inRun(dataDir, 'handles')).toHaveLength(1)
})

test.each(['SIGKILL', 'SIGSTOP'] as const)('a waiter that gets %s holds up nobody behind it', async (signal) => {
  const dataDir = dataFolder()
  const holder = inProcess(dataDir, HOLDING)
  await holder.line()
  const waiter = inProcess(dataDir, `await levelStore(dataDir).read('H')`)
  await vi.waitFor(() => expect(inRun(dataDir, 'queue')).toHaveLength(1), 10_000)
  waiter.child.kill(signal)
  const reading = open(dataDir).read('H')
  holder.child.stdin.end()
  expect(await reading).toEqual(next('H').plan)
})

test('a second handle in the holder’s process leaves its lock whole, and goes on once that thread is ended', async () => {
  const dataDir = dataFolder()
  const body = `await levelStore(dataDir, { thread: false }).append(next('H'))
    ;(await import('node:worker_threads')).parentPort.postMessage('holding')
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)`
  const holder = new Worker(new URL(`data:text/javascript,${encodeURIComponent(script(dataDir, body))}`))
  onTestFinished(() => holder.terminate().then(() => undefined))
  await once(holder, 'message')
  symlinkSync(dataDir, `${dataDir}-link`)
  await expect(open(`${dataDir}-link`, { busyTimeoutMs: 300 }).read('H')).rejects.toMatchObject({ code: 'STORE_BUSY' })
  const outsider = `await levelStore(dataDir, { busyTimeoutMs: 300 }).read('H').catch((error) => console.log(error.code))`
  expect(await inProcess(dataDir, outsider).line()).toBe('STORE_BUSY')
  await holder.terminate()
  expect(await open(dataDir).read('H')).toEqual(next('H').plan)
})

test('an idle handle lets go unasked', async () => {
  const dataDir = dataFolder()
  await open(dataDir).append(next('A'))
  await vi.waitFor(() => expect(inRun(dataDir, 'claims')).toEqual([]), 10_000)
  expect(await withLevel(dataDir, (level) => level.has('p A'))).toBe(true)
})

test('a handle goes on when the run folder is cleared away under it', async () => {
  const dataDir = dataFolder()
  const store = open(dataDir)
  await store.append(next('A'))
  rmSync(join(dataDir, 'run'), { recursive: true })
  await vi.waitFor(async () => {
    await store.read('A')
    expect(inRun(dataDir, 'claims')).toHaveLength(1)
  }, 10_000)
  expect(await store.append(next('A', 2))).toBe(true)
})

test.each([true, false])('a call keeps the process alive and an idle store does not (thread: %s)', async (thread) => {
  const body = `const store = levelStore(dataDir, { thread: ${thread} })
    store.subscribe(() => {})
    store.append(next('A')).then(() => store.read('A')).then(({ id }) => console.log(id))`
  const host = inProcess(dataFolder(), body)
  expect([await host.line(), await host.exited]).toEqual(['A', 0])
})

test('whatever was acknowledged outlasts SIGKILL', async () => {
  const dataDir = dataFolder()
  const store = open(dataDir)
  for (const lines of [1, 7, 40, 150]) {
    const writer = inProcess(dataDir, FLAT_OUT)
    let acknowledged = 0
    for (let count = 0; count < lines; count++) acknowledged = Number(await writer.line())
    await writer.kill()
    for (let line; (line = await writer.line()); ) acknowledged = Number(line)
    expect((await store.read('W'))?.revision).toBeGreaterThanOrEqual(acknowledged)
    expect(await store.verify()).toEqual([])
  }
})
