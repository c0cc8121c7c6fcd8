import { expect, test } from 'vitest'
import type { StepContext } from '../../index.ts'
import { steps, World } from '../support/world.ts'

/** Gives a function that runs one step with this body, each time in a new plan. */
function stepRunner() {
  const world = new World({ git: false })
  let current: (ctx: StepContext) => unknown
  const runtime = world.open({ actors: { agent: { execute: (_, ctx) => current(ctx) } } })
  return async (body: typeof current) => {
    current = body
    const plan = await world.plan(runtime, { executionActor: 'agent', steps: [{ name: 'one' }] }, { projects: [] })
    return plan.execute()
  }
}

test("a vendor's own usage is counted as it is", async () => {
  const run = stepRunner()
  const counted = async (usage: object) => (await run((ctx) => ctx.reportUsage(usage))).usage
  const anthropic = {
    input_tokens: 3,
    output_tokens: 5,
    cache_read_input_tokens: 100,
    cache_creation_input_tokens: null,
  }
  expect(await counted({ ...anthropic, cost: 2 })).toMatchObject({
    inputTokens: 103,
    outputTokens: 5,
    tokens: 108,
    cost: 2,
  })
  const openai = {
    prompt_tokens: 3,
    completion_tokens: 5,
    total_tokens: 9,
    prompt_tokens_details: { cached_tokens: 1 },
  }
  expect(await counted(openai)).toMatchObject({ inputTokens: 3, outputTokens: 5, tokens: 9, cost: null })
})

test('a guess that would go wrong in silence fails the step, and says what to write', async () => {
  const run = stepRunner()
  const failure = async (body: Parameters<typeof run>[0]) => (await run(body)).errorMessage
  expect(await failure((ctx) => ctx.reportUsage({ tokens: 1, costUsd: 2 } as never))).toBe(
    'usage.costUsd would not be counted. Call it cost',
  )
  expect(await failure((ctx) => ctx.exec('git', ['log'] as never))).toContain("exec(['git', 'log'])")
})

test('a name, a file or an option of the wrong kind is refused as input', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const plan = await world.plan(runtime, {}, { projects: [] })
  const { actions, actors, automationProfiles: profiles, plans } = runtime
  const nothing = undefined as never
  const refusals: [() => Promise<unknown>, string][] = [
    [() => profiles.get(nothing), 'The automation profile name must be text, not undefined'],
    [() => profiles.remove(nothing), 'The automation profile name must be text, not undefined'],
    [() => profiles.setDefault(nothing), 'The automation profile name must be text, not undefined'],
    [() => profiles.load(nothing), 'The file must be a path, not undefined'],
    [() => actors.load(nothing), 'The file must be a path, not undefined'],
    [() => actions.load({ name: 'job' } as never), 'The file must be a path, not a map of keys'],
    [() => plans.use('job', { projects: 'app' as never }), 'options.projects must be a list, not "app"'],
    [
      () => plans.use('job', { projects: ['a', 'b'] }),
      'options.projects can name only one: a plan has at most one project',
    ],
    [() => plans.use('job', { key: 'k'.repeat(1025) }), 'options.key must be at most 1024 characters long'],
    [
      () => plan.watch({ since: 3 } as never).next(),
      'options.since is not a known key. Choose from: after, signal, tries',
    ],
  ]
  for (const [call, message] of refusals) await expect(call()).rejects.toMatchObject({ code: 'INVALID_INPUT', message })
})

test('logs take a step by its name, and checkpoints take the word base', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo a | tee a', 'echo b | tee b') })
  await plan.execute()
  expect((await plan.logs({ step: 'step-1' })).logs.map(({ text }) => text)).toEqual(['b\n'])
  await expect(plan.logs({ step: 'step-2' })).rejects.toMatchObject({ code: 'NOT_FOUND' })
  expect((await plan.diff({ from: 'base' })).files.map(({ path }) => path)).toEqual(['a', 'b'])
  expect(await plan.rollback('base')).toMatchObject({
    lastCompletedStep: -1,
    impact: { stepsUndone: ['step-0', 'step-1'] },
  })
})

test('a branch holds what the diff shows, edits made by hand included', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo step > a') })
  world.write('a', 'by hand\n', (await plan.execute()).sandboxPath)
  await plan.branch('draft')
  expect(world.git('show', 'draft:a')).toBe('by hand')
  await plan.cancel()
  await plan.branch('kept')
  expect(world.git('show', 'kept:a')).toBe('by hand')
})

test("the first decision has the description with its arguments, and a plan's time is that of its last event", async () => {
  const world = new World()
  const action = { description: 'Release {version}', arguments: [{ name: 'version' }], steps: steps('true', 'false') }
  const plan = await world.plan(world.open(), action, { args: { version: '1.2' } })
  const { timestamps } = await plan.execute()
  expect((await plan.tree()).decisions[0]?.chosenOption).toBe('Release 1.2')
  expect(timestamps.updatedAt).toBe((await plan.events()).events.at(-1)?.at)
})

test('a plan with no steps takes its first one straight away, even if its profile applies unasked', async () => {
  const world = new World({ git: false })
  const runtime = world.open({ actors: { agent: { execute: (step) => step.prompt } } })
  const chat = (action = {}) =>
    world.plan(runtime, { executionActor: 'agent', ...action }, { projects: [], automationProfile: 'ci' })
  const [added, prompted] = [await chat(), await chat()]
  expect(await added.addSteps([{ name: 'first' }])).toMatchObject({ phase: 'execute', state: 'queued', totalSteps: 1 })
  await prompted.strategize()
  expect((await prompted.prompt('Hello', { run: true })).state).toBe('applied')
  expect((await prompted.steps()).steps.map(({ output }) => output)).toEqual(['Hello'])
  await expect(prompted.addSteps([{ name: 'late' }])).rejects.toThrow('cannot take more steps in apply/applied')

  const refused = await chat({ requires: ['no-such-program'] })
  expect(await refused.addSteps([{ name: 'first' }])).toMatchObject({
    state: 'errored',
    warnings: [expect.stringContaining('before it could be given a step')],
  })
})
