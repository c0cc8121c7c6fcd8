import { execFileSync } from 'node:child_process'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { World } from '../support/world.ts'

const ROOT = join(import.meta.dirname, '../..')
/** npm needs the real home, for its cache and settings. */
const NPM_ENV = { ...process.env }

const HOST = `
import { createRuntime } from 'planchart'
import { modelActor } from 'planchart/ai'
import { exportChart } from 'planchart/visualizer'
import { planMachine } from 'planchart/machine'
import { manualClock, storeCompliance } from 'planchart/testing'

const runtime = await createRuntime({
  dataDir: 'plans',
  clock: manualClock(0),
  actors: { 'local/counter': { execute: async (step, ctx) => ({ index: step.index, plan: ctx.planId }) } },
})
await runtime.actions.create({ name: 'count', executionActor: 'local/counter', definitionOfDone: 'One\\nTwo' })
const plan = await runtime.plans.use('count')
const { state, totalSteps, timestamps } = await plan.execute()
const signals = process.listenerCount('SIGINT')
console.log(state, totalSteps, timestamps.createdAt, planMachine.id, typeof storeCompliance, signals)
console.log(typeof modelActor, (await exportChart('svg')).includes('</svg>'))
// No close: an idle runtime must let the process end.
`

function run(cwd: string, program: string, ...args: string[]) {
  const env = program === 'npm' ? NPM_ENV : process.env
  return execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim()
}

const sources = {
  'the packed tarball': (world: World) =>
    join(world.root, run(ROOT, 'npm', 'pack', '--silent', '--ignore-scripts', '--pack-destination', world.root)),
  'a git URL': () => `git+file://${ROOT}`,
}

test.each(Object.entries(sources))('installed from %s, the bin and the library run a plan', (_name, source) => {
  const world = new World()
  const app = join(world.root, 'app')
  mkdirSync(app)
  world.write('package.json', '{ "type": "module" }', app)
  run(app, 'npm', 'install', '--prefer-offline', '--no-audit', '--engine-strict', source(world))

  world.write('job.yaml', 'name: job\nsteps:\n  - { name: write, run: echo done > done.txt }\n', app)
  run(app, join(app, 'node_modules/.bin/planchart'), 'run', 'job.yaml', '--project', world.project, '--apply')
  expect(world.git('show', 'HEAD:done.txt')).toBe('done')
  const worker = ['worker', '--store', 'postgres://127.0.0.1/unused']
  expect(() => run(app, join(app, 'node_modules/.bin/planchart'), ...worker)).toThrow('npm install pg@8 bullmq@6')

  world.write('host.mts', HOST, app)
  world.write('host.mjs', HOST, app)
  expect(run(app, 'node', 'host.mjs')).toBe('complete 2 1970-01-01T00:00:00.000Z plan function 0\nfunction true')
  const types = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node']
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', ...types]
  expect(run(app, join(ROOT, 'node_modules/.bin/tsc'), ...flags, 'host.mts')).toBe('')
})

test('the package is well formed', () => {
  expect(run(ROOT, join(ROOT, 'node_modules/.bin/publint'), '--strict')).toContain('All good')
})

test('the tour fails, retries, rolls back and applies', () => {
  const output = run(ROOT, 'node', 'dist/scripts/examples/tour.js')
  expect(output).toMatch(/plan retry[^]*plan rollback[^]*plan apply[^]*Plan-Id: /)
})
