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
    env: {
      TMPDIR: scratchFolder(),
      // The tests start Node hundreds of times, and reach no host that it would need to read more certificates for.
      NODE_EXTRA_CA_CERTS: '',
      // Each git is forked from a worker, which copies the page tables of its heap. Huge pages have few.
      GLIBC_TUNABLES: 'glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1:glibc.malloc.top_pad=4194304',
    },
    setupFiles: 'test/support/setup.ts',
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
