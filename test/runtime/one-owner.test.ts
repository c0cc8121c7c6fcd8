import { expect, test } from 'vitest'
import type { Actor, PlanHandle, Store } from '../../index.ts'
import { levelStore } from '../../store/level/index.ts'
import { at, checkpointOf, latch, steps, until, World } from '../support/world.ts'

/** A plan that is held in its second step, and its handle in a second runtime. */
async function running(world: World, options = {}) {
  const [reached, release] = [latch(), latch()]
  const execute: Actor['execute'] = async (step, ctx) => {
    world.write(step.name, 'x', ctx.cwd)
    if (step.name !== 'two') return
    ctx.signal.addEventListener('abort', () => release.open())
    reached.open()
    await release.opened
  }
  const actors = { doer: { execute } }
  const owner = world.open({ actors })
  const action = { executionActor: 'doer', steps: [{ name: 'one' }, { name: 'two' }, { name: 'three' }] }
  const plan = await world.plan(owner, action, options)
  const result = plan.execute()
  await reached.opened
  const second = world.open({ actors })
  return { owner, second, plan, result, release, other: await second.plans.get(plan.id) }
}

test('a second start is refused and names the owner', async () => {
  const { plan, other, release, result } = await running(new World())
  for (const handle of [plan, other]) {
    await expect(handle.execute()).rejects.toMatchObject({
      code: 'PLAN_OWNED',
      message: expect.stringContaining(`process ${process.pid}`),
    })
  }
  expect(at(await other.status())).toBe('execute/processing')
  await other.updateErrorDetails({ seen: true })
  release.open()
  expect(await result).toMatchObject({ state: 'complete', errorDetails: { seen: true } })
})

test.each([
  ['pause', (plan: PlanHandle) => plan.pause({ now: true }), 'execute/paused'],
  ['cancel', (plan: PlanHandle) => plan.cancel(), 'execute/cancelled'],
  ['replan', (plan: PlanHandle) => plan.replan(), 'strategize/queued'],
  ['rollback', async (plan: PlanHandle) => plan.rollback(await checkpointOf(plan, -1)), 'execute/queued'],
])('%s reaches the owner from another runtime, and what the step left is kept', async (_name, command, end) => {
  const { other, result } = await running(new World())
  expect([at(await command(other)), at(await result)]).toEqual([end, end])
  const partial = (await other.checkpoints()).checkpoints.at(-1)
  expect(partial).toMatchObject({ kind: 'partial', stepIndex: 1 })
  expect((await other.diff({ to: partial?.checkpointId })).files.map(({ path }) => path)).toEqual(['one', 'two'])
})

test('a plain pause lets the step finish', async () => {
  const { plan, release, result } = await running(new World(), { projects: [] })
  const pausing = plan.pause()
  await until(async () => (await plan.status()).substate === 'finishing')
  release.open()
  expect(await pausing).toMatchObject({ state: 'paused', lastCompletedStep: 1, waitingFor: { reason: 'command' } })
  expect(at(await result)).toBe('execute/paused')
  expect(at(await plan.execute())).toBe('execute/complete')
})

test.each(['resume', 'retry', 'apply'] as const)('of two calls to %s at once, one wins', async (verb) => {
  const world = new World()
  const plan = await world.plan(world.open(), {
    steps: steps('echo a > a; echo ran >> $NOTES; test $(wc -l < $NOTES) -gt 1'),
  })
  await plan.execute()
  if (verb === 'apply') await plan.retry()
  const other = await world.open().plans.get(plan.id)
  const outcomes = await Promise.allSettled([plan[verb](), other[verb]()])
  expect(outcomes.filter(({ status }) => status === 'rejected').length).toBeLessThanOrEqual(1)
  expect((await plan.status()).state).toBe(verb === 'apply' ? 'applied' : 'complete')
  expect([world.noted().length, world.git('rev-list', '--count', 'HEAD')]).toEqual([2, verb === 'apply' ? '2' : '1'])
})

