import { beforeAll, test } from 'vitest'
import { storeCompliance } from '../../store/compliance.ts'
import { postgresStore } from '../../store/postgres/index.ts'
import { emptyDatabase, sql } from './database.ts'

let url: string
beforeAll(async () => void (url = await emptyDatabase()))

const cases = storeCompliance(async () => {
  await sql(url, 'DROP SCHEMA IF EXISTS planchart CASCADE')
  return () => postgresStore(url)
})
for (const each of cases) test(each.name, () => each.run())
