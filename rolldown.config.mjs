// Loading some 200 small ES modules takes longer than `planchart plan status` does, so the build ends by replacing each
// entry point with a bundle of our own code. Most dependencies stay outside, and `import()` still loads on demand.
// A bundled module has another `import.meta.url`: find files through the package's `imports`, not by a relative URL.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import manifest from './package.json' with { type: 'json' }

const shared = { platform: 'node', external: /^[^./]/ }

/** They are built together, so that each class exists once however a host reaches it. */
const entryPoints = Object.values({ ...manifest.exports, ...manifest.imports })
  .filter((file) => file.endsWith('.js'))
  .map((file) => file.slice('./dist/'.length, -'.js'.length))

/** Editors read these from the installed package. They come from the validators that were just built. */
const schemas = {
  name: 'schemas',
  async writeBundle() {
    const { fileSchema } = await import(pathToFileURL('dist/index.js').href)
    mkdirSync('dist/schemas', { recursive: true })
    for (const kind of ['action', 'actor', 'config']) {
      writeFileSync(`dist/schemas/${kind}.json`, `${JSON.stringify(await fileSchema(kind), null, 2)}\n`)
    }
  },
}

const library = {
  ...shared,
  input: Object.fromEntries(entryPoints.map((name) => [name, `./${name}.ts`])),
  output: { dir: 'dist', format: 'esm', chunkFileNames: 'bundle/[name].js' },
  plugins: [schemas],
}

const BIN = `#!/usr/bin/env node
import { createRequire } from 'node:module'

const { main } = createRequire(import.meta.url)('./bundle/main.cjs')
process.exitCode = await main(process.argv.slice(2), process)
`

/** Every command loads these, so the command line holds its own copy of them. */
const INLINED = ['commander', 'nanostores', 'picocolors', 'ulid', 'xstate']

const licenceOf = (name) => `## ${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, 'utf8')}`

/** CommonJS starts sooner still. */
const cli = {
  ...shared,
  external: (id) => shared.external.test(id) && !INLINED.includes(id),
  input: './scripts/cli/main.ts',
  output: {
    dir: 'dist/scripts/cli',
    format: 'cjs',
    comments: false,
    entryFileNames: 'bundle/[name].cjs',
    chunkFileNames: 'bundle/[name].cjs',
  },
  plugins: [
    {
      name: 'bin',
      generateBundle() {
        this.emitFile({ type: 'asset', fileName: 'bin.js', source: BIN })
        this.emitFile({ type: 'asset', fileName: 'bundle/licenses.md', source: INLINED.map(licenceOf).join('\n') })
      },
    },
  ],
}

export default [library, cli]
