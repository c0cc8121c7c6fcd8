import { expect, test } from 'vitest'
import { manualClock } from '../../actors/testing.ts'
import type { Actor } from '../../index.ts'
import { at, checkpointOf, eventsOf, steps, World } from '../support/world.ts'

const three = [{ name: 'a' }, { name: 'b' }, { name: 'c' }]
const overloaded = () => Object.assign(new Error('overloaded'), { status: 529 })

test.each([
  [{ maxSteps: 2 }, 'max_steps is 2'],
  [{ maxTokens: 200 }, 'max_tokens is 200, and the plan has used 240'],
  [{ maxCost: 0.2 }, 'max_cost is 0.2'],
  [{ maxDuration: '90s' }, 'max_duration is 90000 ms'],
])('%o stops the plan before the step that it has no room for, until it is raised', async (budget, message) => {
  const world = new World({ git: false })
  const clock = manualClock()
  const execute: Actor['execute'] = async (_step, ctx) => {
    ctx.reportUsage({ inputTokens: 100, outputTokens: 20, cost: 0.1 })
    await clock.advance(60_000)
  }
  const runtime = world.open({ clock, actors: { paid: { execute } } })
  const action = { name: 'job', executionActor: 'paid', steps: three }
  const plan = await world.plan(runtime, { ...action, budget }, { projects: [] })
  expect(await plan.execute()).toMatchObject({
    lastCompletedStep: 1,
    errorDetails: { errorCategory: 'budget', message: expect.stringContaining(message) },
    nextCommands: [expect.stringContaining('--reload')],
  })
  await clock.advance(3_600_000)
  expect((await plan.retry()).errorDetails).toMatchObject({
    errorCategory: 'preflight',
    message: expect.stringContaining('policy'),
  })

  await runtime.actions.create({ ...action, budget: { maxSteps: 3 } }, { update: true })
  await plan.retry({ reload: true })
  expect(at(await plan.apply())).toBe('apply/applied')
  const { usage, stepUsage } = await plan.status()
  expect(usage).toEqual({ inputTokens: 300, outputTokens: 60, tokens: 360, cost: 0.3, durationMs: 180_000 })
  expect(stepUsage[2]).toEqual({
    index: 2,
    name: 'c',
    inputTokens: 100,
    outputTokens: 20,
    tokens: 120,
    cost: 0.1,
    durationMs: 60_000,
  })
})

test('what failed or undone tries spent still counts', async () => {
  const world = new World({ git: false })
  const execute: Actor['execute'] = (_step, ctx) => {
    ctx.reportUsage({ totalTokens: 10, reasoningTokens: 4 } as never)
    if (ctx.attempt === 1) ctx.reportUsage({ tokns: 1 } as never)
  }
  const plan = await world.plan(
    world.open({ actors: { paid: { execute } } }),
    { steps: [{ name: 'a', actor: 'paid' }] },
    { projects: [] },
  )
  expect((await plan.execute()).errorMessage).toContain('needs inputTokens')
  await plan.retry()
  expect((await plan.rollback(await checkpointOf(plan, -1))).usage).toMatchObject({ tokens: 20, cost: null })
  expect((await plan.steps()).steps[0]?.usage.tokens).toBe(20)
})

test('a cost limit is refused at the gate if an actor cannot know its cost', async () => {
  const world = new World({ git: false })
  const runtime = world.open({ actors: { model: { execute() {}, unpriced: 'Add prices.' } } })
  const plan = await world.plan(
    runtime,
    { executionActor: 'model', steps: three, budget: { maxCost: 1 } },
    { projects: [] },
  )
  expect((await plan.execute()).errorMessage).toBe('policy: max_cost cannot be kept. Add prices.')
})

