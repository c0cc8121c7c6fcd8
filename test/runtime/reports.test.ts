import { expect, onTestFinished, test, vi } from 'vitest'
import { manualClock } from '../../actors/manual-clock.ts'
import { planMachine } from '../../machines/index.ts'
import { at, latch, steps, until, World } from '../support/world.ts'

const limited = () => Object.assign(new Error('Slow down'), { status: 429, headers: { 'retry-after': '40' } })

test('a report that the chart does not take fails the plan, and nothing runs unrecorded', async () => {
  const guard = vi.spyOn(planMachine.implementations.guards as Record<string, () => boolean>, 'hasStepsLeft')
  onTestFinished(() => guard.mockRestore())
  guard.mockImplementation(({ event }) => event.type === 'PREPARED')
  const world = new World({ git: false })
  const plan = await world.plan(world.open(), { steps: steps('echo ran >> $NOTES') }, { projects: [] })
  const { errorMessage } = await plan.execute()
  expect([errorMessage, world.noted()]).toEqual([expect.stringMatching(/does not take PREPARED in execute/), []])
})

test('the view says what is being done, in the order that the chart gives', async () => {
  const world = new World()
  const action = { setup: 'true', steps: steps('touch a'), validations: [{ name: 'tests', run: 'true' }] }
  const plan = await world.plan(world.open(), action)
  const seen: string[] = []
  plan.$view.subscribe(({ activity }) => activity && activity !== seen.at(-1) && seen.push(activity))
  await plan.execute()
  expect((await plan.rollback('base')).activity).toBeNull()
  await plan.execute({ through: 'apply' })
  const execute = ['checking', 'preparing', 'stepping', 'validating']
  const apply = ['checking', 'locking', 'merging', 'validating', 'committing']
  // Listed steps need no strategist, so that lasts for no commit.
  expect(seen).toEqual([...execute, 'restoring', ...execute, ...apply])
})

test.each(['the step', 'one call'])('the backoff of %s holds no slot, and waits for one to go on', async (what) => {
  const world = new World({ git: false })
  const [clock, other] = [manualClock(), latch()]
  let requests = 0
  const request = () => {
    if (requests++ === 0) throw limited()
  }
  const execute = (_, ctx) =>
    ctx.labels.is === 'other' ? other.opened : what === 'one call' ? ctx.call(request) : request()
  const runtime = world.open({ clock, concurrency: 1, actors: { bot: { execute } } })
  const first = await world.plan(runtime, { executionActor: 'bot', steps: [{ name: 'only' }] }, { projects: [] })
  const second = await runtime.plans.use('job', { labels: { is: 'other' } })
  const running = [first.execute(), second.execute()]
  await until(async () => (await second.status()).activity === 'stepping')
  await clock.advance(40_000)
  expect([(await first.status()).substate, requests]).toEqual(['backoff', 1])
  other.open()
  expect((await Promise.all(running)).map(at)).toEqual(['execute/complete', 'execute/complete'])
})

test('a backoff keeps its deadline when its host restarts', async () => {
  const world = new World({ git: false })
  const clock = manualClock()
  const execute = vi.fn().mockRejectedValueOnce(limited())
  const open = () => world.open({ clock, actors: { bot: { execute } } })
  const before = open()
  const { id } = await world.plan(before, { executionActor: 'bot', steps: [{ name: 'only' }] }, { projects: [] })
  void (await before.plans.get(id)).execute()
  await clock.nextTimer()
  await clock.advance(10_000)
  await before.close()

  const recovering = open().recover()
  expect([await clock.nextTimer(), execute.mock.calls.length]).toEqual([30_000, 1])
  await clock.advance(30_000)
  expect((await recovering).resumed.map(at)).toEqual(['execute/complete'])
})
