import assert from 'node:assert/strict'
import { createRuntime } from 'planchart'
import type { Engine, EngineOptions } from './engine.ts'

export async function open({ folder, step }: EngineOptions): Promise<Engine> {
  const runtime = await createRuntime({ dataDir: folder, actors: { worker: { execute: ({ index }) => step(index) } } })
  return {
    async define(length) {
      const steps = Array.from({ length }, (_, index) => ({ name: `step-${index}` }))
      const action = { name: `steps-${length}`, description: 'Run the steps', executionActor: 'worker', steps }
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
