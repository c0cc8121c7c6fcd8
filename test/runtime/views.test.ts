import { expect, test, vi } from 'vitest'
import type { Actor, WatchEvent } from '../../index.ts'
import { at, latch, steps, until, World } from '../support/world.ts'

test('a view shows each state once it is durable, and a subscriber that throws stops nothing', async () => {
  const world = new World()
  const warned = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
  const plan = await world.plan(world.open(), { steps: steps('true') }, { projects: [] })
  const seen = new Set<string>()
  plan.$view.listen(() => {
    throw new Error('bad subscriber')
  })
  plan.$view.subscribe((view) => seen.add(at(view)))
  await plan.execute()
  expect([...seen]).toEqual(['strategize/queued', 'execute/queued', 'execute/processing', 'execute/complete'])
  expect(warned).toHaveBeenCalledWith(expect.stringContaining('bad subscriber'), 'PlanchartWarning')
  warned.mockRestore()
})

test('a view and a watch follow a plan that another runtime runs', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('true') }, { projects: [], automationProfile: 'ci' })
  const other = await world.open().plans.get(plan.id)
  const unsubscribe = other.$view.subscribe(() => {})
  const watched: WatchEvent[] = []
  const watching = (async () => {
    for await (const event of other.watch({ after: 1 })) watched.push(event)
  })()
  await plan.execute()
  await watching
  await until(() => other.$view.get().state === 'applied')
  unsubscribe()
  expect(watched).toEqual((await plan.events()).events.slice(1))
})

test("a watch puts a step's output between its start and its end, and ends when told to", async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo hello') }, { projects: [] })
  const stop = new AbortController()
  const running = plan.execute()
  const seen: string[] = []
  for await (const event of plan.watch({ signal: stop.signal })) {
    if (event.type.startsWith('step.')) seen.push(event.type === 'step.output' ? event.text : event.type)
    if (event.type === 'step.completed') stop.abort()
  }
  await running
  expect(seen).toEqual(['step.started', 'hello\n', 'step.completed'])
  await expect(plan.watch({ after: -1 }).next()).rejects.toMatchObject({ code: 'INVALID_INPUT' })
})

test('a slow reader loses chunks and is told so, but never loses an event', async () => {
  const world = new World()
  const execute: Actor['execute'] = (_step, ctx) => {
    for (let count = 0; count < 200; count++) ctx.log('x'.repeat(60_000))
  }
  const runtime = world.open({ actors: { loud: { execute } } })
  const plan = await world.plan(
    runtime,
    { steps: [{ name: 'shout', actor: 'loud' }] },
    { projects: [], automationProfile: 'ci' },
  )
  const watch = plan.watch()
  const seen = [(await watch.next()).value as WatchEvent]
  await plan.execute()
  for await (const event of watch) seen.push(event)
  expect(seen.filter((event) => 'sequence' in event)).toEqual((await plan.events()).events)
  expect(seen.filter(({ type }) => type === 'chunks.dropped')).toHaveLength(1)
  expect(seen.filter(({ type }) => type === 'step.output').length).toBeLessThan(140)
})

test('logs can be followed from another runtime until the plan is at rest', async () => {
  const world = new World()
  const release = latch()
  const execute: Actor['execute'] = async (_step, ctx) => {
    ctx.log('first')
    await release.opened
    ctx.log('second')
  }
  const plan = await world.plan(world.open({ actors: { doer: { execute } } }), {
    steps: [{ name: 'do', actor: 'doer' }],
  })
  const running = plan.execute()
  await until(async () => (await plan.status()).state === 'processing')
  const texts: string[] = []
  for await (const { text } of (await world.open().plans.get(plan.id)).streamLogs({ follow: true })) {
    texts.push(text)
    release.open()
  }
  expect([texts, at(await running)]).toEqual([['first\n', 'second\n'], 'execute/complete'])
})

test('closing the runtime ends a watch', async () => {
  const world = new World()
  const runtime = world.open()
  const plan = await world.plan(runtime, {}, { projects: [] })
  const types: string[] = []
  for await (const { type } of plan.watch()) if (types.push(type) === 2) await runtime.close()
  expect(types).toEqual(['plan.created', 'decision.created'])
})
