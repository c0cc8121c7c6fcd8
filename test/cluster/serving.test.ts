import { expect, test } from 'vitest'
import { postgresStore } from '../../actors/cluster/public.ts'
import { manualClock } from '../../actors/manual-clock.ts'
import type { PlanHandle } from '../../index.ts'
import { at, eventsOf, steps, until } from '../support/world.ts'
import { travelsWhole } from '../upkeep/durable-plan.ts'
import { emptyDatabase } from './database.ts'
import { HOLD, note, Team } from './team.ts'

const reaches = (plan: PlanHandle, place: string) => until(async () => at(await plan.status()) === place)

test('exactly one worker wakes each plan, and only one that has its actor', async () => {
  const team = await Team.gather()
  const tries: string[] = []
  const actors = { bot: { execute: (_, ctx) => (tries.push(ctx.planId), ctx.waitFor('ci')) } }
  const rested: string[] = []
  const onRest = ({ planId }) => void rested.push(planId)
  await team.worker({ actors, onRest })
  const plans = [await team.bare({ executionActor: 'bot', steps: [{ name: 'only' }] })]
  while (plans.length < 6) plans.push(await team.client.plans.use('job'))
  for (const plan of plans) await plan.execute({ detach: true, through: 'apply' })
  await until(() => rested.length === plans.length)
  await Promise.all([team.worker({ actors, onRest }), team.worker({ actors, onRest }), team.worker({ onRest })])
  await Promise.all(plans.map((plan) => plan.signal('ci')))
  for (const plan of plans) await reaches(plan, 'apply/applied')
  await until(() => rested.length >= 2 * plans.length)
  const twice = plans.flatMap(({ id }) => [id, id]).sort()
  expect([tries.sort(), rested.sort(), team.errors]).toEqual([twice, twice, []])
})

test("a worker's slot is free while its plan sleeps in place or backs off", async () => {
  const team = await Team.gather()
  const clock = manualClock(Date.now())
  const busy = Object.assign(new Error('busy'), { status: 503 })
  let calls = 0
  const execute = (_, ctx) => ctx.call(async () => (calls++ === 0 ? Promise.reject(busy) : 'answer'))
  await team.worker({ clock, concurrency: 1, actors: { bot: { execute } } })
  const plans: PlanHandle[] = []
  for (const step of [{ sleep: '30s' }, { actor: 'bot' }, { run: 'true' }]) {
    plans.push(await team.bare({ steps: [{ name: 'only', ...step }] }))
    await plans.at(-1)?.execute({ detach: true })
  }
  await reaches(plans[2], 'execute/complete')
  const waits = await Promise.all(plans.slice(0, 2).map(async (plan) => (await plan.status()).state))
  expect([waits, calls]).toEqual([['processing', 'processing'], 1])
  await clock.advance(60_000)
  for (const plan of plans) await reaches(plan, 'execute/complete')
})

test('workers finish the undos of a detached plan, also those of a lost worker', async () => {
  const team = await Team.gather()
  const undo = `test -e "$NOTES.mended"; ${note('undo')}; ${HOLD}`
  const plan = await team.bare({ shell: 'bash', steps: [{ name: 'make', run: 'true', undo }] })
  await plan.execute()
  expect(at(await plan.cancel())).toBe('execute/errored')
  team.write('notes.mended', '', team.root)
  await plan.retry({ detach: true })
  expect(team.noted()).toEqual([])
  await team.worker()
  await team.hears(1)
  await team.lapse(plan.id)
  await team.hears(2)
  team.write('notes.fixed', '', team.root)
  await reaches(plan, 'execute/cancelled')
  expect(await eventsOf(plan, 'undo.completed')).toHaveLength(1)
})

test('a detached retry from the start leaves its undos to the workers', async () => {
  const team = await Team.gather()
  const plan = await team.bare({
    steps: [{ name: 'make', run: note('make'), undo: note('undo') }, ...steps('test -e "$NOTES.fixed"')],
  })
  await plan.execute()
  team.write('notes.fixed', '', team.root)
  await plan.retry({ fromStart: true, detach: true })
  expect(team.noted()).toEqual(['make'])
  await team.worker()
  await reaches(plan, 'execute/complete')
  expect(team.noted()).toEqual(['make', 'undo', 'make'])
})

test('calls, waits, signals and undos travel to PostgreSQL and back', async () => {
  const team = await Team.gather()
  await travelsWhole(team, [{ store: postgresStore(team.url) }, {}, { store: postgresStore(await emptyDatabase()) }])
})
