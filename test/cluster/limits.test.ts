import { randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, inject, test } from 'vitest'
import { postgresStore, startWorker } from '../../actors/cluster/public.ts'
import { at, steps, World } from '../support/world.ts'
import { applied, executed, namesIn, sandboxOf } from '../upkeep/support.ts'
import { emptyDatabase, openStore, sql } from './database.ts'

const fresh = () => `test_${randomBytes(6).toString('hex')}`

/** A role with a database of the same name, which a URL that names none leads to. */
async function role(roleOptions = '', databaseOptions = '') {
  const [name, url] = [fresh(), new URL(inject('serverUrl'))]
  await sql(url.href, `CREATE ROLE ${name} LOGIN PASSWORD 'made-up' ${roleOptions}`)
  await sql(url.href, `CREATE DATABASE ${name} OWNER ${name} ${databaseOptions}`)
  return Object.assign(url, { username: name, password: 'made-up', pathname: '' }).href
}

test('events are paged by bytes, and their space is given back', async () => {
  const url = await emptyDatabase()
  const store = openStore(url)
  const events = [1, 2, 3, 4, 5].map((sequence) => ({ sequence, text: randomBytes(500_000).toString('hex') }))
  await store.append({
    plan: { id: 'A', revision: 1, sequence: 5, owner: null, terms: [], key: null, body: {} },
    events,
  })
  const page = async (after: number, maxBytes: number) =>
    (await store.events('A', after, 10, maxBytes)).map(({ sequence }) => sequence)
  expect([await page(0, 1), await page(1, 2_500_000), await page(4, 2_500_000)]).toEqual([[1], [2, 3, 4], [5]])
  expect(await store.verify()).toEqual([])

  await store.remove('A')
  await expect
    .poll(
      async () => {
        await store.compact?.()
        return Number((await sql(url, "SELECT pg_total_relation_size('planchart.events') AS bytes"))[0].bytes)
      },
      { timeout: 30_000 },
    )
    .toBeLessThan(500_000)
})

test("two databases that share a subfolder leave each other's files alone", async () => {
  const world = new World()
  const runtimes = [await role(), await role()].map((url) => world.open({ store: postgresStore(url) }))
  expect(runtimes[0]!.dataDir).toBe(runtimes[1]!.dataDir)
  const open = []
  for (const [index, runtime] of runtimes.entries()) {
    await applied(world, runtime)
    open.push(await executed(world, runtime, `echo step > step-${index}`))
    world.write(`hand-${index}`, 'unsaved', await sandboxOf(open[index]!))
  }
  for (const runtime of runtimes) expect((await runtime.gc({ olderThan: 0 })).removed).toHaveLength(1)
  for (const plan of open) expect((await plan.apply()).applied?.filesChanged).toBe(2)
  for (const runtime of runtimes) await runtime.gc({ olderThan: 0 })
  expect(namesIn(world, 'postgres-/repositories')).toEqual([])
})

test('a LATIN1 database holds any text, and is named as the reason why workers cannot use it', async () => {
  const world = new World({ git: false })
  const url = await role('', "ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
  const runtime = world.open({ store: postgresStore(url) })
  const text = 'é 計画 🙂'
  const plan = await world.plan(
    runtime,
    { description: text, steps: steps(`echo ${text}`) },
    { projects: [], key: text },
  )
  expect(at(await plan.execute())).toBe('execute/complete')
  expect(JSON.stringify(await plan.logs())).toContain(text)
  expect((await runtime.actions.get('job')).description).toBe(text)
  await expect(plan.apply({ detach: true })).rejects.toThrow('encoding is UTF8')
})

test('a role with two connections keeps its plan, or is told why it could not', async () => {
  const world = new World({ git: false })
  const leaseMs = 1500
  const waits = { execute: () => sleep(leaseMs * 2) }
  const blocks = {
    async execute() {
      await sleep(leaseMs)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, leaseMs * 1.5)
    },
  }
  const store = postgresStore(await role('CONNECTION LIMIT 2'), { leaseMs })
  const runtime = world.open({ store, actors: { waits, blocks } })
  const run = async (executionActor: string) =>
    (await world.plan(runtime, { executionActor, steps: [{ name: 'a' }] }, { projects: [] })).execute()
  expect(at(await run('waits'))).toBe('execute/complete')
  await expect(run('blocks')).rejects.toThrow('too many connections for role')
})

test('a worker refuses a role that has too few connections', async () => {
  const options = { store: postgresStore(await role('CONNECTION LIMIT 3')), dataDir: new World({ git: false }).dataDir }
  await expect(startWorker(options)).rejects.toThrow('allows this role 3 connections')
})
