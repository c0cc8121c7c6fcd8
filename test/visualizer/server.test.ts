import { expect, test } from 'vitest'
import { at, checkpointOf, latch, steps, until } from '../support/world.ts'
import { served } from './client.ts'

const BARE = { projects: [] }

test('the list starts with every plan, and goes on with what another runtime does', async () => {
  const { world, follow } = await served()
  const plan = await world.plan(world.open(), {}, BARE)
  const next = await follow('plans')
  expect(await next()).toMatchObject({ rows: [{ planId: plan.id, state: 'queued', stepsDone: 0 }], isCurrent: true })
  await plan.cancel()
  await until(async () => (await next()).rows[0].state === 'cancelled')
})

test('a plan is read in full, moved, and refused what the chart refuses', async () => {
  const { world, runtime, api } = await served({ git: true })
  const plan = await world.plan(runtime, { steps: steps('echo a > a', 'seq 150000 > b') })
  const path = `plans/${plan.id}`
  await plan.execute()
  const first = await checkpointOf(plan, 0)
  expect(await api(`${path}/diff?to=${first}`)).toMatchObject({ files: [{ path: 'a' }], isCut: false })
  expect(await api(`${path}/diff?from=${first}`)).toMatchObject({ files: [{ path: 'b' }], isCut: true })

  const { events, moves } = await api(path)
  expect(events.map(({ sequence }) => sequence)).toEqual((await plan.events()).events.map(({ sequence }) => sequence))
  expect(moves).toMatchObject({ apply: 'ADVANCE', rollback: 'ROLLBACK' })
  expect(await api(`${path}?after=${events.length}`)).toMatchObject({ events: [], superseded: [] })

  for (const move of ['retry', 'resume', 'pause']) expect((await api(`${path}/${move}`, {})).status).toBe(409)
  expect(await api(`${path}/constructor`, {})).toMatchObject({ status: 404 })
  expect(await api(`${path}/prompt`, { text: 7 })).toMatchObject({ status: 400 })
  expect(await api(`${path}/apply`, { expectCheckpoint: first })).toMatchObject({ status: 409 })
  expect(await api('plans/ZZZZZZ')).toMatchObject({ status: 404 })

  const second = await checkpointOf(plan, 1)
  const preview = await api(`${path}/rollback`, { checkpointId: first, dryRun: true })
  expect(preview).toMatchObject({ state: 'complete', impact: { stepsUndone: ['step-1'] } })
  expect(await api(`${path}/rollback`, { checkpointId: first })).toMatchObject({ state: 'queued' })
  expect((await api(path)).superseded).toEqual([second])
  expect(await api(`${path}/sync`, {})).toMatchObject({ conflicts: [] })
})

test('a move answers once work has begun, logs follow it, and closing the server leaves it running', async () => {
  const [printed, more, finish] = [latch(), latch(), latch()]
  async function execute(_step, ctx) {
    for (const letter of 'abcdef') ctx.log(letter.repeat(60_000))
    printed.open()
    await more.opened
    ctx.log('later')
    await finish.opened
  }
  const { world, runtime, visualizer, api, follow } = await served({ actors: { 'local/slow': { execute } } })
  const plan = await world.plan(runtime, { executionActor: 'local/slow', steps: [{ name: 'a' }, { name: 'b' }] }, BARE)
  expect(await api(`plans/${plan.id}/execute`, {})).toEqual({ status: 200 })
  await printed.opened
  await until(async () => (await plan.logs()).logs.at(-1)?.text.endsWith('f\n'))

  const next = await follow(`plans/${plan.id}/logs`)
  const tail = (await next()).map(({ text }) => text).join('')
  expect([tail.includes('a'), tail.endsWith('f\n')]).toEqual([false, true])
  more.open()
  expect(await next()).toMatchObject([{ text: 'later\n' }])

  expect(await api(`plans/${plan.id}/pause`, {})).toEqual({ status: 200 })
  await visualizer.close()
  finish.open()
  await until(async () => at(await plan.status()) === 'execute/paused')
  expect((await plan.status()).lastCompletedStep).toBe(0)
})
