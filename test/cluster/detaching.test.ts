import { expect, test } from 'vitest'
import { startWorker } from '../../actors/cluster/public.ts'
import { at, eventsOf, steps } from '../support/world.ts'
import { sql } from './database.ts'
import { HOLD, note, Team } from './team.ts'

test('a detached plan waits for a worker, and can be steered meanwhile', async () => {
  const team = await Team.gather()
  const [plan, dropped] = [
    await team.bare({ steps: steps(note('ran')) }),
    await team.bare({ steps: steps(note('no')) }),
  ]
  for (const each of [plan, dropped]) {
    expect(await each.execute({ detach: true })).toMatchObject({ state: 'queued', waitingFor: { reason: 'slot' } })
  }
  expect((await plan.prompt('Be brief')).waitingFor?.reason).toBe('slot')
  await expect(plan.execute()).rejects.toMatchObject({ code: 'ILLEGAL_STATE' })
  expect(await team.client.recover()).toEqual({ resumed: [], abandoned: [] })
  expect((await team.client.doctor()).findings).toEqual([])
  expect(at(await plan.pause())).toBe('strategize/paused')
  expect(at(await dropped.cancel())).toBe('strategize/cancelled')

  await plan.execute({ detach: true })
  await team.worker()
  expect(at(await plan.wait())).toBe('execute/complete')
  await plan.execute({ detach: true, through: 'apply' })
  expect(at(await plan.wait())).toBe('apply/applied')
  expect([team.noted(), team.errors]).toEqual([['ran'], []])
})

test('a plan whose job was lost is found in the journal', async () => {
  const team = await Team.gather()
  const plan = await team.bare({ steps: steps('true') })
  await plan.execute({ detach: true })
  await sql(team.url, 'DROP SCHEMA planchart_queue CASCADE')
  await team.worker()
  expect(at(await plan.wait())).toBe('execute/complete')
})

test('a plan at work is paused from another machine, and goes on there', async () => {
  const team = await Team.gather()
  const plan = await team.bare({ steps: steps(`${note('one')}; ${HOLD}`, note('two')) })
  await team.worker()
  await plan.execute({ detach: true })
  await team.hears(1)
  expect(at(await plan.pause({ now: true }))).toBe('execute/paused')
  team.fix()
  expect(at(await plan.resume())).toBe('execute/complete')
  expect(team.noted()).toEqual(['one', 'one', 'two'])
})

test('a drain lets the running step finish, and another worker runs the rest', async () => {
  const team = await Team.gather()
  const plan = await team.bare({ steps: steps(`${note('one')}; ${HOLD}`, note('two')) })
  const first = await team.worker()
  await plan.execute({ detach: true, through: 'apply' })
  await team.hears(1)
  const draining = first.drain()
  team.fix()
  await draining
  expect(await plan.status()).toMatchObject({ state: 'queued', lastCompletedStep: 0, waitingFor: { reason: 'slot' } })

  await team.worker()
  expect(at(await plan.wait())).toBe('apply/applied')
  expect([team.noted(), await eventsOf(plan, 'error.recorded')]).toEqual([['one', 'two'], []])
})

test('a worker that was taken for dead stops its step, and the plan moves on', async () => {
  const team = await Team.gather()
  const plan = await team.bare({ steps: steps(note('one'), `${note('two')}; ${HOLD}; ${note('done')}`) })
  await team.worker()
  await plan.execute({ detach: true })
  await team.hears(2)
  const waiting = plan.wait()
  await team.lapse(plan.id)
  await team.hears(3)
  team.fix()

  expect(at(await waiting)).toBe('execute/complete')
  expect(team.noted()).toEqual(['one', 'two', 'two', 'done'])
  expect((await plan.errors()).errors.map((error) => error.errorCategory)).toEqual(['interrupted'])
  expect(team.errors).toEqual([`Plan ${plan.id} was taken over by another process`])
})

test('a plan that keeps losing workers runs alone, and is given up after three more', async () => {
  const team = await Team.gather()
  const plan = await team.bare({ steps: steps(`${note('suspect')}; ${HOLD}`) })
  const bystander = await team.bare({ steps: steps(note('bystander')) })
  await team.worker()
  await plan.execute({ detach: true })
  for (const tries of [1, 2, 3, 4, 5]) {
    await team.hears(tries)
    if (tries === 5) await bystander.execute({ detach: true })
    await team.lapse(plan.id)
  }
  expect(await plan.wait()).toMatchObject({ state: 'errored', errorDetails: { errorCategory: 'interrupted' } })
  expect(at(await bystander.wait())).toBe('execute/complete')

  team.fix()
  await plan.resume({ detach: true })
  expect(at(await plan.wait())).toBe('execute/complete')
  expect(team.noted()).toEqual([...Array(5).fill('suspect'), 'bystander', 'suspect'])
})

test('detaching needs a shared store, and a worker functions to tell', async () => {
  const team = await Team.gather()
  const refusal = { code: 'INVALID_INPUT', message: expect.stringContaining('Workers need a shared store') }
  await expect(startWorker({ onRest: 1 as never })).rejects.toThrow('options.onRest')
  const plan = await team.plan(team.open(), {}, { projects: [] })
  await expect(plan.execute({ detach: true })).rejects.toMatchObject(refusal)
  expect((await plan.status()).substate).toBe('waiting')
})