test("a call that fails is repeated alone, against the step's own retries", async () => {
  const world = new World({ git: false })
  const made: number[] = []
  let failuresLeft = 2
  const execute: Actor['execute'] = async (_step, ctx) => {
    for (const turn of [1, 2, 3]) {
      await ctx.call(() => {
        made.push(turn)
        if (turn === 3 && failuresLeft-- > 0) throw overloaded()
      })
    }
  }
  const runtime = world.open({ actors: { model: { execute } } })
  const action = { steps: [{ name: 'a', actor: 'model' }], retry: { maxRetries: 2, initialDelay: 1 } }
  const plan = await world.plan(runtime, action, { projects: [] })
  expect([at(await plan.execute()), made]).toEqual(['execute/complete', [1, 2, 3, 3, 3]])
  expect([(await plan.errors()).errors.length, await eventsOf(plan, 'step.discarded')]).toEqual([2, []])

  made.length = 0
  failuresLeft = 3
  const second = await runtime.plans.use('job')
  expect((await second.execute()).errorDetails).toMatchObject({ errorCategory: 'transient', retryCount: 2 })
  expect([made, (await second.errors()).errors.length]).toEqual([[1, 2, 3, 3, 3], 3])
})

test('calls that fail together share a retry, and a timeout ends their wait', async () => {
  const world = new World({ git: false })
  const clock = manualClock()
  const execute: Actor['execute'] = (_step, ctx) =>
    Promise.all([1, 2].map(() => ctx.call(() => Promise.reject(overloaded()))))
  const action = {
    steps: [{ name: 'a', actor: 'model', timeout: '1m' }],
    retry: { initialDelay: '1h', maxDelay: '1h' },
  }
  const plan = await world.plan(world.open({ clock, actors: { model: { execute } } }), action, { projects: [] })
  const running = plan.execute()
  for await (const { type } of plan.watch()) if (type === 'retry.scheduled') break
  await clock.advance(60_000)
  expect((await running).errorDetails?.exceptionType).toBe('Timeout')
  expect(await eventsOf(plan, 'retry.scheduled')).toHaveLength(1)
})

test('the budget is checked before each call', async () => {
  const world = new World({ git: false })
  const execute: Actor['execute'] = async (_step, ctx) => {
    for (;;) ctx.reportUsage({ tokens: await ctx.call(() => 40) })
  }
  const action = { steps: [{ name: 'a', actor: 'model' }], budget: { maxTokens: 100, maxSteps: 1 } }
  const plan = await world.plan(world.open({ actors: { model: { execute } } }), action, { projects: [] })
  expect(await plan.execute()).toMatchObject({ usage: { tokens: 120 }, errorDetails: { errorCategory: 'budget' } })
})

test('a fix actor is given the output of a failed validation, in checkpointed steps', async () => {
  const world = new World()
  const prompts: string[] = []
  const execute: Actor['execute'] = (step, ctx) =>
    world.write('count', String(prompts.push(String(step.prompt))), ctx.cwd)
  const runtime = world.open({ actors: { agent: { execute } } })
  const action = {
    steps: steps('echo 0 > count'),
    validations: [{ name: 'tests', run: 'echo "got $(cat count)"; grep -q 4 count' }],
  }
  const plan = await world.plan(runtime, { ...action, fixActor: 'agent' })
  expect(await plan.execute()).toMatchObject({ totalSteps: 4, errorDetails: { errorCategory: 'validation' } })
  expect(prompts).toEqual(['got 0', 'got 1', 'got 2'].map((output) => expect.stringContaining(output)))
  expect(await plan.retry()).toMatchObject({
    state: 'complete',
    totalSteps: 5,
    lastCheckpointId: await checkpointOf(plan, 4),
  })
  expect(
    (await plan.tree()).decisions.filter(({ decisionType }) => decisionType === 'validation_response'),
  ).toHaveLength(4)
})

test.each([
  ['llm', undefined, 4],
  ['command', 1, 2],
  ['llm', 0, 1],
  [undefined, undefined, 1],
] as const)(
  'an executor of kind %s, with fixAttempts %s, ends with %s steps',
  async (kind, fixAttempts, totalSteps) => {
    const world = new World({ git: false })
    const action = {
      executionActor: 'agent',
      steps: [{ name: 'a' }],
      validations: [{ name: 'never', run: 'false' }],
      fixAttempts,
    }
    const plan = await world.plan(world.open({ actors: { agent: { execute() {}, kind } } }), action, { projects: [] })
    expect(await plan.execute()).toMatchObject({ state: 'errored', totalSteps })
  },
)
