import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { World } from '../support/world.ts'

const ROOT = join(import.meta.dirname, '../..')
const LIGHT = ['fastest-levenshtein', 'nanostores', 'ulid', 'xstate']

/** The hooks see what is imported, and the cache shows what was required. */
const HOOKS = `import { appendFileSync } from 'node:fs'
export function load(url, context, next) {
  appendFileSync(process.env.NOTES, url + '\\n')
  return next(url, context)
}`
const WATCHER = `require('node:module').register('./hooks.mjs', require('node:url').pathToFileURL(__filename))
process.on('exit', () => require('node:fs').appendFileSync(process.env.NOTES, Object.keys(require.cache).join('\\n')))`

test("`import 'planchart'` loads no database, git, parser, schema or model library", () => {
  const world = new World({ git: false })
  world.write('hooks.mjs', HOOKS, world.root)
  const watcher = world.write('watcher.cjs', WATCHER, world.root)
  execFileSync(process.execPath, ['--require', watcher, '--input-type=module', '-e', "import 'planchart'"], {
    cwd: ROOT,
  })

  const files = world.noted()
  const packages = new Set(files.flatMap((file) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file)?.[1] ?? []))
  expect(files.join('\n')).toContain('/dist/')
  expect([...packages].filter((name) => !LIGHT.includes(name))).toEqual([])
})
