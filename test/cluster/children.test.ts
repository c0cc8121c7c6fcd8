import { expect, test } from 'vitest'
import { at, eventsOf, steps, until } from '../support/world.ts'
import { HOLD, note, Team } from './team.ts'

async function family(team: Team, run: string, names = ['a', 'b']) {
  await team.client.actions.create({ name: 'part', steps: steps(run) })
  const plans = names.map((name) => ({ name, action: 'part' }))
  return team.bare({ steps: [{ name: 'all', children: { plans } }] })
}

test('children spread over the workers, and their parent holds no slot', async () => {
  const team = await Team.gather()
  const parent = await family(team, `${note('"$PWD"')}; ${HOLD}`)
  await Promise.all([team.worker({ concurrency: 1 }), team.worker({ concurrency: 1 })])
  await parent.execute({ detach: true })
  await team.hears(2)
  team.fix()

  const { childPlans, state } = await parent.wait()
  expect([state, ...childPlans.map(at)]).toEqual(['complete', 'apply/applied', 'apply/applied'])
  expect(
    team
      .noted()
      .map((cwd) => String(/worker-\d/.exec(cwd)))
      .sort(),
  ).toEqual(['worker-1', 'worker-2'])
})

test('a child whose worker died is waited for, and so is one whose parent changes workers', async () => {
  const team = await Team.gather()
  const parent = await family(team, `${note('ran')}; ${HOLD}`, ['a'])
  const first = await team.worker()
  await parent.execute({ detach: true })
  await team.hears(1)
  await team.worker()
  await first.close()
  await team.hears(2)
  await until(async () => (await parent.status()).waitingFor?.reason === 'children')
  await team.lapse(String((await parent.status()).childPlans[0]?.planId))
  await team.hears(3)
  team.fix()

  expect(at(await parent.wait())).toBe('execute/complete')
  const errors = await eventsOf(parent, 'error.recorded')
  expect(errors.filter(({ error }) => error.category !== 'interrupted')).toEqual([])
})

test('cancelling a parent that is in the queue stops its children', async () => {
  const team = await Team.gather()
  const parent = await family(team, `${note('ran')}; ${HOLD}`)
  const worker = await team.worker()
  await parent.execute({ detach: true })
  await team.hears(2)
  await worker.close()
  const { childPlans } = await parent.cancel()
  expect(childPlans.map(({ state }) => state)).toEqual(['cancelled', 'cancelled'])
})

test('a detached retry passes its reload on to the child that failed', async () => {
  const team = await Team.gather()
  const parent = await family(team, 'false', ['a'])
  await team.worker()
  await parent.execute({ detach: true })
  expect((await parent.wait()).errorMessage).toContain('Child "a"')

  await team.client.actions.create({ name: 'part', steps: steps('true') }, { update: true })
  await parent.retry({ reload: true, detach: true })
  expect(at(await parent.wait())).toBe('execute/complete')
})
