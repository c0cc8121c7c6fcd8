import { ulid } from 'ulid'
import { expect, test } from 'vitest'
import { systemClock } from '../../actors/clock.ts'
import { levelStore } from '../../store/level/index.ts'
import { at, World } from '../support/world.ts'
import * as given from './support.ts'

const { applied, executed, idsOf, listed, namesIn } = given
const NOW = { olderThan: '0s' }
const daysLater = (days: number) => ({ clock: { ...systemClock, now: () => Date.now() + days * 86_400_000 } })

test('a finished plan goes after 30 days, with all that it had', async () => {
  const world = new World()
  const runtime = world.open()
  const plan = await applied(world, runtime)
  await runtime.invariants.add({ text: 'Only here', plan: plan.id })
  const rule = await runtime.invariants.add({ text: 'Everywhere', global: true })
  expect((await world.open(daysLater(29)).gc()).removed).toEqual([])

  const later = world.open(daysLater(31))
  const removed = [{ planId: plan.id, action: 'local/job', state: 'applied' }]
  const report = { removed, kept: [], leftovers: [], warnings: [] }
  expect(await later.gc({ dryRun: true })).toEqual({ ...report, dryRun: true })
  expect((await plan.diff()).files).toMatchObject([{ path: 'done', status: 'added' }])

  expect(await later.gc()).toEqual({ ...report, dryRun: false })
  expect(await listed(runtime)).toEqual([])
  expect(['logs', 'sandboxes', 'repositories'].flatMap((folder) => namesIn(world, folder))).toEqual([])
  expect(await runtime.invariants.list()).toEqual([rule])
  expect(world.read('done')).toBe('done\n')
})

test('unapplied work goes only when that is asked for', async () => {
  const world = new World()
  const runtime = world.open()
  const open = await executed(world, runtime, 'echo a > a')
  const [changed, unchanged] = [
    await executed(world, runtime, 'echo b > b; false'),
    await executed(world, runtime, ':'),
  ]
  await Promise.all([changed.cancel(), unchanged.cancel()])

  const { removed, kept } = await runtime.gc(NOW)
  expect(idsOf(removed)).toEqual([unchanged.id])
  const command = `planchart gc --plan ${changed.id} --include-unapplied --data-dir ${world.dataDir}`
  expect(kept).toMatchObject([{ planId: changed.id, reason: 'unapplied', command }])
  for (const { id } of [open, changed]) {
    await expect(runtime.gc({ plans: [id] })).rejects.toMatchObject({ code: 'ILLEGAL_STATE' })
  }
  expect(idsOf((await runtime.gc({ ...NOW, includeUnapplied: true })).removed)).toEqual([changed.id])
  expect(at(await open.apply())).toBe('apply/applied')
  expect(world.read('a')).toBe('a\n')
})

test('a plan that is running beside it loses nothing', async () => {
  const world = new World()
  const old = await applied(world, world.open())
  const { owner, plan, release, result } = await given.running(world)
  const other = world.open()
  expect(await other.gc(NOW)).toMatchObject({ removed: [{ planId: old.id }], leftovers: [], warnings: [] })
  for (const runtime of [owner, other]) {
    await expect(runtime.gc({ plans: [plan.id] })).rejects.toMatchObject({ code: 'PLAN_OWNED' })
    expect((await runtime.doctor()).findings).toEqual([])
  }
  release()
  await result
  expect((await plan.apply()).applied?.filesChanged).toBe(3)
})

test('the next run finishes one that stopped half-way', async () => {
  const world = new World()
  const runtime = world.open({}, { fault: given.failOnceAt('gc.removed-plan') })
  const [first, second] = [await applied(world, runtime), await applied(world, runtime)]
  await expect(runtime.gc(NOW)).rejects.toThrow('Failed at gc.removed-plan')
  expect((await runtime.doctor()).findings).toMatchObject([
    { check: 'leftover', planId: first.id },
    { check: 'leftover' },
  ])

  expect(await runtime.gc(NOW)).toMatchObject({
    removed: [{ planId: second.id }],
    leftovers: ['log', 'checkpoints'].map((kind) => ({ kind, planId: first.id })),
  })
  expect([...namesIn(world, 'logs'), ...namesIn(world, 'repositories')]).toEqual([])
})

