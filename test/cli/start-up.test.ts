import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Shell } from './shell.ts'

const BIN = join(import.meta.dirname, '../../dist/scripts/cli/bin.js')

/** The hooks see what is imported, and the cache shows what was required. */
const HOOKS = `export function resolve(specifier, context, next) {
  if (['yaml', 'zod', '@opentelemetry/api'].includes(specifier)) throw new Error('imported ' + specifier)
  return next(specifier, context)
}`
const WATCHER = `require('node:module').register('./hooks.mjs', require('node:url').pathToFileURL(__filename))
process.on('exit', () => console.log(Object.keys(require.cache).join('\\n')))`

test('`plan status` loads no parser, no schema and no git', async () => {
  const shell = new Shell()
  const id = await shell.unstarted({})
  shell.write('hooks.mjs', HOOKS, shell.root)
  const argv = ['--require', shell.write('watcher.cjs', WATCHER, shell.root), BIN, 'plan', 'status', id]
  const output = execFileSync(process.execPath, argv, { encoding: 'utf8' })
  expect(output).toMatch(/is ready to run[^]*node_modules\/level\//)
  expect(output).not.toMatch(/node_modules\/(yaml|zod|@opentelemetry)\//)
})
