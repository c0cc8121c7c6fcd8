import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { manualClock } from '../../actors/testing.ts'
import type { Actor } from '../../index.ts'
import { processStart } from '../../store/processes.ts'
import { at, eventsOf, latch, steps, until, World } from '../support/world.ts'

async function runOne(execute: Actor['execute']) {
  const world = new World({ git: false })
  const action = { executionActor: 'doer', steps: [{ name: 'do' }] }
  const plan = await world.plan(world.open({ actors: { doer: { execute } } }), action, { projects: [] })
  return { plan, view: await plan.execute() }
}

test('a command sees the plan in its environment, and arguments stay text', async () => {
  const world = new World()
  vi.stubEnv('PLAN_ARG_OUTER', 'of another plan')
  const action = {
    arguments: [{ name: 'text' }, { name: 'items', type: 'list' as const }],
    steps: steps(
      'true',
      'printf "%s\\n" "$PLAN_ID" $PLAN_STEP $PLAN_ATTEMPT "$PLAN_ARG_TEXT" "$PLAN_ARG_ITEMS" "-$PLAN_ARG_OUTER" >> $NOTES',
    ),
  }
  const plan = await world.plan(world.open(), action, { args: { text: '$(touch x); "q"', items: ['a', 1] } })
  await plan.execute()
  expect(world.noted()).toEqual([plan.id, '1', '1', '$(touch x); "q"', '["a",1]', '-'])
})

const cycle: Record<string, unknown> = {}
cycle.self = cycle

test.each([
  [{ when: new Date() }, 'output.when'],
  [{ list: [new Map()] }, 'output.list[0]'],
  [{ big: 1n }, 'output.big'],
  [cycle, 'output.self'],
  ['x'.repeat(1024 * 1024 + 1), 'limit'],
])('an output that cannot be stored is one error that names the cause (%#)', async (output, cause) => {
  const { plan, view } = await runOne(() => output)
  expect(view).toMatchObject({
    errorMessage: expect.stringContaining(cause),
    errorDetails: { errorCategory: 'execution' },
  })
  expect((await plan.errors()).errors).toHaveLength(1)
})

test.each([['a string'], [undefined], [cycle]])('a step that throws %o gives a whole error', async (thrown) => {
  const { view } = await runOne(() => Promise.reject(thrown))
  expect(view.errorDetails?.errorCategory).toBe('execution')
  expect(Object.values(view.errorDetails ?? {}).filter((value) => value === null || value === '')).toEqual([])
})

test('a step cannot add a name twice, or anything once it is over', async () => {
  const twice = await runOne((_step, ctx) => ctx.addSteps([{ name: 'do' }]))
  expect(twice.view.errorMessage).toContain('already has a step named "do"')
  const stranger = await runOne((_step, ctx) => ctx.addSteps([{ name: 'next', actor: 'ghost' }]))
  expect(stranger.view).toMatchObject({ lastCompletedStep: 0, errorMessage: 'Actor local/ghost is not registered' })

  let late = () => {}
  await runOne((_step, ctx) => void (late = () => ctx.addSteps([{ name: 'late' }])))
  expect(late).toThrow('is over')
})

test('a step with nothing to run it says how to mend that', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { definitionOfDone: 'It works' })
  expect((await plan.execute()).errorDetails?.recoveryHint).toContain('execution_actor')
})

test('a transient failure backs off, obeys Retry-After, and starts clean', async () => {
  const world = new World()
  const clock = manualClock()
  const seen: (string | null)[] = []
  const execute: Actor['execute'] = (_step, ctx) => {
    seen.push(world.read('mess', ctx.cwd))
    world.write('mess', 'left', ctx.cwd)
    const headers = seen.length === 2 ? { 'retry-after': '90' } : {}
    if (seen.length < 4) throw Object.assign(new Error('slow down'), { status: 429, headers })
  }
  const plan = await world.plan(world.open({ clock, actors: { api: { execute } } }), {
    steps: [{ name: 'call', actor: 'api' }],
  })
  const running = plan.execute()
  const waits: number[] = []
  while (waits.length < 3) {
    waits.push(await clock.nextTimer())
    await clock.advance(Number(waits.at(-1)))
  }
  expect(at(await running)).toBe('execute/complete')
  expect(seen).toEqual([null, null, null, null])
  expect(waits).toEqual([
    expect.toSatisfy((ms) => ms >= 500 && ms <= 1000),
    90_000,
    expect.toSatisfy((ms) => ms >= 2000 && ms <= 4000),
  ])
  expect((await eventsOf(plan, 'plan.state_changed')).filter(({ to }) => to === 'execute/processing')).toHaveLength(1)
})

test("a step's own retry policy beats the action's", async () => {
  const world = new World()
  const action = {
    retry: { maxRetries: 5, initialDelay: 1 },
    steps: [{ name: 'flaky', run: 'exit 75', retry: { maxRetries: 1 } }],
  }
  const plan = await world.plan(world.open(), action, { projects: [] })
  expect((await plan.execute()).errorDetails).toMatchObject({ retryCount: 1, maxRetries: 1, isRetriable: true })
  await plan.retry()
  expect((await plan.errors()).errors.map(({ retryCount }) => retryCount)).toEqual([0, 1, 0, 1])
})

