import { expect, test } from 'vitest'
import { postgresStore } from '../../store/postgres/index.ts'
import { simulate } from '../simulator/simulate.ts'
import { emptyDatabase, sql } from './database.ts'

test.each([
  { runs: 8, hasProject: false },
  { runs: 1, hasProject: true },
])('simulated runs converge on PostgreSQL: %o', async (options) => {
  const url = await emptyDatabase()
  let current: string | undefined
  const tally = await simulate({
    ...options,
    seed: 1,
    async store(dataDir) {
      if (dataDir !== current) await sql(url, 'DROP SCHEMA IF EXISTS planchart CASCADE')
      current = dataDir
      return postgresStore(url)
    },
  })
  expect(Object.keys(tally).length).toBeGreaterThan(0)
})
