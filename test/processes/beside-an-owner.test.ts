import { expect, test } from 'vitest'
import { crowd } from '../soak/crowd.ts'
import { at, checkpointOf, steps, until } from '../support/world.ts'
import { isAlive, Site, WAITS } from './site.ts'

test.each([
  ['writes flat out', 'local/flat-out'],
  ['blocks its event loop', 'local/blocking'],
])('reads and other plans work beside an owner that %s', async (_, executionActor) => {
  const site = new Site({ git: false })
  const runtime = site.open({ thread: true })
  const busy = await site.plan(runtime, { executionActor, steps: [{ name: 'first' }] }, { projects: [] })
  const other = await site.plan(runtime, { name: 'other', steps: steps('echo other >> $NOTES') }, { projects: [] })
  const owner = site.host({ planId: busy.id, method: 'execute' })
  await until(async () => (await busy.logs()).logs.length > 0)

  const follower = site.cli('plan', 'logs', busy.id, '--follow')
  await follower.prints('under way')
  expect(at((await site.json(0, 'plan', 'status', busy.id)).data)).toBe('execute/processing')
  expect(at((await site.json(0, 'plan', 'execute', other.id)).data)).toBe('execute/complete')
  expect((await site.json(0, 'plan', 'list')).data.plans.map(at)).toEqual(['execute/complete', 'execute/processing'])
  expect((await site.json(4, 'plan', 'execute', busy.id)).said).toContain(`process ${owner.pid} `)

  site.release()
  owner.child.stdin.end()
  expect([(await owner.done).code, (await follower.done).code]).toEqual([0, 0])
  expect([at(await busy.status()), (await busy.errors()).errors, site.noted()]).toEqual([
    'execute/complete',
    [],
    ['other'],
  ])
})

test.each([
  ['pause', 'execute/paused', 0],
  ['cancel', 'execute/cancelled', 0],
  ['replan', 'strategize/queued', -1],
  ['rollback', 'execute/queued', -1],
])('%s from a second process stops the owner and its step', async (verb, position, lastCompletedStep) => {
  const site = new Site({ git: false })
  const action = { steps: steps('true', `echo $$ >> $NOTES; ${WAITS}`) }
  const plan = await site.plan(site.open(), action, { projects: [] })
  const owner = site.cli('plan', 'execute', plan.id)
  const step = Number(await until(() => site.noted()[0]))

  const flags = { pause: ['--now'], rollback: [await checkpointOf(plan, -1), '--yes'] }[verb] ?? []
  const { data } = await site.json(0, 'plan', verb, plan.id, ...flags)
  expect([at(data), data.last_completed_step, isAlive(step)]).toEqual([position, lastCompletedStep, false])
  expect((await owner.done).code).toBe(5)
})

test('a process that is stopped while it holds the store is named, and goes on when it is continued', async () => {
  const site = new Site({ git: false })
  const runtime = site.open()
  const plan = await site.plan(runtime, { executionActor: 'local/flat-out', steps: [{ name: 'a' }] }, { projects: [] })
  const owner = site.host({ planId: plan.id, method: 'execute' })
  // Nobody else has asked for the store since, so the owner is sure to have it.
  await owner.prints('under way')
  owner.child.kill('SIGSTOP')
  expect((await site.json(4, 'plan', 'status', plan.id)).said).toContain(`which process ${owner.pid} holds`)

  site.release()
  owner.child.kill('SIGCONT')
  expect(at(JSON.parse((await owner.done).stdout))).toBe('execute/complete')
})

test('processes that share a data folder and a repository all land their plans', async () => {
  expect(await crowd(3, 2)).toEqual({ processes: 3, 'plans applied': 6 })
})
