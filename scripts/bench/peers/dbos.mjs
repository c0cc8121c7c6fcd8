import assert from 'node:assert/strict'
import { DBOS } from '@dbos-inc/dbos-sdk'

export async function open({ step, postgresUrl }) {
  const work = DBOS.registerStep(async (index) => step(index), { name: 'work' })
  const workflow = DBOS.registerWorkflow(
    async (steps) => {
      for (let index = 0; index < steps; index++) await work(index)
      return steps
    },
    { name: 'steps' },
  )
  DBOS.setConfig({
    name: 'bench',
    // DBOS creates the database, so each measurement starts with an empty one.
    systemDatabaseUrl: `${postgresUrl}/bench_${Date.now()}`,
    enableOTLP: false,
    tracingEnabled: false,
    runAdminServer: false,
    logLevel: 'error',
  })
  await DBOS.launch()
  return {
    define: async (steps) => async () => assert.equal(await workflow(steps), steps),
    close: () => DBOS.shutdown(),
  }
}
