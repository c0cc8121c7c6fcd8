import { expect, test } from 'vitest'
import type { Actor } from '../../index.ts'
import { served } from './client.ts'

test("Approve counts for the request that the page showed, also a step's own", async () => {
  const bot: Actor = { execute: async (_step, ctx) => [await ctx.approval('one', { n: 1 }), await ctx.approval('two')] }
  const { world, runtime, api } = await served({ actors: { bot } })
  const plan = await world.plan(runtime, { executionActor: 'bot', steps: [{ name: 'ask' }] }, { projects: [] })
  await plan.execute()
  const shown = async () => (await api(`plans/${plan.id}`)).view.waitingFor
  const { requestId: request, details } = await shown()
  expect(details).toEqual({ n: 1 })

  await api(`plans/${plan.id}/approve`, { request })
  await plan.wait()
  expect(await api(`plans/${plan.id}/approve`, { request })).toMatchObject({ status: 409 })
  await api(`plans/${plan.id}/approve`, { request: (await shown()).requestId })
  expect(await plan.wait()).toMatchObject({ state: 'complete' })
})

test("a parent's detail has the child that waits, with all that it is to be approved with, and the list says who is needed", async () => {
  const { world, runtime, api, follow } = await served()
  const steps = [
    { name: 'key', run: 'printf k-27 > "$PLAN_OUTPUT"' },
    { name: 'ci', waitFor: { signal: 'green' } },
    { name: 'ship', approval: true, from: ['key'], run: 'true' },
  ]
  await runtime.actions.create({ name: 'part', description: 'A part', steps })
  const children = { plans: [{ name: 'api', action: 'part' }] }
  const plan = await world.plan(runtime, { steps: [{ name: 'all', children }] }, { projects: [] })
  const child = await runtime.plans.get((await plan.execute()).childPlans[0].planId)
  expect((await api(`plans/${plan.id}`)).blockers).toMatchObject([{ name: 'api', held: { name: 'ci', call: 'green' } }])

  await api(`plans/${child.id}/signal`, { name: 'green', run: true })
  await child.wait()
  const [{ held, view }] = (await api(`plans/${plan.id}`)).blockers
  expect(held).toMatchObject({ name: 'ship', from: { key: 'k-27' } })
  const next = await follow('plans?heartbeat')
  expect((await next()).rows.map(({ need }) => need).sort()).toEqual(['approval', 'children'])
  expect(await next()).toEqual({ rows: [], removed: [], isCurrent: false })

  expect(await api(`plans/${child.id}/reject`, { request: view.waitingFor.requestId })).toMatchObject({ totalSteps: 2 })
})

test("a tool's call is titled from the model's reply, of which nothing else is sent", async () => {
  const call = { type: 'tool-call', toolCallId: 'call_1', toolName: 'write', input: '{"path":"a.ts","text":"secret"}' }
  const bot: Actor = { execute: (_step, ctx) => ctx.once('model', () => ({ content: [null, call] })) }
  const { world, runtime, api } = await served({ actors: { bot } })
  const plan = await world.plan(runtime, { executionActor: 'bot', steps: [{ name: 'work' }] }, { projects: [] })
  await plan.execute()
  const detail = await api(`plans/${plan.id}`)
  expect(detail.titles).toEqual({ call_1: 'write a.ts' })
  expect(JSON.stringify(detail)).not.toContain('secret')
})

test('steps are edited as text only, and only from those that were read', async () => {
  const { world, runtime, api } = await served()
  const plan = await world.plan(runtime, { steps: [{ name: 'old', run: 'true' }] }, { projects: [] })
  await plan.strategize()
  const { text, digest, next } = await api(`plans/${plan.id}/steps`)
  expect(next).toEqual([{ name: 'old', run: 'true' }])
  const edit = (steps) => api(`plans/${plan.id}/edit`, { steps, expect: digest })
  expect(await edit({ file: world.write('steps.yaml', text) })).toMatchObject({ status: 400 })
  expect(await edit(text.replace('old', 'new'))).toMatchObject({ status: 200 })
  expect(await edit(text)).toMatchObject({ status: 409 })
})
