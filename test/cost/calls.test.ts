import { expect, onTestFinished, test, vi } from 'vitest'
import { Database } from '../../store/level/database.ts'
import { levelStore } from '../../store/level/index.ts'
import { World } from '../support/world.ts'

const CALLS = 500

test('call 500 costs what call 10 does: one batch of the same size, and in a replay one read of one event', async () => {
  const world = new World({ git: false })
  const counts = { batches: 0, bytes: 0, eventsRead: 0, made: 0 }
  const commit = Reflect.get(Database.prototype, 'commit')
  const spy = vi.spyOn(Database.prototype, 'commit').mockImplementation(async function (this: Database, draft) {
    await commit.call(this, draft)
    if (draft.values.size > 0) counts.batches++
    for (const [key, value = ''] of draft.values) counts.bytes += Buffer.byteLength(key + value)
  })
  onTestFinished(() => spy.mockRestore())
  const store = levelStore(world.dataDir, { thread: false })
  const read = store.events.bind(store)
  store.events = async (...args) => {
    const events = await read(...args)
    counts.eventsRead += events.length
    return events
  }

  const tries: (typeof counts)[][] = []
  async function execute(_, ctx) {
    const atCall: (typeof tries)[number] = []
    tries.push(atCall)
    for (let index = 0; index < CALLS; index++) {
      await ctx.once('next', () => ++counts.made)
      atCall.push({ ...counts })
    }
    if (ctx.attempt === 1) throw new Error('Again')
  }
  const runtime = world.open({ store, actors: { worker: { execute } } })
  const plan = await world.plan(runtime, { executionActor: 'worker', steps: [{ name: 'only' }] }, { projects: [] })
  await plan.execute()
  expect(await plan.retry()).toMatchObject({ state: 'complete' })

  const perCall = (atCall, key) => atCall.slice(1).map((next, index) => next[key] - atCall[index][key])
  const costsOf = (atCall) => ['made', 'batches', 'eventsRead'].map((key) => [...new Set(perCall(atCall, key))])
  expect(tries.map(costsOf)).toEqual([
    [[1], [1], [0]],
    [[0], [0], [1]],
  ])
  const bytes = perCall(tries[0], 'bytes')
  expect(bytes[10]).toBeLessThan(3000)
  // Counters gain digits.
  expect(Math.max(...bytes.slice(10)) - bytes[10]).toBeLessThan(64)
})
