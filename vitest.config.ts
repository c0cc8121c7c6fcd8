import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/package/**'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
    coverage: {
      include: ['index.ts', 'machines/**', 'store/**', 'actors/**', 'scripts/cli/**'],
      reporter: ['text'],
      thresholds: { lines: 97 },
    },
  },
})
