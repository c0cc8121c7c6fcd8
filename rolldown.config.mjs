// Loading some 170 small ES modules takes longer than `planchart plan status` does, so the build ends by pointing
// the bin at a CommonJS bundle of our own code. Dependencies stay outside it, and `import()` still loads on demand.
// A bundled module has another `import.meta.url`: find files through the package's `imports`, not by a relative URL.
const BIN = `#!/usr/bin/env node
import { createRequire } from 'node:module'

const { main } = createRequire(import.meta.url)('./bundle/main.cjs')
process.exitCode = await main(process.argv.slice(2), process)
`

export default {
  input: './scripts/cli/main.ts',
  platform: 'node',
  external: /^[^./]/,
  output: {
    dir: 'dist/scripts/cli',
    format: 'cjs',
    entryFileNames: 'bundle/[name].cjs',
    chunkFileNames: 'bundle/[name].cjs',
  },
  plugins: [
    {
      name: 'bin',
      generateBundle() {
        this.emitFile({ type: 'asset', fileName: 'bin.js', source: BIN })
      },
    },
  ],
}
