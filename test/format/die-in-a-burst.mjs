// Leaves a data folder with a plan that waits, and one whose last calls are in the redo log alone.
import { syncBuiltinESMExports } from 'node:module'
import os from 'node:os'
import { actorsThat } from './actors.mjs'

const [dataDir, path] = process.argv.slice(2)
os.hostname = () => 'fixture'
syncBuiltinESMExports()
const { createRuntime } = await import('planchart')

const actors = actorsThat((call) => call === 58 && process.kill(process.pid, 'SIGKILL'))
const runtime = await createRuntime({ dataDir, actors })
await runtime.projects.create({ name: 'site', path })
for (const [name, projects] of Object.entries({ deployer: ['site'], counter: [] })) {
  await runtime.actions.create({ name, description: name, executionActor: name, steps: [{ name: 'work' }] })
  const plan = await runtime.plans.use(name, { key: name, projects })
  // With the clock stopped, any run of appends is a burst.
  if (name === 'counter') performance.now = () => 0
  await plan.execute()
}
