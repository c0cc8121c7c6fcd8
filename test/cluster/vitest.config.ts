import { defineConfig } from 'vitest/config'

/** What only a server can exercise. Plain `npm test` leaves these out of its coverage. */
export const CLUSTER_ONLY = [
  'store/postgres/**',
  'actors/cluster/**',
  'actors/runtime/detached.ts',
  'scripts/cli/commands/cluster.ts',
]

export default defineConfig({
  test: {
    include: ['test/cluster/*.test.ts'],
    globalSetup: 'test/cluster/setup.ts',
    testTimeout: 120_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
    coverage: {
      include: CLUSTER_ONLY,
      // It runs from the build, in a thread of its own, where coverage does not reach.
      exclude: ['store/postgres/heartbeat.ts'],
      reporter: ['text'],
      thresholds: { lines: 95 },
    },
  },
})
