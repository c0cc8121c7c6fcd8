import { expect, test, vi } from 'vitest'
import type { Actor } from '../../index.ts'
import { levelStore } from '../../store/level/index.ts'
import { World } from '../support/world.ts'

test('a step that delegates does not read the children of the steps before it', async () => {
  const world = new World({ git: false })
  const store = levelStore(world.dataDir, { thread: false })
  const list = vi.spyOn(store, 'list')
  const boss: Actor = {
    async execute(_step, ctx) {
      list.mockClear()
      await ctx.spawn([{ name: 'errand', action: 'errand' }])
      return list.mock.calls.length
    },
  }
  const runtime = world.open({ store, actors: { boss, runner: { execute() {} } } })
  await runtime.actions.create({ name: 'errand', executionActor: 'runner', steps: [{ name: 'run' }] })
  const action = { executionActor: 'boss', steps: [{ name: 'first' }, { name: 'second' }] }
  const plan = await world.plan(runtime, action, { projects: [] })
  expect((await plan.execute()).childPlans.map(({ state }) => state)).toEqual(['applied', 'applied'])
  expect((await plan.steps()).steps.map(({ output }) => output)).toEqual([0, 0])
})
