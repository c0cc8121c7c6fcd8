import assert from 'node:assert/strict'
import type { Actor, Runtime } from 'planchart'
import { REPEATS, timeMs, typicalMs } from './timing.ts'

/** The plans that are asked about. They are the oldest, so a search that starts from the newest passes all others. */
export interface Landmarks {
  erroredId: string
  /** Held before each of its steps, so that it can be resumed again and again. */
  heldId: string
}

export interface Memory {
  plans: number
  heapBytes: number
  residentBytes: number
}

const ERRORED = 20
const AT_ONCE = 200

const idle: Actor = { execute: () => undefined }
const failing: Actor = { execute: () => Promise.reject(new Error('This step always fails')) }

async function open(dataDir: string): Promise<Runtime> {
  const { createRuntime } = await import('planchart')
  return createRuntime({ dataDir, actors: { idle, failing } })
}

async function bringToRest(runtime: Runtime, action: string, expectedState: string): Promise<string> {
  const plan = await runtime.plans.use(action)
  assert.equal((await plan.execute()).state, expectedState)
  return plan.id
}

async function addLandmarks(runtime: Runtime, resumes: number): Promise<Landmarks> {
  const held = Array.from({ length: resumes + 1 }, (_, index) => ({ name: `step-${index}`, approval: true }))
  for (const [name, executionActor, steps] of [
    ['succeed', 'idle', [{ name: 'only' }]],
    ['fail', 'failing', [{ name: 'only' }]],
    ['hold', 'idle', held],
  ] as const) {
    await runtime.actions.create({ name, description: 'Fill the store', executionActor, steps })
  }
  const errored = await Promise.all(Array.from({ length: ERRORED }, () => bringToRest(runtime, 'fail', 'errored')))
  return { erroredId: String(errored[0]), heldId: await bringToRest(runtime, 'hold', 'paused') }
}

/** Runs plans in one runtime until the store has each of these sizes in turn, and notes the memory in use there. */
export async function fillStore(job: {
  dataDir: string
  sizes: number[]
  runs: number
}): Promise<Landmarks & { memory: Memory[] }> {
  const runtime = await open(job.dataDir)
  const landmarks = await addLandmarks(runtime, job.runs * REPEATS * 2)
  const memory: Memory[] = []
  let plans = ERRORED + 1
  for (const size of job.sizes) {
    while (plans < size) {
      const length = Math.min(AT_ONCE, size - plans)
      await Promise.all(Array.from({ length }, () => bringToRest(runtime, 'succeed', 'complete')))
      plans += length
    }
    assert(globalThis.gc, 'This probe needs --expose-gc')
    globalThis.gc()
    const { heapUsed, rss } = process.memoryUsage()
    memory.push({ plans, heapBytes: heapUsed, residentBytes: rss })
  }
  await runtime.close()
  return { ...landmarks, memory }
}

const QUERIES = {
  async status(runtime: Runtime, { erroredId }: Landmarks): Promise<void> {
    const plan = await runtime.plans.get(erroredId)
    assert.equal((await plan.status()).state, 'errored')
  },
  async list(runtime: Runtime): Promise<void> {
    const { plans } = await runtime.plans.list({ state: 'errored', limit: ERRORED })
    assert.equal(plans.length, ERRORED)
  },
  async resume(runtime: Runtime, { heldId }: Landmarks): Promise<void> {
    const plan = await runtime.plans.get(heldId)
    const before = plan.$view.get().lastCompletedStep
    assert.equal((await plan.resume()).lastCompletedStep, before + 1)
  },
}

export type Query = keyof typeof QUERIES

/** Times a query as a command pays for it, with the store opened and closed, and as a host that has it open does. */
export async function query(
  job: Landmarks & { dataDir: string; query: Query },
): Promise<{ wholeMs: number; callMs: number }> {
  const ask = QUERIES[job.query]
  const wholeMs = await typicalMs(() =>
    timeMs(async () => {
      const runtime = await open(job.dataDir)
      await ask(runtime, job)
      await runtime.close()
    }),
  )
  const runtime = await open(job.dataDir)
  const callMs = await typicalMs(() => timeMs(() => ask(runtime, job)))
  await runtime.close()
  return { wholeMs, callMs }
}
