import { defineConfig } from 'vitest/config'

export default defineConfig({
  // A file may have no test for the agents that were chosen.
  test: { include: ['test/real-agents/*.test.ts'], passWithNoTests: true, testTimeout: 300_000, maxWorkers: 2 },
})
