import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { App, ROOT } from './app.ts'

const inRoot = (program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd: ROOT, encoding: 'utf8', stdio: 'pipe' })

test('the package is well formed', () => {
  expect(inRoot(join(ROOT, 'node_modules/.bin/publint'), '--strict')).toContain('All good')
})

test('a host that is bundled into one file is told to keep planchart external', () => {
  const app = new App()
  const host = `import { createRuntime } from ${JSON.stringify(join(ROOT, 'dist/index.js'))}
    for (const thread of [true, false]) {
      const runtime = await createRuntime({ dataDir: 'data', thread })
      await runtime.actions.list().catch((error) => console.log(error.message))
    }`
  const bundler = join(ROOT, 'node_modules/.bin/rolldown')
  app.run(bundler, app.write('host.mjs', host), '--platform', 'node', '--no-codeSplitting', '--file', 'bundle.mjs')
  expect(app.run('node', 'bundle.mjs').match(/keep `planchart` external/g)).toHaveLength(2)
})

test('the tour fails, retries, rolls back and applies', () => {
  expect(inRoot('node', 'dist/scripts/examples/tour.js')).toMatch(
    /plan retry[^]*plan rollback[^]*plan apply[^]*Plan-Id: /,
  )
})
