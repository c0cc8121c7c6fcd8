import pg from 'pg'
import { expect, onTestFinished, test, vi } from 'vitest'
import type { Database } from '../../store/postgres/database.ts'
import { prepareAppend } from '../../store/postgres/plans.ts'
import { MIGRATIONS } from '../../store/postgres/schema.ts'
import type { Owner } from '../../store/store.ts'
import { cable, emptyDatabase, openStore, sql } from './database.ts'

const RUNNER: Owner = { token: 'runner', pid: 4321, host: 'far-away', started: '' }
const SOON = { timeout: 30_000 }

const planAt = (revision: number, owner: Owner | null = null) => ({
  plan: { id: 'A', revision, sequence: revision, owner, terms: [], key: null, body: {} },
  events: [{ sequence: revision }],
})

/** The statement that the first release sends. */
function oldAppend(url: string, revision: number, owner: Owner | null = null) {
  const query = (text: string, values: unknown[]) => sql(url, text.replace('append_2', 'append'), values)
  return prepareAppend(planAt(revision, owner), RUNNER.token, '{}')({ query } as unknown as Database)
}

/** A database of the first release, with one plan at rest and one idle process. */
async function format1() {
  const url = await emptyDatabase()
  await sql(
    url,
    `CREATE SCHEMA planchart;
     CREATE TABLE planchart.migrations (version integer PRIMARY KEY, at timestamptz DEFAULT now());
     ${MIGRATIONS[0]}
     INSERT INTO planchart.migrations VALUES (1);
     INSERT INTO planchart.leases VALUES ('${RUNNER.token}', '1 hour', now())`,
  )
  await oldAppend(url, 1)
  return url
}

const versionOf = async (url: string) => (await sql(url, 'SELECT max(version) FROM planchart.migrations'))[0].max

/** Stalls a migration once it has locked the plans, until the function that this gives is called. */
async function stall(url: string) {
  const client = new pg.Client(url)
  await client.connect()
  onTestFinished(() => client.end())
  await client.query('BEGIN; LOCK planchart.leases IN ROW EXCLUSIVE MODE')
  return () => client.query('COMMIT')
}

function untilWaiting(url: string, count: number) {
  const waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
  return vi.waitUntil(async () => (await sql(url, waiting)).length === count, SOON)
}

test('after the migration, an idle process of the first release can append no more', async () => {
  const url = await format1()
  const store = openStore(url)
  expect(await store.read('A')).toEqual(planAt(1).plan)
  await expect(oldAppend(url, 2)).rejects.toThrow('too new for this process')
  expect([await store.append(planAt(2, store.self)), await store.verify(), await versionOf(url)]).toEqual([true, [], 2])
})

test('a database is not migrated under a process that runs a plan, and is once its lease has lapsed', async () => {
  const url = await format1()
  await oldAppend(url, 2, RUNNER)
  const store = openStore(url)
  const message = expect.stringContaining('process 4321 on far-away is running plan A ')
  await expect(store.read('A')).rejects.toMatchObject({ code: 'STORE_BUSY', message })
  expect([await versionOf(url), await oldAppend(url, 3, RUNNER)]).toEqual([1, 'written'])

  await sql(url, "UPDATE planchart.leases SET length = '0s'")
  expect([(await store.read('A'))?.revision, await versionOf(url)]).toEqual([3, 2])
})

test('a plan cannot be taken up by an append that began during the migration', async () => {
  const url = await format1()
  const goOn = await stall(url)
  const store = openStore(url)
  const migrated = store.read('A')
  await untilWaiting(url, 1)
  const claim = oldAppend(url, 2, RUNNER)
  await untilWaiting(url, 2)
  await goOn()
  await migrated
  expect([await claim, await store.read('A')]).toEqual(['lapsed', planAt(1).plan])
})

test('a migration that is cut off half-way is done again', async () => {
  const url = await format1()
  const line = await cable(url)
  line.loseAnswerTo('RENAME TO append_2')
  await expect(openStore(line.url).read('A')).resolves.toEqual(planAt(1).plan)
  expect(await versionOf(url)).toBe(2)
})
