import { expect, inject, test } from 'vitest'
import { App, ROOT } from './app.ts'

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

/** Node 24 warns of a timer with a negative delay, which a backoff that is already over could set. */
const BACKOFF = `
import { createRuntime } from 'planchart'
let [now, tries] = [Date.now(), 0]
const runtime = await createRuntime({ dataDir: 'data', clock: { now: () => (now += 1000), setTimeout, clearTimeout } })
const run = () => (++tries < 3 ? Promise.reject(Object.assign(new Error('busy'), { status: 503 })) : tries)
const job = await runtime.define({ name: 'busy', retry: { initialDelay: 1 }, run })
console.log(await (await job.start()).result())
`

const INSTALLS = [
  { from: 'the packed tarball', source: inject('tarball'), manager: 'npm', node24: false },
  { from: 'the packed tarball on Node 24', source: inject('tarball'), manager: 'pnpm', node24: true },
  { from: 'a git URL', source: `git+file://${ROOT}`, manager: 'npm', node24: false },
] as const

test.each(INSTALLS)('installed by $manager from $from, the bin and the library run a plan', (install) => {
  const app = new App(install)
  app.install(install.manager, install.source)
  if (install.node24) expect(app.run('node', '--version')).toMatch(/^v24\./)

  app.write('job.yaml', 'name: job\nsteps:\n  - { name: write, run: echo done > done.txt }\n')
  app.planchart('run', 'job.yaml', '--project', app.world.project, '--apply')
  expect(app.world.git('show', 'HEAD:done.txt')).toBe('done')
  expect(() => app.planchart('worker', '--store', 'postgres://127.0.0.1/unused')).toThrow('npm install pg@8 bullmq@6')

  app.write('host.mts', HOST)
  app.write('host.mjs', HOST)
  expect(app.run('node', 'host.mjs')).toBe('complete 2 1970-01-01T00:00:00.000Z plan function 0\nfunction true')
  app.checkTypes('host.mts')
  if (install.node24) expect(app.run('node', app.write('backoff.mjs', BACKOFF))).toBe('3')
})