test('a timeout ends the command and is not retried', async () => {
  const world = new World()
  const clock = manualClock()
  const action = { steps: [{ name: 'slow', run: 'echo waiting; echo $$ >> $NOTES; sleep 600', timeout: '5m' }] }
  const plan = await world.plan(world.open({ clock }), action, { projects: [] })
  const running = plan.execute()
  await until(async () => (await plan.logs()).logs.length > 0 && world.noted().length > 0)
  await clock.advance(300_000)
  expect((await running).errorDetails).toMatchObject({
    errorCategory: 'execution',
    exceptionType: 'Timeout',
    traceback: 'waiting',
  })
  expect(processStart(Number(world.noted()[0]))).toBeUndefined()
})

test('no process outlives its step, even one that leaves its group', async () => {
  const world = new World()
  const run =
    "sleep 600 & echo $! >> $NOTES; setsid sh -c 'echo $$ >> $NOTES; exec sleep 600' & until [ $(wc -l < $NOTES) = 2 ]; do :; done"
  const plan = await world.plan(world.open(), { steps: steps(run) }, { projects: [] })
  expect(at(await plan.execute())).toBe('execute/complete')
  expect(world.noted().map((pid) => processStart(Number(pid)))).toEqual([undefined, undefined])
})

test.each(['pause', 'cancel', 'rollback'] as const)('a function that ignores %s spoils nothing', async (how) => {
  const world = new World()
  const [started, release, wrote] = [latch(), latch(), latch()]
  let calls = 0
  const execute: Actor['execute'] = async (_step, ctx) => {
    if (++calls > 1) {
      release.open()
      await wrote.opened
      return 'second'
    }
    started.open()
    await release.opened
    world.write('ghost', 'late', ctx.cwd)
    ctx.log('late')
    wrote.open()
    return 'first'
  }
  const runtime = world.open({ actors: { deaf: { execute } } }, { graceMs: 20 })
  const plan = await world.plan(runtime, { steps: [{ name: 'do', actor: 'deaf' }] })
  const running = plan.execute()
  await started.opened
  if (how === 'rollback') await plan.rollback(String((await plan.status()).lastCheckpointId))
  else await (how === 'pause' ? plan.pause({ now: true }) : plan.cancel())
  await running

  release.open()
  if (how !== 'cancel') await plan.execute()
  await wrote.opened
  expect((await plan.steps()).steps[0]?.output).toBe(how === 'cancel' ? null : 'second')
  expect([(await plan.diff()).files, (await plan.logs()).logs]).toEqual([[], []])
})

test('secrets from the environment are masked in logs and errors', async () => {
  const world = new World()
  const secret = 'sk-very-secret-value'
  vi.stubEnv('SERVICE_TOKEN', secret)
  const execute: Actor['execute'] = (_step, ctx) => {
    ctx.log('using', { token: secret })
    throw new Error(`refused ${secret}`)
  }
  const runtime = world.open({ actors: { leaky: { execute } } })
  const plan = await world.plan(runtime, { steps: [...steps('echo $SERVICE_TOKEN'), { name: 'leak', actor: 'leaky' }] })
  expect((await plan.execute()).errorMessage).toBe('refused ***')
  expect((await plan.logs()).logs.map(({ text }) => text)).toEqual(['***\n', "using { token: '***' }\n"])
  expect((await plan.logs({ step: 0 })).logs).toHaveLength(1)
  await runtime.close()
  const files = readdirSync(world.dataDir, { recursive: true }).map((file) => join(world.dataDir, String(file)))
  expect(files.filter((file) => statSync(file).isFile() && readFileSync(file).includes(secret))).toEqual([])
})

test('a strategist reads a copy of the project, and what it changes is discarded', async () => {
  const world = new World()
  const strategize: Actor['strategize'] = (ctx) => {
    world.write('scribble', 'x', ctx.cwd)
    const name = `${world.read('README.md', ctx.cwd)?.trim()} ${ctx.action.description}`
    return { steps: [{ name, run: 'ls >> $NOTES' }], rationale: 'One will do', alternatives: ['Two'] }
  }
  const action = { strategyActor: 'planner', description: 'for {who}', arguments: [{ name: 'who', default: 'us' }] }
  const plan = await world.plan(world.open({ actors: { planner: { strategize } } }), action)
  await plan.execute()
  expect([(await plan.steps()).steps[0]?.name, world.noted()]).toEqual(['hello for us', ['README.md']])
  expect(await eventsOf(plan, 'decision.created')).toContainEqual(
    expect.objectContaining({ decisionType: 'strategy_choice', rationale: 'One will do', alternatives: ['Two'] }),
  )
})

test('a strategy of the wrong shape is an error that names the key', async () => {
  const world = new World()
  const runtime = world.open({ actors: { planner: { strategize: () => ({ steps: [{ nmae: 'x' }] }) as never } } })
  const plan = await world.plan(runtime, { strategyActor: 'planner' }, { projects: [] })
  expect((await plan.execute()).errorMessage).toContain('nmae')
})
