import { expect, test } from 'vitest'
import { manualClock } from '../../actors/manual-clock.ts'
import { at, eventsOf, steps, until, World } from '../support/world.ts'

const DAY_MS = 24 * 3_600_000

async function start(action, execute?) {
  const world = new World({ git: false })
  const clock = manualClock()
  const runtime = world.open({ clock, concurrency: 1, actors: execute && { bot: { execute } } })
  const full = execute ? { executionActor: 'bot', steps: [{ name: 'only' }], ...action } : action
  const plan = await world.plan(runtime, full, { projects: [] })
  const outputs = async () => (await plan.steps()).steps.map(({ output }) => output)
  return { world, clock, runtime, plan, outputs }
}

test('a long sleep ends the try, is not cut short, and counts towards no limit', async () => {
  let tries = 0
  const { clock, plan } = await start({ budget: { maxDuration: '1m' } }, async (_, ctx) => {
    tries++
    await ctx.sleep('first', '3d')
    await ctx.sleep('second', '3d')
  })
  const { state, waitingFor, errorDetails } = await plan.execute({ through: 'apply' })
  const end = new Date(clock.now() + 3 * DAY_MS).toISOString()
  expect([state, waitingFor, errorDetails]).toMatchObject(['paused', { reason: 'timer', until: end, step: 0 }, null])
  await clock.advance(DAY_MS)
  for (const move of ['execute', 'resume', 'carryOn'] as const) expect((await plan[move]()).waitingFor?.until).toBe(end)
  await clock.advance(2 * DAY_MS)
  expect([at(await plan.resume()), tries]).toEqual(['execute/paused', 2])
  expect(at(await plan.resume({ now: true }))).toBe('apply/applied')
})

test('a short sleep is sat out in place, with no slot and no timeout', async () => {
  let tries = 0
  const action = { steps: [{ name: 'only', timeout: '10s' }] }
  const { clock, runtime, plan } = await start(action, (_, ctx) =>
    ctx.labels.is ? 0 : (tries++, ctx.sleep('nap', '50s')),
  )
  const running = plan.execute()
  await until(async () => (await plan.status()).waitingFor?.reason === 'timer')
  expect(at(await (await runtime.plans.use('job', { labels: { is: 'other' } })).execute())).toBe('execute/complete')
  await clock.advance(50_000)
  expect([await running, tries]).toMatchObject([{ state: 'complete', usage: { durationMs: 0 } }, 1])
})

test('signals are taken in order, also if they came early, and one id counts once', async () => {
  const { plan, outputs } = await start({}, async (_, ctx) => [
    await ctx.waitFor('ci'),
    await ctx.waitFor('ci'),
    await ctx.waitFor('ci'),
  ])
  await plan.signal('ci', 1, { id: 'a' })
  await plan.signal('ci', 'again', { id: 'a' })
  await plan.signal('ci', 2)
  expect((await plan.execute()).waitingFor).toMatchObject({ reason: 'signal', signal: 'ci', until: null })
  expect(at(await plan.signal('other', 0, { run: true }))).toBe('execute/paused')
  expect(at(await plan.signal('ci', 3, { run: true }))).toBe('execute/complete')
  expect(await outputs()).toEqual([[{ payload: 1 }, { payload: 2 }, { payload: 3 }]])
  await plan.apply()
  await expect(plan.signal('ci')).rejects.toMatchObject({ code: 'ILLEGAL_STATE' })
})

test.each([
  [DAY_MS - 1, { payload: 'green' }],
  [DAY_MS + 1, { timedOut: true }],
])('a signal after %i ms gives %j, however late the plan wakes', async (delayMs, expected) => {
  const { clock, plan, outputs } = await start({}, (_, ctx) => ctx.waitFor('ci', { timeout: '1d' }))
  await plan.execute()
  await clock.advance(delayMs)
  await plan.signal('ci', 'green')
  await clock.advance(9 * DAY_MS)
  await plan.resume()
  expect(await outputs()).toEqual([expected])
})

test('a dropped wait gives its signal back, and one that was rolled back needs another', async () => {
  const { plan, outputs } = await start({}, async (_, ctx) => {
    const { payload } = await ctx.waitFor('ci')
    if (ctx.attempt === 1) throw new Error('No')
    return payload
  })
  await plan.signal('ci', 'first')
  await plan.execute()
  await plan.retry({ fresh: true })
  expect(await outputs()).toEqual(['first'])
  await plan.rollback('base')
  expect((await plan.execute()).waitingFor?.reason).toBe('signal')
})

