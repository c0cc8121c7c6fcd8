import { expect, onTestFinished, test, vi } from 'vitest'
import type { PlanChanges, Runtime } from '../../index.ts'
import { levelStore } from '../../store/level/index.ts'
import { at, latch, steps, until, World } from '../support/world.ts'

const BARE = { projects: [] }

function watch(runtime: Runtime, signal?: AbortSignal) {
  const batches: PlanChanges[] = []
  const states = new Map<string, string>()
  const ended = (async () => {
    for await (const batch of runtime.plans.watch({ signal })) {
      batches.push(batch)
      for (const plan of batch.plans) states.set(plan.planId, at(plan))
      for (const planId of batch.removed) states.delete(planId)
    }
  })()
  return { batches, ended, sees: (planId: string, state?: string) => until(() => states.get(planId) === state) }
}

test('a watch gives every plan in pages, newest first, and ends with its signal', async () => {
  const runtime = new World({ git: false }).open()
  await runtime.actions.create({ name: 'job', description: 'A job' })
  const plans = await Promise.all(Array.from({ length: 260 }, () => runtime.plans.use('job')))
  const stop = new AbortController()
  const { batches, ended } = watch(runtime, stop.signal)
  await until(() => batches.at(-1)?.isCurrent)
  stop.abort()
  await ended
  expect(batches.map(({ plans, isCurrent }) => `${plans.length} ${isCurrent}`)).toEqual(['256 false', '4 true'])
  const ids = plans.map(({ id }) => id).sort()
  expect(batches.flatMap((batch) => batch.plans.map(({ planId }) => planId))).toEqual(ids.reverse())
})

test.each(['this', 'another'])('it sees %s runtime make, move and remove a plan, and ends on close', async (which) => {
  const world = new World({ git: false })
  const runtime = world.open()
  const worker = which === 'this' ? runtime : world.open()
  const { batches, sees, ended } = watch(runtime)
  await until(() => batches.length)
  const plan = await world.plan(worker, {}, BARE)
  await sees(plan.id, 'strategize/queued')
  await plan.cancel()
  await sees(plan.id, 'strategize/cancelled')
  await worker.gc({ olderThan: '0s' })
  await sees(plan.id, undefined)
  await runtime.close()
  await ended
  await watch(runtime).ended
})

test('it notices an owner that has died, and catches up after notices were missed', async () => {
  const world = new World({ git: false })
  const store = levelStore(world.dataDir, { thread: false })
  const subscribe = vi.spyOn(store, 'subscribe').mockReturnValue(() => {})
  const { batches, sees } = watch(world.open({ store }))
  await until(() => batches.length)

  const [started, finish] = [latch(), latch()]
  const execute = () => (started.open(), finish.opened)
  const worker = world.open({ actors: { 'local/slow': { execute } } })
  onTestFinished(() => finish.open())
  const plan = await world.plan(worker, { executionActor: 'local/slow', steps: [{ name: 'wait' }] }, BARE)
  void plan.execute()
  await started.opened
  subscribe.mock.calls[0]?.[0]({ kind: 'unknown' })
  await sees(plan.id, 'execute/processing')
  vi.spyOn(store, 'isAlive').mockResolvedValue(false)
  await sees(plan.id, 'execute/errored')
})

test('`moves` names what would do something now, with the event that each sends', async () => {
  const world = new World({ git: false })
  const plan = await world.plan(world.open(), { steps: steps('false') }, BARE)
  expect(await plan.moves()).toMatchObject({ strategize: 'START', execute: 'START' })
  await plan.execute()
  const legal = ['retry', 'resume', 'rollback', 'replan', 'sync', 'cancel', 'prompt', 'correct', 'edit', 'reload']
  expect(Object.keys(await plan.moves())).toEqual(legal)
  await plan.cancel()
  expect(await plan.moves()).toEqual({})
})
