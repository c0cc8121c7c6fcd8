import { describe, expect, test, vi } from 'vitest'
import { withoutPassword } from '../../store/postgres/address.ts'
import { postgresStore } from '../../store/postgres/index.ts'
import type { Append, Change, Owner } from '../../store/store.ts'
import { cable, emptyDatabase, openStore, sql } from './database.ts'

const SOON = { timeout: 30_000 }

function next(revision: number, owner: Owner | null = null, id = 'A'): Append {
  const plan = { id, revision, sequence: revision, owner, terms: [], key: null, body: {} }
  return { plan, events: [{ sequence: revision }] }
}

describe('migrations', () => {
  test('handles that start together make the schema once', async () => {
    const url = await emptyDatabase()
    const appends = ['A', 'B', 'C', 'D', 'E', 'F'].map((id) => openStore(url).append(next(1, null, id)))
    expect(await Promise.all(appends)).toEqual(Array(6).fill(true))
    expect(await sql(url, 'SELECT version FROM planchart.migrations')).toEqual([{ version: 1 }, { version: 2 }])
  })

  test('a database from a newer release is refused, untouched', async () => {
    const url = await emptyDatabase()
    await openStore(url).read('A')
    await sql(url, 'INSERT INTO planchart.migrations VALUES (99)')
    await expect(openStore(url).append(next(1))).rejects.toMatchObject({ code: 'STORE_TOO_NEW' })
    expect(await sql(url, 'SELECT FROM planchart.plans')).toEqual([])
  })
})

describe('leases', () => {
  test('a handle whose lease has lapsed records nothing, and goes on under a new name', async () => {
    const url = await emptyDatabase()
    const [store, other] = [openStore(url, { leaseMs: 600_000 }), openStore(url)]
    const old = store.self
    await store.append(next(1, old))
    await sql(url, "UPDATE planchart.leases SET length = '0s'")

    expect(await other.isAlive(old)).toBe(false)
    expect([await store.append(next(2)), await store.append(next(2, old))]).toEqual([false, false])
    expect(store.self.token).not.toBe(old.token)
    expect(await store.append(next(2, store.self))).toBe(true)
    expect([await other.isAlive(old), await other.isAlive(store.self)]).toEqual([false, true])
  })

  test('a lease is renewed while the event loop is blocked, and its loss is noticed without a write', async () => {
    const url = await emptyDatabase()
    const store = openStore(url, { leaseMs: 4000 })
    const owner = store.self
    await store.append(next(1, owner))
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 4500)
    expect(await store.append(next(2, owner))).toBe(true)

    await sql(url, 'DELETE FROM planchart.leases')
    await vi.waitFor(() => expect(store.self).not.toBe(owner), SOON)
  })

  test('a handle that freezes during a write learns that it has lapsed before it acts on the answer', async () => {
    const url = await emptyDatabase()
    const store = openStore(url, { leaseMs: 600_000 })
    const owner = store.self
    await store.append(next(1, owner))
    const lapse = 'BEGIN DELETE FROM planchart.leases; RETURN NULL; END'
    await sql(url, `CREATE FUNCTION lapse() RETURNS trigger LANGUAGE plpgsql AS '${lapse}'`)
    await sql(url, 'CREATE TRIGGER lapse AFTER UPDATE ON planchart.plans EXECUTE FUNCTION lapse()')
    const clock = vi.spyOn(performance, 'now').mockReturnValueOnce(-600_000)
    expect(await store.append(next(2, owner)).finally(() => clock.mockRestore())).toBe(true)
    expect(store.self).not.toBe(owner)
  })

  test('a handle that only reads takes none', async () => {
    const url = await emptyDatabase()
    const store = openStore(url)
    expect([await store.isAlive(store.self), await store.read('A')]).toEqual([true, undefined])
    expect(await sql(url, 'SELECT FROM planchart.leases')).toEqual([])
  })
})

