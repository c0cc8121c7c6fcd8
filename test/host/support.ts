import { rmSync } from 'node:fs'
import { expect, onTestFinished } from 'vitest'
import { manualClock, memoryStore } from '../../actors/testing.ts'
import { createRuntime, type RuntimeOptions } from '../../index.ts'

/** Gives the function that opens a runtime. Each stands for one process, on one store and one clock. */
export function site() {
  const store = memoryStore()
  const clock = manualClock()
  // The last to be registered runs first, so the runtimes are closed by then.
  onTestFinished(() => rmSync(String(store.defaultDataDir), { recursive: true, force: true }))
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
