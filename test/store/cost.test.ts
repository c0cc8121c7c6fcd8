import { Worker } from 'node:worker_threads'
import { Level } from 'level'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Database } from '../../store/level/database.ts'
import { dataFolder, next, open, withLevel } from './fixtures.ts'

function spy<Target extends object>(target: Target, method: string) {
  const calls = vi.spyOn(target as Record<string, (...args: unknown[]) => unknown>, method)
  onTestFinished(() => calls.mockRestore())
  return calls.mock
}

test.each([true, false])('appends that are made together share their batches (thread: %s)', async (thread) => {
  const dataDir = dataFolder()
  const store = open(dataDir, { thread })
  await Promise.all(Array.from({ length: 200 }, (_, index) => store.append(next(`P${index}`))))
  await store.close()
  const batches = await withLevel(dataDir, (level) => level.keys({ gt: 'b', lt: 'c' }).all())
  expect(batches.length).toBeLessThanOrEqual(thread ? 4 : 1)
})

test('an append rewrites only the terms that changed', async () => {
  const store = open(dataFolder())
  await store.append(next('A', 1, { terms: ['kept', 'old'] }))
  const commits = spy(Database.prototype, 'commit')
  await store.append(next('A', 2, { terms: ['kept', 'new'] }))
  const keys = commits.calls.flatMap(([draft]) => [...(draft as { values: Map<string, string> }).values.keys()])
  expect(keys.filter((key) => key.startsWith('t '))).toEqual(['t old A', 't new A'])
})

test('a list with a common term and a rare one does not look at every plan', async () => {
  const store = open(dataFolder())
  const terms = (index: number) => (index < 2 ? ['all', 'rare'] : ['all'])
  await Promise.all(
    Array.from({ length: 3000 }, (_, index) => store.append(next(`${1000 + index}`, 1, { terms: terms(index) }))),
  )
  const lookups = spy(Level.prototype, 'getSync')
  const { plans } = await store.list({ terms: ['all', 'rare'], limit: 20 })
  expect(plans.map(({ id }) => id)).toEqual(['1001', '1000'])
  expect(lookups.calls.length).toBeLessThan(150)
})

test('many short turns leave few level-0 tables', async () => {
  const dataDir = dataFolder()
  for (let revision = 1; revision <= 40; revision++) {
    const store = open(dataDir)
    await store.append(next('A', revision))
    await store.close()
  }
  const tables = await withLevel(dataDir, async (level) => {
    return (level as unknown as Database['level']).getProperty('leveldb.num-files-at-level0')
  })
  expect(Number(tables)).toBeLessThan(8)
})

test('reads of one document that are made together share an answer, but not across a write', async () => {
  const store = open(dataFolder(), { thread: true })
  await store.putDocument('c', 'k', { text: 'old' })
  const messages = spy(Worker.prototype, 'postMessage')
  const read = async () => (await store.getDocument('c', 'k'))?.value
  const answers = await Promise.all([read(), read(), store.putDocument('c', 'k', { text: 'new' }), read(), read()])
  expect(answers).toEqual([{ text: 'old' }, { text: 'old' }, true, { text: 'new' }, { text: 'new' }])
  expect(answers[0]).not.toBe(answers[1])
  expect(messages.calls.flat(2)).toHaveLength(3)

  await open(store.folder!).putDocument('c', 'k', 'from another handle')
  expect(await read()).toBe('from another handle')
})
