import { defineConfig } from 'vitest/config'
import { CLUSTER_ONLY } from './test/cluster/vitest.config.ts'
import { SlowestFirst } from './test/support/order.ts'
import { scratchFolder } from './test/support/scratch.ts'

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/package/**', 'test/cluster/**', 'test/browser/**', 'test/real-agents/**'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 3,
    // Loading the runtime takes a second, and no test replaces a module.
    isolate: false,
    sequence: { sequencer: SlowestFirst },
    // The tests start Node hundreds of times, and reach no host that it would need to read more certificates for.
    env: { TMPDIR: scratchFolder(), NODE_EXTRA_CA_CERTS: '' },
    coverage: {
      include: [
        'index.ts',
        'machines/**',
        'store/**',
        'actors/**',
        'scripts/{cli,mcp}/**',
        'scripts/visualizer/**/*.ts',
      ],
      exclude: [...CLUSTER_ONLY, 'scripts/visualizer/page/**', 'scripts/visualizer/vite.config.ts'],
      reporter: ['text'],
      thresholds: { lines: 97 },
    },
  },
})