describe('a lost connection', () => {
  test('a write whose answer is lost happens once, and is reported as written', async () => {
    const line = await cable(await emptyDatabase())
    const store = openStore(line.url)
    await store.read('A')
    for (const revision of [1, 2]) {
      line.loseAnswerTo('planchart.append')
      expect(await store.append(next(revision))).toBe(true)
    }
    expect(await store.events('A', 0, 10)).toEqual([{ sequence: 1 }, { sequence: 2 }])

    for (const value of ['first', 'second', undefined]) {
      const expected = (await store.getDocument('c', 'k'))?.version ?? null
      line.loseAnswerTo('pg_notify')
      expect(await store.putDocument('c', 'k', value, expected)).toBe(true)
      expect((await store.getDocument('c', 'k'))?.value).toBe(value)
    }
  })

  test('calls wait it out, and a subscriber is told that it may have missed something', async () => {
    const url = await emptyDatabase()
    const line = await cable(url)
    const [store, other] = [openStore(line.url), openStore(url)]
    const changes: Change[] = []
    store.subscribe((change) => changes.push(change))
    await store.read('A')

    line.cut()
    const reading = store.read('A')
    await other.append(next(1))
    line.mend()
    expect(await reading).toEqual(next(1).plan)
    await vi.waitFor(() => expect(changes).toEqual([{ kind: 'unknown' }]), SOON)

    await other.append(next(2))
    await other.putDocument('c', 'long'.repeat(2000), 1)
    await sql(url, "NOTIFY planchart, 'not ours'")
    const later = [{ kind: 'plan', id: 'A' }, { kind: 'unknown' }, { kind: 'unknown' }]
    await vi.waitFor(() => expect(changes.slice(1)).toEqual(later), SOON)
  })

  test('a handle that gives up lets go of its plans', async () => {
    const line = await cable(await emptyDatabase())
    const store = openStore(line.url, { outageMs: 100 })
    const owner = store.self
    await store.append(next(1, owner))
    line.cut()
    await expect(store.append(next(2, owner))).rejects.toThrow(`at ${withoutPassword(line.url)} cannot be reached`)
    line.mend()
    expect(await store.append(next(2, owner))).toBe(false)
  })
})

test('damage is reported for its plan, and the others still work', async () => {
  const url = await emptyDatabase()
  const store = openStore(url)
  for (const id of ['A', 'B', 'C']) await store.append(next(1, null, id))
  await store.putDocument('c', 'k', 1)
  await sql(url, "UPDATE planchart.plans SET record = record || ' ' WHERE id = 'A'")
  await sql(url, "DELETE FROM planchart.events WHERE plan_id = 'B'")
  await sql(url, "UPDATE planchart.documents SET value = value || '0'")

  await expect(store.read('A')).rejects.toMatchObject({ code: 'STORE_DAMAGED' })
  expect(await store.events('C', 0, 5)).toEqual([{ sequence: 1 }])
  expect(await store.verify()).toEqual([
    { planId: 'A', message: 'The database is damaged: plan A fails its checksum.' },
    { planId: 'B', message: 'The database is damaged: event 1 of plan B is missing.' },
    { planId: null, message: 'The database is damaged: "k" in c fails its checksum.' },
  ])
})

describe('bad input', () => {
  test.each([1n, () => {}])('a value that JSON cannot hold is refused: %s', async (value) => {
    const store = openStore('postgres://127.0.0.1/unused')
    await expect(store.putDocument('c', 'k', value)).rejects.toMatchObject({ code: 'INVALID_INPUT' })
  })

  test('a lease of no length is refused', () => {
    expect(() => postgresStore('postgres://127.0.0.1/unused', { leaseMs: 0 })).toThrow('options.leaseMs must be')
  })

  test.each([
    ['postgres://me:hunter2@db:5432/plans', 'postgres://me@db:5432/plans'],
    ['postgresql://me:hun@ter:2@[::1]/plans?sslmode=require', 'postgresql://me@[::1]/plans?sslmode=require'],
    ['postgres://db/plans?user=me&password=hunter2', 'postgres://db/plans?user=me'],
    ['postgres://me:hunter2@/plans?host=/run/db', 'postgres://me@/plans?host=%2Frun%2Fdb'],
  ])('%s is shown as %s', (url, shown) => expect(withoutPassword(url)).toBe(shown))

  test.each(['mysql://me:hunter2@db', 'postgres://me:hunter/2@db/x', 'postgres://me:12?hunter@db/x', 'hunter2'])(
    '%s is refused without being repeated',
    (url) => expect(() => postgresStore(url)).toThrow(/^The store must be a URL such as (?!.*hunter)/),
  )
})
