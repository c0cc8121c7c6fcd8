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
