import { expect, test } from 'vitest'
import { manualClock } from '../../actors/testing.ts'
import type { Actor } from '../../index.ts'
import { at, latch, until, World } from '../support/world.ts'

test.each(['before', 'after'])('a plain pause lets a step finish, with a call that fails %s it', async (order) => {
  const world = new World({ git: false })
  const [clock, mayFail] = [manualClock(), latch()]
  let calls = 0
  async function request() {
    if (calls++ > 0) return 'answer'
    await mayFail.opened
    throw Object.assign(new Error('Busy'), { status: 503 })
  }
  const caller: Actor = { execute: (_step, ctx) => ctx.call(request) }
  const action = { executionActor: 'caller', steps: [{ name: 'ask' }, { name: 'more' }] }
  const plan = await world.plan(world.open({ clock, actors: { caller } }), action, { projects: [] })
  const run = plan.execute()
  await until(() => calls > 0)

  if (order === 'before') {
    mayFail.open()
    await clock.nextTimer()
  }
  const paused = plan.pause()
  await until(async () => ['finishing', null].includes((await plan.status()).substate))
  mayFail.open()
  await Promise.race([paused, clock.nextTimer().then((delayMs) => clock.advance(delayMs))])

  expect([at(await paused), (await run).lastCompletedStep]).toEqual(['execute/paused', 0])
  expect((await plan.steps()).steps.map(({ output }) => output)).toEqual(['answer', null])
})
