import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { BIN } from '../processes/built.ts'
import { Shell } from './shell.ts'

/** The hooks see what is imported, the cache shows what was required, and the bundle names where its parts came from. */
const HOOKS = `export function resolve(specifier, context, next) {
  if (['yaml', 'zod', '@opentelemetry/api'].includes(specifier)) throw new Error('imported ' + specifier)
  return next(specifier, context)
}`
const WATCHER = `require('node:module').register('./hooks.mjs', require('node:url').pathToFileURL(__filename))
const vm = require('node:vm')
vm.Script = class extends vm.Script {
  constructor(source, options) {
    super(source, options)
    console.log(source.match(/node_modules\\/[^/]+\\//g)?.join('\\n'))
  }
}
process.on('exit', () => console.log(Object.keys(require.cache).join('\\n')))`

test('`plan status` loads no parser, no schema and no git', async () => {
  const shell = new Shell()
  const id = await shell.unstarted({})
  shell.write('hooks.mjs', HOOKS, shell.root)
  const argv = ['--require', shell.write('watcher.cjs', WATCHER, shell.root), BIN, 'plan', 'status', id]
  const output = execFileSync(process.execPath, argv, { encoding: 'utf8' })
  expect(output).toMatch(/node_modules\/commander\/[^]*is ready to run[^]*node_modules\/classic-level\//)
  expect(output).not.toMatch(/node_modules\/(yaml|zod|@opentelemetry)\//)
})