test('steps sleep, wait, and pass their outputs on; a timeout fails the step, and a retry waits anew', async () => {
  const { world, clock, plan, outputs } = await start({
    steps: [
      { name: 'make vm', run: 'echo vm-1 > "$PLAN_OUTPUT"' },
      { name: 'settle', sleep: '10m' },
      { name: 'ci', waitFor: { signal: 'ci', timeout: '3d' } },
      { name: 'use', from: ['make vm', 'ci'], run: 'echo "$PLAN_FROM_MAKE_VM $PLAN_FROM_CI" > $NOTES' },
    ],
  })
  await plan.execute()
  await plan.resume({ now: true })
  await clock.advance(4 * DAY_MS)
  expect((await plan.resume()).errorMessage).toMatch(/^No signal "ci" came/)
  expect((await plan.retry()).waitingFor?.until).toBe(new Date(clock.now() + 3 * DAY_MS).toISOString())
  await plan.signal('ci', { green: true }, { run: true })
  expect([await outputs(), world.noted()]).toEqual([['vm-1\n', null, { green: true }, null], ['vm-1 {"green":true}']])
})

test('an approval is for one request: resume does not give it, and a rejection is a result', async () => {
  const { world, plan, outputs } = await start({}, async (_, ctx) => [
    await ctx.approval('go', { vm: 1 }),
    await ctx.approval('go', { vm: 2 }),
  ])
  const { waitingFor } = await plan.execute()
  expect([waitingFor?.details, (await plan.resume()).waitingFor]).toEqual([{ vm: 1 }, waitingFor])
  const request = String(waitingFor?.requestId)
  expect((await plan.approve({ request, by: 'ops' })).waitingFor?.details).toEqual({ vm: 2 })
  await expect(plan.approve({ request })).rejects.toMatchObject({ code: 'ILLEGAL_STATE' })

  const elsewhere = await world.open().plans.get(plan.id)
  expect(await elsewhere.reject({ reason: 'Not today' })).toMatchObject({
    state: 'paused',
    waitingFor: { reason: 'command' },
  })
  await plan.resume()
  expect(await outputs()).toEqual([
    [
      { approved: true, by: 'ops', reason: null },
      { approved: false, by: null, reason: 'Not today' },
    ],
  ])
  expect((await eventsOf(plan, 'approval.decided'))[0]).toMatchObject({
    requestId: request,
    by: 'ops',
    details: { vm: 1 },
  })
})

test('a held step that has changed asks again, and one that is rejected stays out', async () => {
  const action = (run: string) => ({
    name: 'job',
    steps: [{ name: 'deploy', approval: true, run }, ...steps('test $PLAN_ATTEMPT = 4')],
  })
  const { world, runtime, plan } = await start(action('exit 1'))
  await plan.execute()
  await plan.resume()
  expect(at(await plan.retry())).toBe('execute/errored')
  await runtime.actions.create(action('echo ran > $NOTES'), { update: true })
  expect((await plan.retry({ reload: true })).waitingFor).toMatchObject({
    reason: 'approval',
    details: { run: 'echo ran > $NOTES' },
  })
  expect(await plan.reject()).toMatchObject({ state: 'paused', totalSteps: 1, waitingFor: { reason: 'command' } })
  await plan.resume()
  expect([at(await plan.retry({ reload: true })), world.noted()]).toEqual(['execute/complete', []])
})

test('an answer is for the question that was asked', async () => {
  const { plan } = await start({ steps: [{ name: 'a' }, { name: 'b' }] }, ({ name }, ctx) =>
    ctx.requestInput(`${name}?`),
  )
  const request = String((await plan.execute()).waitingFor?.requestId)
  expect((await plan.prompt('Yes', { request, run: true })).waitingFor?.question).toBe('b?')
  await expect(plan.prompt('Yes', { request })).rejects.toMatchObject({ code: 'ILLEGAL_STATE' })
})

test("a child's wait holds its parent, whose advice leads to it", async () => {
  const { runtime, plan } = await start({
    steps: [{ name: 'all', children: { plans: [{ name: 'one', action: 'kid' }] } }],
  })
  await runtime.actions.create({ name: 'kid', steps: [{ name: 'ci', waitFor: 'ci' }] })
  const { nextCommands, childPlans } = await plan.execute()
  expect(nextCommands[0]).toContain(`plan signal ${childPlans[0].planId} ci`)
  expect(at(await plan.resume())).toBe('execute/paused')
  await (await runtime.plans.get(childPlans[0].planId)).signal('ci')
  expect(at(await plan.resume())).toBe('execute/complete')
})

test('a child whose signal comes does not wait for a sibling that is still at work', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  await runtime.actions.create({ name: 'waits', steps: [{ name: 'ci', waitFor: 'ci' }, ...steps('touch $NOTES')] })
  await runtime.actions.create({ name: 'works', steps: steps('until test -e $NOTES; do sleep 0.02; done') })
  const plans = ['waits', 'works'].map((name) => ({ name, action: name }))
  const plan = await world.plan(runtime, { steps: [{ name: 'all', children: { plans } }] }, { projects: [] })
  const running = plan.execute()
  const { planId } = await until(async () => (await plan.status()).childPlans.find(({ state }) => state === 'paused'))
  await (await runtime.plans.get(planId)).signal('ci')
  expect(at(await running)).toBe('execute/complete')
})
