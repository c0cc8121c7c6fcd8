// Loading some 200 small ES modules takes longer than `planchart plan status` does, so the build ends by replacing each
// entry point with a bundle of our own code. Most dependencies stay outside, and `import()` still loads on demand.
// A bundled module has another `import.meta.url`: find files through the package's `imports`, not by a relative URL.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { parseSync } from 'rolldown/utils'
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
import { fileURLToPath } from 'node:url'

const { CodeCache } = createRequire(import.meta.url)('./bundle/code-cache.cjs')
const argv = process.argv.slice(2)
const cache = new CodeCache(fileURLToPath(new URL('bundle', import.meta.url)), argv)
process.exitCode = await cache.load('main.cjs').main(argv, process)
if (process.exitCode === 0 && !process.env.NODE_DISABLE_COMPILE_CACHE) cache.save()
`

/** Most commands load these, so the command line holds its own copy of them. */
const INLINED = ['commander', 'fastest-levenshtein', 'ms', 'nanostores', 'picocolors', 'ulid', 'xstate', 'yaml', 'zod']

function licenceOf(name) {
  const file = readdirSync(`node_modules/${name}`).find((each) => /^license/i.test(each))
  return `## ${name}\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}`
}

/** See scripts/cli/code-cache.ts. */
function withImportModule(code) {
  const starts = parseSync('chunk.cjs', code).module.dynamicImports.map(({ start }) => start)
  return starts
    .toSorted((a, b) => b - a)
    .reduce((text, start) => `${text.slice(0, start)}importModule${text.slice(start + 'import'.length)}`, code)
}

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
      renderChunk: withImportModule,
      generateBundle() {
        this.emitFile({ type: 'asset', fileName: 'bin.js', source: BIN })
        this.emitFile({ type: 'asset', fileName: 'bundle/licenses.md', source: INLINED.map(licenceOf).join('\n') })
      },
    },
  ],
}

const codeCache = {
  ...shared,
  input: './scripts/cli/code-cache.ts',
  output: { file: 'dist/scripts/cli/bundle/code-cache.cjs', format: 'cjs' },
}

export default [library, cli, codeCache]
