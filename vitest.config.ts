import { defineConfig } from 'vitest/config'
import { CLUSTER_ONLY } from './test/cluster/vitest.config.ts'

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/package/**', 'test/cluster/**', 'test/browser/**'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
    coverage: {
      include: ['index.ts', 'machines/**', 'store/**', 'actors/**', 'scripts/cli/**', 'scripts/visualizer/**/*.ts'],
      exclude: [...CLUSTER_ONLY, 'scripts/visualizer/page/**', 'scripts/visualizer/vite.config.ts'],
      reporter: ['text'],
      thresholds: { lines: 97 },
    },
  },
})
