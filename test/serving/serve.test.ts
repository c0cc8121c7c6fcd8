import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { startWorker, type WorkerOptions } from '../../actors/cluster/public.ts'
import { manualClock } from '../../actors/manual-clock.ts'
import type { PlanHandle } from '../../index.ts'
import { levelStore } from '../../store/level/index.ts'
import { wakeBlocks, wakeTerms } from '../../store/wake-index.ts'
import { at, eventsOf, latch, until, World } from '../support/world.ts'

const DAY_MS = 24 * 3_600_000
const BARE = { projects: [] }
const BOT = { executionActor: 'bot', steps: [{ name: 'only' }] }

const reaches = (plan: PlanHandle, place: string) => until(async () => at(await plan.status()) === place)

async function worker(world: World, options: WorkerOptions) {
  const started = await startWorker({ dataDir: world.dataDir, thread: false, ...options })
  onTestFinished(() => started.close())
  return started
}

test('a span of time is a few terms, of which a wake time within it has one, and any other none', () => {
  const now = Date.UTC(2030, 0, 1, 13, 7, 11, 500)
  const offsets = [0, 1, 15, 16, 17, 255, 4097, 86_400, 366 * 86_400].map((seconds) => seconds * 1000)
  const times = offsets.flatMap((offset) => [now - offset, now + offset])
  for (const from of [-Infinity, ...times]) {
    for (const to of times) {
      const terms = new Set([...wakeBlocks(from, to)].map(({ term }) => term))
      expect(terms.size).toBeLessThan(200)
      const found = times.map((time) => wakeTerms(time).filter((term) => terms.has(term)).length)
      expect(found).toEqual(times.map((time) => Number(from <= time && time <= to)))
    }
  }
})

test('a server carries a plan through a sleep, a signal, a timeout and a verdict, on to its goal', async () => {
  const world = new World({ git: false })
  const clock = manualClock()
  const execute = async (_, ctx) => [
    (await ctx.sleep('nap', '3d')) ?? null,
    await ctx.waitFor('ci'),
    await ctx.waitFor('never', { timeout: '300d' }),
    (await ctx.approval('go', {})).approved,
  ]
  const host = world.open({ clock, actors: { bot: { execute } } })
  const serving = host.serve()
  const { id } = await world.plan(host, BOT, BARE)
  await (await host.plans.get(id)).execute({ through: 'apply' })
  const plan = await world.open({ clock }).plans.get(id)
  const waitsFor = (wanted: string) =>
    until(async () => {
      const { state, waitingFor } = await plan.status()
      return state === 'paused' && (waitingFor?.signal ?? waitingFor?.reason) === wanted
    })
  await clock.advance(3 * DAY_MS)
  await waitsFor('ci')
  await plan.signal('ci', 'green')
  await waitsFor('never')
  await clock.advance(300 * DAY_MS)
  await waitsFor('approval')
  await plan.approve()
  await reaches(plan, 'apply/applied')
  expect((await plan.steps()).steps[0].output).toEqual([null, { payload: 'green' }, { timedOut: true }, true])
  await host.close()
  await serving
  await expect(host.serve()).rejects.toMatchObject({ code: 'CLOSED' })
})

test('plans that wait are not polled, and those that are due are taken up no faster than there is room', async () => {
  const world = new World({ git: false })
  const clock = manualClock()
  const [begun, end] = [latch(), latch()]
  const execute = (_, ctx) => ctx.sleep('nap', ctx.labels.nap).then(() => (begun.open(), end.opened))
  const options = { clock, actors: { bot: { execute } } }
  const client = world.open(options)
  const due = [await world.plan(client, BOT, { ...BARE, labels: { nap: '1d' } })]
  due.push(await client.plans.use('job', { labels: { nap: '1d' } }))
  const later = await Promise.all(
    Array.from({ length: 40 }, (_, n) => client.plans.use('job', { labels: { nap: `${86_500 + n ** 4}s` } })),
  )
  await Promise.all([...due, ...later].map((plan) => plan.execute()))

  const store = levelStore(world.dataDir, { thread: false })
  const [list, read] = [vi.spyOn(store, 'list'), vi.spyOn(store, 'read')]
  void world.open({ ...options, store, concurrency: 1 }).serve()
  await clock.advance(DAY_MS)
  await begun.opened
  expect((await Promise.all(due.map((plan) => plan.status()))).map(at).sort()).toEqual([
    'execute/paused',
    'execute/processing',
  ])
  end.open()
  for (const plan of due) await reaches(plan, 'execute/complete')
  const listed = (await Promise.all(list.mock.results.map(({ value }) => value))).flatMap(({ plans }) => plans)
  const seen = new Set([...listed.map(({ id }) => id), ...read.mock.calls.map(([id]) => id)])
  expect(seen).toEqual(new Set(due.map(({ id }) => id)))
  expect(list.mock.calls.length).toBeLessThan(250)
  // Once the last sweep for crashes is over, an idle server asks the store nothing.
  await until(async () => {
    const before = list.mock.calls.length + read.mock.calls.length
    await sleep(1100)
    return list.mock.calls.length + read.mock.calls.length === before
  })
})

