/** `planchart/testing`: for testing hosts, and stores of your own. */

export { storeCompliance } from '../store/compliance.ts'
export { type MemoryStore, memoryStore } from '../store/memory.ts'
export { type ManualClock, manualClock } from './manual-clock.ts'
export { type ContextOverrides, type TestContext, testContext } from './test-context.ts'
