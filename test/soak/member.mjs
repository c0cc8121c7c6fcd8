// One of the crowd: it takes some plans from start to finish, and fails on the first error or warning.
import assert from 'node:assert/strict'
import { createRuntime } from 'planchart'

const runtime = await createRuntime()
for (let left = Number(process.argv[2]); left > 0; left--) {
  const plan = await runtime.plans.use('job', { projects: ['app'] })
  for (const { errorDetails, warnings } of [await plan.execute(), await plan.apply()]) {
    assert.deepEqual({ errorDetails, warnings }, { errorDetails: null, warnings: [] })
  }
}
await runtime.close()
