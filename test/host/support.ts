import { expect, onTestFinished } from 'vitest'
import { manualClock, memoryStore } from '../../actors/testing.ts'
import { createRuntime, type RuntimeOptions } from '../../index.ts'

/** Gives the function that opens a runtime. Each stands for one process, on one store and one clock. */
export function site() {
  const store = memoryStore()
  const clock = manualClock()
  async function open(options: RuntimeOptions = {}) {
    const runtime = await createRuntime({ store: store.connect(), clock, ...options })
    onTestFinished(() => runtime.close())
    return runtime
  }
  return { open, clock }
}

export const refused = (code: string, text: string | RegExp) => ({
  code,
  message: typeof text === 'string' ? expect.stringContaining(text) : expect.stringMatching(text),
})