test('close pauses what is running, and recover carries it on', async () => {
  const { owner, second, plan, result } = await running(new World())
  await owner.close()
  expect(await result).toMatchObject({ state: 'paused', waitingFor: { reason: 'shutdown' } })
  await expect(plan.resume()).rejects.toMatchObject({ code: 'CLOSED' })
  await expect(plan.status()).rejects.toMatchObject({ code: 'CLOSED' })
  expect(await second.recover()).toMatchObject({ resumed: [{ planId: plan.id, state: 'complete' }], abandoned: [] })
  expect(await second.recover()).toEqual({ resumed: [], abandoned: [] })
})

test('recover leaves alone a plan that is running elsewhere, or that a person paused', async () => {
  const { second, other, result } = await running(new World(), { projects: [] })
  expect((await second.recover()).resumed).toEqual([])
  await other.pause({ now: true })
  expect([(await second.recover()).resumed, at(await result)]).toEqual([[], 'execute/paused'])
})

test('plans past the concurrency wait their turn, and can be stopped while they wait', async () => {
  const world = new World()
  const release = latch()
  const order: string[] = []
  const execute: Actor['execute'] = (_step, ctx) => {
    order.push(ctx.planId)
    return release.opened
  }
  const runtime = world.open({ concurrency: 1, actors: { doer: { execute } } })
  const use = () => world.plan(runtime, { steps: [{ name: 'do', actor: 'doer' }] }, { projects: [] })
  const [a, b, c] = [await use(), await use(), await use()]
  const results = [a.execute(), b.execute(), c.execute()]
  await until(async () => (await c.status()).waitingFor?.reason === 'slot')
  await b.pause()
  release.open()
  expect((await Promise.all(results)).map(at)).toEqual(['execute/complete', 'strategize/paused', 'execute/complete'])
  expect(order).toEqual([a.id, c.id])
})

test('a write that fails stops the plan where it was acknowledged, and it goes on afterwards', async () => {
  const world = new World()
  let isFull = false
  const fault = (point: string) => {
    if (point === 'step.captured' && world.noted().length === 2) isFull = true
    if (point === 'commit.before' && isFull) throw new Error('no space left')
  }
  const runtime = world.open({}, { fault })
  const plan = await world.plan(runtime, { steps: steps('echo 0 >> $NOTES', 'echo 1 >> $NOTES; echo x >> x') })
  await expect(plan.execute()).rejects.toThrow('no space left')
  expect(await plan.status()).toMatchObject({
    state: 'errored',
    lastCompletedStep: 0,
    errorDetails: { errorCategory: 'interrupted' },
  })
  expect((await plan.errors()).errors).toHaveLength(1)
  expect((await runtime.plans.list({ state: 'errored' })).plans).toHaveLength(1)
  expect((await runtime.plans.list({ state: 'processing' })).plans).toHaveLength(0)

  isFull = false
  const { state, sandboxPath } = await plan.resume()
  expect([state, world.noted(), world.read('x', sandboxPath)]).toEqual(['complete', ['0', '1', '1'], 'x\n'])
  expect((await plan.errors()).errors).toHaveLength(1)
})

test('a reply that the owner cannot write at first still arrives', async () => {
  const world = new World({ git: false })
  const real = levelStore(world.dataDir, { thread: false })
  let failures = 2
  const putDocument: Store['putDocument'] = (collection, key, value, expected) =>
    Object(value).reply && failures-- > 0
      ? Promise.reject(new Error('full'))
      : real.putDocument(collection, key, value, expected)
  const owner = world.open({ store: { ...real, putDocument } })
  const plan = await world.plan(owner, { steps: steps('echo started >> $NOTES; sleep 600') }, { projects: [] })
  const result = plan.execute()
  await until(() => world.noted().length > 0)
  const other = await world.open().plans.get(plan.id)
  expect([at(await other.cancel()), at(await result), failures]).toEqual(['execute/cancelled', 'execute/cancelled', -1])
})