test('a plan is left alone by a server that lacks its actor, its validation or its files', async () => {
  const world = new World()
  const actors = { bot: { execute: (_, ctx) => ctx.waitFor('ci') } }
  const validations = { sound: () => true }
  const client = world.open({ actors, validations })
  const plan = await world.plan(client, { ...BOT, validations: [{ name: 'sound' }] })
  await plan.execute()
  await plan.signal('ci')
  const before = await plan.events()
  const elsewhere = { store: levelStore(world.dataDir, { thread: false }), dataDir: `${world.root}/elsewhere` }
  const read = vi.spyOn(elsewhere.store, 'read')
  for (const options of [{ actors }, { validations }, { actors, validations, ...elsewhere }]) {
    void world.open(options).serve()
  }
  await until(() => read.mock.calls.length > 0)
  await sleep(800)
  expect([await plan.events(), read.mock.calls.length]).toEqual([before, 1])
  void client.serve()
  await reaches(plan, 'execute/complete')
})

test('a child is woken through its topmost plan, which is not woken for nothing', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const parentOf = (...names: string[]) => [
    { name: 'all', children: { mode: 'parallel' as const, plans: names.map((name) => ({ name, action: name })) } },
  ]
  for (const name of ['a', 'b']) await runtime.actions.create({ name, steps: [{ name: 'ci', waitFor: 'ci' }] })
  await runtime.actions.create({ name: 'middle', steps: parentOf('a', 'b') })
  const plan = await world.plan(runtime, { steps: parentOf('middle') }, BARE)
  const middle = await runtime.plans.get((await plan.execute()).childPlans[0].planId)
  const [a, b] = await Promise.all((await middle.status()).childPlans.map(({ planId }) => runtime.plans.get(planId)))
  await worker(world, { concurrency: 1 })
  await a.signal('ci')
  await reaches(a, 'apply/applied')
  await reaches(plan, 'execute/paused')
  await sleep(600)
  await b.signal('ci')
  await reaches(plan, 'execute/complete')
  expect(await eventsOf(plan, 'step.started')).toHaveLength(3)
})

test('a worker takes up the crash of a served plan alone, and `serve` that of any', async () => {
  const world = new World({ git: false })
  const hung = new Set<string>()
  const hang = (ctx) => new Promise((resolve) => (hung.add(ctx.planId), ctx.signal.addEventListener('abort', resolve)))
  const bot = (then) => ({ bot: { execute: (_, ctx) => ctx.waitFor('go').then(() => then(ctx)) } })
  const store = levelStore(world.dataDir, { thread: false })
  const doomed = world.open({ store, actors: bot(hang) })
  const served = await world.plan(doomed, BOT, BARE)
  const byHand = await doomed.plans.use('job')
  await Promise.all([served.execute(), byHand.signal('go')])
  byHand.execute().catch(() => {})
  void doomed.serve()
  await served.signal('go')
  await until(() => hung.size === 2)

  const rested: string[] = []
  const actors = bot(() => 'done')
  await worker(world, { actors, onRest: ({ planId }) => rested.push(planId) })
  await store.close()
  await until(() => rested.length > 0)
  const heir = world.open({ actors })
  const [first, second] = [await heir.plans.get(served.id), await heir.plans.get(byHand.id)]
  expect([rested, at(await first.status()), at(await second.status())]).toEqual([
    [served.id],
    'execute/complete',
    'execute/errored',
  ])
  void heir.serve()
  await reaches(second, 'execute/complete')
})

test('the next worker finishes what a closed one had woken, also after a signal has been stored', async () => {
  const world = new World({ git: false })
  const client = world.open()
  const run = 'echo ran >> "$NOTES"; test -e "$NOTES.fixed" || sleep 60'
  const steps = [
    { name: 'ci', waitFor: 'ci' },
    { name: 'work', run },
  ]
  const plan = await world.plan(client, { steps }, BARE)
  await plan.execute()
  await plan.signal('ci')
  const first = await worker(world, {})
  await until(() => world.noted().length > 0)
  await first.close()
  await plan.signal('other')
  world.write('notes.fixed', '', world.root)
  await worker(world, {})
  await reaches(plan, 'execute/complete')
  expect(world.noted()).toEqual(['ran', 'ran'])
})

test('serving ends with its signal, and refuses bad options', async () => {
  const runtime = new World({ git: false }).open()
  await expect(runtime.serve({ signal: AbortSignal.timeout(10) })).resolves.toBeUndefined()
  await expect(runtime.serve({ signal: 1 as never })).rejects.toThrow('options.signal')
  await expect(runtime.serve({ singal: 1 } as never)).rejects.toThrow('options.singal')
})