test('what the dead owner of a cancelled plan left is cleared away', async () => {
  const world = new World()
  const runtime = world.open()
  const plan = await executed(world, runtime, ':')
  await given.killedAt(world, 'commit.after', plan.id, 'cancel', 2)
  const command = `planchart gc --data-dir ${world.dataDir}`
  expect((await runtime.doctor()).findings).toMatchObject([{ check: 'owner', command }])
  expect((await runtime.gc()).removed).toEqual([])
  expect([namesIn(world, 'sandboxes'), (await runtime.doctor()).findings]).toEqual([[], []])
})

test("strays go at any age, and the user's own files and fresh requests stay", async () => {
  const world = new World({ git: false })
  const store = levelStore(world.dataDir, { thread: false })
  const runtime = world.open({ store })
  const resting = await world.plan(runtime, {}, { projects: [] })
  const [gone, stale, fresh] = [ulid(), `token ${ulid(Date.now() - 2 * 3_600_000)}`, `token ${ulid()}`]
  for (const key of [stale, fresh]) await store.putDocument('request', key, { request: {} })
  for (const file of [`sandboxes/${gone}/1/a`, `run/groups/${resting.id}.7`, 'logs/mine.txt', 'repositories/ab/mine']) {
    world.write(file, '', world.dataDir)
  }
  expect((await runtime.gc()).leftovers).toMatchObject([
    { kind: 'sandbox', planId: gone },
    { kind: 'process note', planId: resting.id },
    { kind: 'request', where: stale },
  ])
  const left = ['sandboxes', 'run/groups', 'logs', 'repositories'].flatMap((folder) => namesIn(world, folder))
  expect(left).toEqual(['mine.txt', 'ab'])
  expect(await store.listDocuments('request')).toMatchObject([{ key: fresh }])
})

test('a damaged plan goes only by name, and keeps its files until then', async () => {
  const world = new World({ git: false })
  const { sound, record, event } = await given.withDamage(world)
  world.write(`sandboxes/${record}/1/files/work`, '', world.dataDir)
  const runtime = world.open()
  expect(await runtime.gc({ ...NOW, includeUnapplied: true })).toMatchObject({
    removed: [],
    leftovers: [],
    kept: [record, event].map((planId) => ({ planId, reason: 'damaged' })),
  })
  expect(idsOf((await runtime.gc({ plans: [record, event.toLowerCase()] })).removed)).toEqual([record, event])
  expect([await listed(runtime), namesIn(world, 'sandboxes')]).toEqual([[sound], []])
})

test('strays stay while the store may have lost their plans', async () => {
  const world = new World({ git: false })
  const runtime = world.open({ store: given.storeWithLoss(world) })
  world.write(`sandboxes/${ulid()}/1/files/work`, '', world.dataDir)
  expect(await runtime.gc()).toMatchObject({ leftovers: [], warnings: [expect.stringContaining('left alone')] })
  expect(namesIn(world, 'sandboxes')).toHaveLength(1)
})

test.each([
  [{ olderThan: '30' }, 'options.olderThan must be a number with one unit'],
  [{ olderThan: '-1d' }, 'options.olderThan must be a number with one unit'],
  [{ olderThan: '1d', plans: ['A'] }, 'cannot both name plans and give an age'],
  [{ plans: [] }, 'options.plans must not be empty'],
  [{ dryrun: true }, 'dryRun'],
])('%j is refused', async (options, message) => {
  const refusal = { code: 'INVALID_INPUT', message: expect.stringContaining(message) }
  await expect(new World({ git: false }).open().gc(options)).rejects.toMatchObject(refusal)
})
