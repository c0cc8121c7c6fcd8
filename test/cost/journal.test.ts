import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Database } from '../../store/level/database.ts'
import { levelStore } from '../../store/level/index.ts'
import { eventsOf, World } from '../support/world.ts'

const READS = ['read', 'findKey', 'events', 'list', 'findIds', 'getDocument', 'listDocuments'] as const

/** Names of one length, so that every step has the same to say. */
const named = (length: number) => Array.from({ length }, (_, index) => ({ name: `step-${10_000 + index}` }))

/** A runtime that counts what it asks of its store, and notes the counts as each step starts. */
function metered(output?: string) {
  const world = new World({ git: false })
  const counts = { batches: 0, bytes: 0, reads: 0 }
  const atStep: (typeof counts)[] = []

  const commit = Reflect.get(Database.prototype, 'commit')
  const spy = vi.spyOn(Database.prototype, 'commit').mockImplementation(async function (this: Database, draft) {
    await commit.call(this, draft)
    if (draft.values.size > 0) counts.batches++
    for (const [key, value = ''] of draft.values) counts.bytes += Buffer.byteLength(key + value)
  })
  onTestFinished(() => spy.mockRestore())

  const store = levelStore(world.dataDir, { thread: false })
  for (const name of READS) {
    const read: (...args: never[]) => unknown = store[name].bind(store)
    Reflect.set(store, name, (...args: never[]) => {
      counts.reads++
      return read(...args)
    })
  }

  function execute() {
    atStep.push({ ...counts })
    return output
  }
  const runtime = world.open({ store, actors: { worker: { execute } } })
  return {
    counts,
    runtime,
    plan: (length: number) => world.plan(runtime, { executionActor: 'worker', steps: named(length) }, { projects: [] }),
    /** From the start of each step to the start of the next. */
    perStep: (key: keyof typeof counts) => atStep.slice(1).map((next, index) => next[key] - atStep[index]![key]),
  }
}

test('step 1,000 costs what step 10 does: one batch of the same size, and no reads', async () => {
  const { plan, perStep } = metered()
  expect(await (await plan(1002)).execute()).toMatchObject({ state: 'complete', lastCompletedStep: 1001 })

  expect(new Set(perStep('batches'))).toEqual(new Set([1]))
  expect(new Set(perStep('reads'))).toEqual(new Set([0]))
  const bytes = perStep('bytes')
  expect(bytes[10]).toBeLessThan(3000)
  // Counters gain digits.
  expect(Math.max(...bytes.slice(10)) - bytes[10]!).toBeLessThan(64)
})

test('an output is written once, and never again by later steps', async () => {
  const output = 'x'.repeat(20_000)
  const { plan, perStep, counts } = metered(output)
  await (await plan(20)).execute()
  expect(Math.min(...perStep('bytes'))).toBeGreaterThan(output.length)
  expect(Math.floor(counts.bytes / (20 * output.length))).toBe(1)
  expect(Math.max(...perStep('bytes'))).toBeLessThan(output.length + 3000)
})

test('plans that run together share their batches', async () => {
  const { plan, runtime, counts } = metered()
  await (await plan(10)).execute()
  counts.batches = 0

  const run = async () => (await runtime.plans.use('job')).execute()
  const outcomes = await Promise.all(Array.from({ length: 50 }, run))
  expect(outcomes.map(({ lastCompletedStep }) => lastCompletedStep)).toEqual(Array(50).fill(9))
  // Alone, their steps would take 500. How they fall into groups varies, so the bound is loose.
  expect(counts.batches).toBeLessThan(150)
})

test('once closed, the store holds under three times the outputs, and every one of them', async () => {
  const world = new World({ git: false })
  const output = 'x'.repeat(1024)
  const runtime = world.open({ actors: { worker: { execute: () => output } } })
  const plan = await world.plan(runtime, { executionActor: 'worker', steps: named(500) }, { projects: [] })
  await plan.execute()
  await runtime.close()

  const files = readdirSync(world.dataDir, { recursive: true, encoding: 'utf8' })
  const bytes = files.reduce((sum, file) => sum + statSync(join(world.dataDir, file)).size, 0)
  expect(bytes).toBeLessThan(3 * 500 * output.length)
  const finished = await eventsOf(await world.open().plans.get(plan.id), 'step.completed')
  expect(finished.map((event) => event.output)).toEqual(Array.from({ length: 500 }, () => output))
})

test('a plan makes four commits of its own: its creation, its start, and one behind each gate', async () => {
  const { plan, runtime, counts } = metered()
  await (await plan(10)).execute()
  counts.batches = 0
  expect(await (await runtime.plans.use('job')).execute()).toMatchObject({ state: 'complete' })
  expect(counts.batches).toBe(4 + 10)
})

test('turn 100 of a chat costs what turn 10 does: three commits, and as many reads', async () => {
  const { plan, perStep } = metered()
  const chat = await plan(0)
  for (let turn = 0; turn < 100; turn++) await chat.prompt('Go on', { run: true })
  expect(perStep('batches')).toEqual(Array(99).fill(3))
  expect(new Set(perStep('reads')).size).toBe(1)
})
