import assert from 'node:assert/strict'
import { type Actor, createRuntime } from 'planchart'
import type { Engine, EngineOptions } from './engine.ts'

/** As `once`, a plan has one step, which makes a recorded call for each step of the workload. */
export async function open({ folder, step, variant }: EngineOptions): Promise<Engine> {
  let calls = 0
  const stepper: Actor = { execute: ({ index }) => step(index) }
  const caller: Actor = {
    async execute(_, ctx) {
      for (let index = 0; index < calls; index++) await ctx.once('step', () => step(index))
    },
  }
  const runtime = await createRuntime({ dataDir: folder, actors: { worker: variant === 'once' ? caller : stepper } })
  return {
    async define(count) {
      calls = count
      const length = variant === 'once' ? 1 : count
      const steps = Array.from({ length }, (_, index) => ({ name: `step-${index}` }))
      const action = { name: `steps-${count}`, description: 'Run the steps', executionActor: 'worker', steps }
      await runtime.actions.create(action, { update: true })
      return async () => {
        const plan = await runtime.plans.use(action.name)
        const { state, lastCompletedStep, errorMessage } = await plan.execute()
        assert.deepEqual([state, lastCompletedStep, errorMessage], ['complete', length - 1, null])
      }
    },
    close: () => runtime.close(),
  }
}
