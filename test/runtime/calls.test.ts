import { appendFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { at, eventsOf, latch, until, World } from '../support/world.ts'

const append = (ctx, text: string, file = 'log') => appendFileSync(join(ctx.cwd, file), text)
const status = (code: number) => Object.assign(new Error(`HTTP ${code}`), { status: code })

async function start(execute, { git = true, action = {}, step = {}, internals = {} } = {}) {
  const world = new World({ git })
  const runtime = world.open({ actors: { bot: { execute } } }, internals)
  const full = { executionActor: 'bot', steps: [{ name: 'only', ...step }], retry: { initialDelay: 1 }, ...action }
  const plan = await world.plan(runtime, full, git ? {} : { projects: [] })
  const file = async (name = 'log') => world.read(name, (await plan.status()).sandboxPath)
  return { world, runtime, plan, file }
}

/** Three calls that each write, with writes between them. The call `failsAt` fails in the first attempt. */
function writer(made: string[], failsAt = 'c') {
  return async (_, ctx) => {
    const results = []
    for (const name of ['a', 'b', 'c']) {
      append(ctx, '-')
      const result = await ctx.once(name, ({ idempotencyKey }) => {
        made.push(name)
        append(ctx, name)
        if (name === failsAt && ctx.attempt === 1) throw new Error('No')
        return { name, idempotencyKey }
      })
      results.push(result)
    }
    return results
  }
}

test('a retry replays what is recorded, and no write is doubled or half kept', async () => {
  const made = []
  const { plan, file } = await start(writer(made))
  expect([at(await plan.execute()), await file()]).toEqual(['execute/errored', '-a-b'])
  expect((await plan.steps()).steps[0].calls).toBe(2)
  expect([at(await plan.retry()), made.join(''), await file()]).toEqual(['execute/complete', 'abcc', '-a-b-c'])
})

test('a rollback to a call keeps the calls up to it, and a fork copies them', async () => {
  const made = []
  const { runtime, plan, file } = await start(writer(made, ''))
  await plan.execute()
  const keys = async (handle) => (await handle.steps()).steps[0].output.map(({ idempotencyKey }) => idempotencyKey)
  const before = await keys(plan)
  const { checkpointId } = (await plan.checkpoints()).checkpoints.find(
    ({ kind, label }) => kind === 'call' && label === 'a',
  )!
  const fork = await runtime.plans.get((await plan.fork(checkpointId)).planId)
  await plan.rollback(checkpointId)
  expect(await file()).toBe('-a')
  for (const handle of [plan, fork]) {
    await handle.execute()
    expect((await keys(handle)).map((key, index) => key === before[index])).toEqual([true, false, false])
  }
  expect([made.join(''), await file()]).toEqual(['abcbcbc', '-a-b-c'])
})

test('--fresh drops the calls and their files, says so, and keeps an edit by hand', async () => {
  const made = []
  const { world, plan, file } = await start(writer(made))
  world.write('mine', 'kept\n', (await plan.execute()).sandboxPath)
  const { warnings } = await plan.retry({ fresh: true })
  expect(warnings).toContain('2 recorded calls were dropped, because the retry was to start afresh.')
  expect([made.join(''), await file(), await file('mine')]).toEqual(['abcabc', '-a-b-c', 'kept\n'])
})

test('an edit that builds on a dropped call stops the drop, and the advice is the rollback', async () => {
  const { world, plan, file } = await start(writer([]))
  world.write('log', 'mine', (await plan.execute()).sandboxPath)
  const { nextCommands } = await plan.retry({ fresh: true })
  const [, , move, , checkpointId] = nextCommands[0].split(' ')
  expect([move, await file()]).toEqual(['rollback', 'mine'])
  await plan.rollback(checkpointId)
  expect([at(await plan.execute()), await file()]).toEqual(['execute/complete', '-a-b-c'])
})

test('a call whose input differs is dropped with all after it, and gets a new key', async () => {
  const [made, keys] = [[], new Set()]
  const { plan, file } = await start(async (_, ctx) => {
    for (const name of ['a', 'b', 'c']) {
      const input =
        name === 'b' ? { attempt: ctx.attempt, fixed: 1 } : ctx.attempt === 1 ? { x: 1, y: 2 } : { y: 2, x: 1 }
      await ctx.once(
        name,
        ({ idempotencyKey }) => {
          made.push(name)
          keys.add(idempotencyKey)
          append(ctx, name)
        },
        { input },
      )
    }
    if (ctx.attempt === 1) throw new Error('No')
  })
  await plan.execute()
  expect((await plan.retry()).warnings).toContain(
    '2 recorded calls were dropped, because the input of "b" is not the recorded one.',
  )
  expect([made.join(''), keys.size, await file()]).toEqual(['abcbc', 5, 'abc'])
})

test('a changed step, and one that breaks an invariant in a call, lose their calls', async () => {
  const made = []
  const { runtime, plan, file } = await start(writer(made), {
    action: { invariants: [{ text: 'No log', protect: ['log'] }] },
  })
  await plan.execute()
  expect((await plan.retry()).errorDetails?.errorCategory).toBe('invariant')
  await runtime.actions.create({ name: 'job', executionActor: 'bot', steps: [{ name: 'only' }] }, { update: true })
  expect([at(await plan.retry({ reload: true })), made.join('')]).toEqual(['execute/complete', 'abccabc'])

  await plan.rollback((await plan.checkpoints()).checkpoints.findLast(({ label }) => label === 'b')!.checkpointId)
  await runtime.actions.create(
    { name: 'job', executionActor: 'bot', steps: [{ name: 'only', prompt: 'Other' }] },
    { update: true },
  )
  expect((await plan.retry({ reload: true })).warnings).toEqual([
    expect.stringContaining('the step "only" has changed'),
  ])
  expect([made.join(''), await file()]).toEqual(['abccabcabc', '-a-b-c'])
})

test('a failure is given again only if the step went on from it, and did not end with it', async () => {
  const [made, seen] = [[], []]
  const fail = (ctx, name) =>
    ctx.once(name, () => {
      made.push(name)
      if (ctx.attempt < 3) throw Object.assign(status(404), { name: 'Missing', code: 'gone' })
    })
  const { plan } = await start(
    async (_, ctx) => {
      await fail(ctx, 'handled').catch(({ name, message, status, code }) =>
        seen.push([name, message, status, code].join()),
      )
      await fail(ctx, 'fatal').finally(() => ctx.once('tidy', () => void made.push('tidy')))
    },
    { git: false },
  )
  await plan.execute()
  await plan.retry()
  expect([at(await plan.retry()), made]).toEqual(['execute/complete', ['handled', 'fatal', 'tidy', 'fatal', 'fatal']])
  expect(seen).toEqual(Array(3).fill('Missing,HTTP 404,404,gone'))
})

test('calls that overlap are replayed in the order in which they were recorded', async () => {
  const [orders, quick] = [[], latch()]
  const { plan } = await start(
    async (_, ctx) => {
      const order = []
      const note = (name, request) =>
        ctx.once(name, request, { files: false }).then(() => [order.push(name), quick.open()])
      await Promise.all([note('slow', () => quick.opened), note('quick', () => {})])
      orders.push(order)
      if (ctx.attempt === 1) throw new Error('No')
    },
    { git: false },
  )
  await plan.execute()
  await plan.retry()
  expect(orders).toEqual(Array(2).fill(['quick', 'slow']))
})

test('a step that no longer makes a recorded call is warned, and goes on', async () => {
  const execute = async (_, ctx) => {
    await ctx.once(`first in ${ctx.attempt}`, () => append(ctx, 'x'))
    if (ctx.attempt === 1) throw new Error('No')
  }
  const { plan } = await start(execute, { internals: { graceMs: 20 } })
  await plan.execute()
  const { state, warnings } = await plan.retry()
  expect([state, warnings.at(-1)]).toEqual([
    'complete',
    expect.stringMatching(/first in 2#0 where first in 1#0 was recorded/),
  ])
})

test('a replay costs nothing, keeps its decisions, and leads the advice to --fresh if it fails alike', async () => {
  const { plan } = await start(
    async (_, ctx) => {
      ctx.decide({ question: 'Outside?', choice: 'Yes' })
      await ctx.once('ask', async () => {
        ctx.reportUsage({ cost: 1 })
        await new Promise(setImmediate)
        ctx.decide({ question: 'Inside?', choice: 'Yes' })
      })
      if (ctx.attempt < 3) throw new Error('No')
    },
    { git: false },
  )
  expect((await plan.execute()).nextCommands[0]).not.toContain('--fresh')
  expect((await plan.retry()).nextCommands[0]).toContain('--fresh')
  expect((await plan.retry()).usage.cost).toBe(1)
  const asked = (await plan.tree()).decisions.filter(({ stepIndex }) => stepIndex === 0).map(({ question }) => question)
  expect(asked).toEqual(['Inside?', 'Outside?'])
})

test('repeats that led to a success are given back, and a new call starts the retries afresh', async () => {
  let [requests, tries] = [0, 0]
  const { plan } = await start(
    async (_, ctx) => {
      for (let index = 0; index < 8; index++) await ctx.call(() => (++requests % 2 ? Promise.reject(status(529)) : 0))
      tries++
      for (let index = 0; index < tries; index++) await ctx.once('turn', () => index)
      if (tries < 6) throw status(503)
    },
    { git: false },
  )
  expect([at(await plan.execute()), tries]).toEqual(['execute/complete', 6])
})

test('--keep keeps what the step wrote, but not what an unfinished call did', async () => {
  const inside = latch()
  const { plan, file } = await start(async (_, ctx) => {
    append(ctx, 'before')
    await ctx.once('half', () => {
      append(ctx, ' half')
      inside.open()
      return until(() => ctx.signal.aborted)
    })
  })
  void plan.execute()
  await inside.opened
  await plan.pause({ now: true, keep: true })
  expect(await file()).toBe('before')
})

test("a strategist's calls are remembered", async () => {
  const world = new World({ git: false })
  const ask = vi.fn(() => 'one')
  const strategize = async (ctx) => {
    const name = await ctx.once('ask', ask)
    if (ctx.attempt < 3) throw new Error('No')
    return { steps: [{ name, run: 'true' }] }
  }
  const plan = await world.plan(
    world.open({ actors: { planner: { strategize } } }),
    { strategyActor: 'planner' },
    { projects: [] },
  )
  await plan.strategize()
  await plan.retry()
  expect(ask).toHaveBeenCalledTimes(1)
  expect([at(await plan.retry({ fresh: true })), ask.mock.calls.length]).toEqual(['strategize/complete', 2])
})

test.each([
  [
    (ctx) => ctx.once('outer', () => ctx.once('inner', () => 1)),
    /ctx.once\("inner"\) was used inside the call "outer"/,
  ],
  [(ctx) => ctx.once('outer', () => ctx.sleep('nap', 1)), /ctx.sleep\("nap"\) was used inside the call "outer"/],
  [(ctx) => ctx.once('when', () => (append(ctx, 'x'), { at: new Date() })), /The result of "when".at is a Date/],
  [(ctx) => ctx.once('', () => 1), /name/],
  [(ctx) => ctx.once('job', () => 1, { file: false }), /options.file/],
  [(ctx) => ctx.sleep('long', '400d'), /366 days/],
])('bad use is named, and changes nothing: %#', async (use, message) => {
  const { plan } = await start(async (_, ctx) => {
    await expect(use(ctx)).rejects.toThrow(message)
    expect(() => readFileSync(join(ctx.cwd, 'log'))).toThrow()
  })
  expect([(await plan.execute()).errorMessage, await eventsOf(plan, 'call.recorded')]).toEqual([null, []])
})

test.each(['ends', 'calls again'])(
  "if a failed call's files cannot be put back, a step that catches that and %s fails, and its next try is rid of them",
  async (next) => {
    const world = new World()
    let isBroken = true
    const fault = (point) => {
      if (point !== 'restore.started' || !isBroken) return
      isBroken = false
      throw new Error('The disk failed')
    }
    const execute = async (_, ctx) => {
      await ctx.once('first', () => void world.write('whole', '', ctx.cwd))
      const half = () => {
        world.write('half', '', ctx.cwd)
        throw new Error('Refused')
      }
      await ctx.once('second', half).catch(() => {})
      if (next === 'calls again') await ctx.once('third', () => 3)
    }
    const runtime = world.open({ actors: { bot: { execute } } }, { fault })
    const plan = await world.plan(runtime, { executionActor: 'bot', steps: [{ name: 'only' }] })
    expect(await plan.execute()).toMatchObject({
      state: 'errored',
      errorMessage: expect.stringContaining('disk failed'),
    })
    expect((await plan.resume()).state).toBe('complete')
    expect((await plan.diff()).files.map(({ path }) => path)).toEqual(['whole'])
  },
)
