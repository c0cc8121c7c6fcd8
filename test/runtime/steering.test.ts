import { expect, test } from 'vitest'
import type { Actor, PlanHandle } from '../../index.ts'
import { at, checkpointOf, steps, World } from '../support/world.ts'

/** Three steps that each choose a database, and write it down. */
async function decided(world: World) {
  const ran: string[] = []
  const agent: Actor = {
    strategize: (ctx) => {
      ctx.decide({ type: 'resource_selection', question: 'Read what?', choice: String(world.read('schema', ctx.cwd)) })
      const extra = ctx.guidance.includes('Add docs') ? [{ name: 'docs' }] : []
      return { steps: [{ name: 'schema' }, { name: 'store' }, { name: 'api' }, ...extra], confidence: 0.9 }
    },
    execute: (step, ctx) => {
      const choice = ctx.guidance.includes('Use SQLite') ? 'SQLite' : 'MySQL'
      const parentId = ctx.decide({
        question: `Which for ${step.name}?`,
        choice,
        alternatives: ['Files'],
        rationale: 'Known',
        confidence: 0.6,
      })
      ctx.decide({ type: 'tool_invocation', question: 'How?', choice: 'write', parentId })
      world.write(step.name, choice, ctx.cwd)
      ran.push(step.name)
    },
  }
  const runtime = world.open({ actors: { agent } })
  const plan = await world.plan(runtime, { strategyActor: 'agent', executionActor: 'agent' })
  await plan.execute()
  return { runtime, plan, ran }
}

async function decisionOf(plan: PlanHandle, question: string) {
  return String((await plan.tree()).decisions.find((each) => each.question === question)?.decisionId)
}

test('decisions form a tree, and each can be explained', async () => {
  const { runtime, plan } = await decided(new World())
  const decisionId = await decisionOf(plan, 'Which for store?')
  const explained = await (await runtime.plans.ofDecision(decisionId.toLowerCase())).explain(decisionId)
  expect(explained).toMatchObject({
    planId: plan.id,
    decisionType: 'implementation_choice',
    chosenOption: 'MySQL',
    alternatives: ['Files'],
    rationale: 'Known',
    confidence: 0.6,
    stepIndex: 1,
    checkpointId: await checkpointOf(plan, 0),
    ancestors: [{ decisionType: 'prompt_definition', parentId: null }, { decisionType: 'strategy_choice' }],
    children: [{ question: 'How?' }],
  })
  expect((await plan.artifacts()).artifacts.map(({ path, stepIndex }) => [path, stepIndex])).toEqual([
    ['api', 2],
    ['schema', 0],
    ['store', 1],
  ])
})

test('a revert keeps the earlier steps, and plans the rest again with the guidance', async () => {
  const world = new World()
  const { plan, ran } = await decided(world)
  const decisionId = await decisionOf(plan, 'Which for store?')
  const options = { mode: 'revert', guidance: 'Use SQLite' } as const
  const preview = await plan.correct(decisionId, { ...options, dryRun: true })
  expect([at(preview), preview.impact.stepsUndone, preview.impact.filesReverted.map(({ path }) => path)]).toEqual([
    'execute/complete',
    ['store', 'api'],
    ['api', 'store'],
  ])
  expect(preview.impact.decisionsSuperseded).toHaveLength(4)

  const corrected = await plan.correct(decisionId, options)
  expect([
    at(corrected),
    world.read('schema', corrected.sandboxPath),
    world.read('store', corrected.sandboxPath),
  ]).toEqual(['strategize/queued', 'MySQL', null])
  await expect(plan.correct(decisionId, options)).rejects.toThrow('superseded')
  await plan.execute()
  await plan.apply()
  expect([ran, ['schema', 'store', 'api'].map((file) => world.read(file))]).toEqual([
    ['schema', 'store', 'api', 'store', 'api'],
    ['MySQL', 'SQLite', 'SQLite'],
  ])
  const { decisions } = await plan.tree({ showSuperseded: true })
  expect(decisions.filter(({ superseded }) => superseded)).toEqual(
    preview.impact.decisionsSuperseded.map((each) => ({ ...each, superseded: true })),
  )
  expect(decisions.filter(({ question }) => question === 'Read what?').map(({ chosenOption }) => chosenOption)).toEqual(
    ['null', 'MySQL'],
  )
})

test.each([
  ['Add docs', 'docs'],
  ['Tidy up', 'correction-4'],
])('an append of "%s" keeps everything, and adds %s', async (guidance, added) => {
  const { plan, ran } = await decided(new World())
  await plan.correct(await decisionOf(plan, 'Which for store?'), { mode: 'append', guidance })
  await plan.execute()
  expect(ran).toEqual(['schema', 'store', 'api', added])
  expect((await plan.tree({ showSuperseded: true })).decisions.filter(({ superseded }) => superseded)).toEqual([])
})

test('reverting the root starts over, and a plan of commands takes no append', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo ran >> $NOTES') })
  await plan.execute()
  const root = await decisionOf(plan, 'What is this plan for?')
  await expect(plan.correct(root, { mode: 'append', guidance: 'More' })).rejects.toThrow('no actor')
  expect(await plan.correct(root, { mode: 'revert', guidance: 'Again' })).toMatchObject({
    totalSteps: 0,
    sandboxPath: null,
  })
  expect((await plan.tree()).decisions.map(({ chosenOption }) => chosenOption)).toEqual(['A job', 'correct'])
  await plan.execute()
  expect(world.noted()).toEqual(['ran', 'ran'])
})

test("a failed try's decisions are superseded, and a rollback takes decisions back and forth", async () => {
  const world = new World({ git: false })
  const execute: Actor['execute'] = (_step, ctx) => {
    ctx.decide({ question: 'Way?', choice: `way ${ctx.attempt}` })
    if (ctx.attempt === 1) ctx.decide({ question: 'Then?', choice: 'x', parentId: 'nowhere' })
  }
  const plan = await world.plan(
    world.open({ actors: { agent: { execute } } }),
    { steps: [{ name: 'a', actor: 'agent' }] },
    { projects: [] },
  )
  const ways = async () =>
    (await plan.tree()).decisions.filter(({ question }) => question === 'Way?').map(({ chosenOption }) => chosenOption)
  expect([(await plan.execute()).errorMessage, await ways()]).toEqual([expect.stringContaining('nowhere'), []])
  const { lastCheckpointId } = await plan.retry()
  await plan.rollback(await checkpointOf(plan, -1))
  expect(await ways()).toEqual([])
  await plan.rollback(String(lastCheckpointId))
  expect(await ways()).toEqual(['way 2'])
})

test('a fork goes its own way from a checkpoint, and outlives its source', async () => {
  const world = new World()
  const { runtime, plan, ran } = await decided(world)
  await runtime.invariants.add({ text: 'Stay small', plan: plan.id })
  world.write('later', 'mine')
  const forked = await plan.fork(await checkpointOf(plan, 0))
  expect([at(forked), forked.lastCompletedStep, forked.totalSteps, world.read('schema', forked.sandboxPath)]).toEqual([
    'execute/queued',
    0,
    3,
    'MySQL',
  ])
  expect(world.read('later', forked.sandboxPath)).toBeNull()

  await plan.cancel()
  await runtime.gc({ plans: [plan.id], includeUnapplied: true })
  const twin = await runtime.plans.get(forked.planId)
  expect((await twin.explain(await decisionOf(twin, 'How?'))).ancestors).toHaveLength(3)
  expect(await runtime.invariants.effective(twin.id)).toMatchObject([{ text: 'Stay small' }])
  await twin.prompt('Use SQLite', { run: true })
  await twin.apply()
  expect([ran.slice(3), world.read('schema'), world.read('api')]).toEqual([['store', 'api'], 'MySQL', 'SQLite'])
  await expect((await runtime.plans.use('job')).fork()).rejects.toThrow('no live checkpoint')
})

test('a step that needs approval waits across a restart, and resume approves that one alone', async () => {
  const world = new World({ git: false })
  const gated = steps('echo 0 >> $NOTES', 'echo 1 >> $NOTES', 'echo 2 >> $NOTES').map((step, index) => ({
    ...step,
    approval: index > 0,
  }))
  const first = world.open()
  const { id } = await world.plan(first, { steps: gated }, { projects: [] })
  expect((await (await first.plans.get(id)).execute()).waitingFor).toEqual({
    reason: 'approval',
    step: 1,
    question: null,
    requestId: expect.any(String),
    until: null,
    signal: null,
    details: expect.objectContaining({ name: gated[1].name, run: gated[1].run }),
  })
  await first.close()

  const second = world.open()
  const plan = await second.plans.get(id)
  expect([(await second.recover()).resumed, at(await plan.execute()), world.noted()]).toEqual([
    [],
    'execute/paused',
    ['0'],
  ])
  expect([(await plan.resume()).waitingFor?.step, world.noted()]).toEqual([2, ['0', '1']])
  expect(at(await plan.resume())).toBe('execute/complete')
})

test('custom profiles can be added, made the default and removed', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const profiles = runtime.automationProfiles
  await profiles.load(world.write('night.yaml', 'name: night\nexecute: auto\napply: 0.8\n'))
  await expect(profiles.add({ name: 'night' })).rejects.toMatchObject({ code: 'ALREADY_EXISTS' })
  await expect(profiles.add({ name: 'ci' })).rejects.toThrow('built in')
  await expect(profiles.add({ name: 'odd', step: 2 })).rejects.toThrow('from 0 to 1')
  await expect(profiles.get('nihgt')).rejects.toMatchObject({ code: 'NOT_FOUND' })
  await profiles.setDefault('night')
  expect((await profiles.list()).at(-1)).toEqual({ name: 'night', execute: 'auto', step: 'auto', apply: 0.8 })
  expect(at(await (await world.plan(runtime, {}, { projects: [] })).execute())).toBe('apply/applied')

  const plan = await runtime.plans.use('job')
  await expect(profiles.remove('night')).rejects.toThrow('default')
  await profiles.setDefault('manual')
  await profiles.remove('night')
  expect((await plan.execute()).errorMessage).toContain('night no longer exists')
})

test.each([
  [{ invariants: [{ text: 'Keep locks', protect: ['*.lock'] }] }, 'deep/a.lock must not change'],
  [{ invariants: [{ text: 'No locks', check: 'touch junk; test ! -e deep/a.lock' }] }, 'its check exited with code 1'],
])('a step that breaks an invariant is undone (%#)', async (action, message) => {
  const world = new World()
  const plan = await world.plan(world.open(), {
    ...action,
    steps: [...steps('echo a > a'), { name: 'bad', run: 'mkdir deep; touch deep/a.lock', keepPartial: true }],
  })
  const { errorDetails, sandboxPath, lastCompletedStep } = await plan.execute()
  expect(errorDetails).toMatchObject({ errorCategory: 'invariant', message: expect.stringContaining(message) })
  expect([lastCompletedStep, world.read('deep/a.lock', sandboxPath), (await plan.diff()).files]).toMatchObject([
    0,
    null,
    [{ path: 'a', status: 'added' }],
  ])
})

test.each([{ protect: ['README.md'] }, { check: 'grep -q hello README.md' }])(
  'an edit by hand is held to %o before apply',
  async (rule) => {
    const world = new World()
    const runtime = world.open()
    const plan = await world.plan(runtime, { steps: steps('true') })
    await runtime.invariants.add({ text: 'Keep the README', project: 'app', ...rule })
    world.write('README.md', 'gone\n', (await plan.execute()).sandboxPath)
    expect(await plan.apply()).toMatchObject({ state: 'constrained', errorDetails: { errorCategory: 'invariant' } })
    expect(world.read('README.md')).toBe('hello\n')
  },
)

test('a read-only plan can change no file', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { readOnly: true, steps: steps('cat README.md', 'touch .hidden') })
  expect(await plan.execute()).toMatchObject({
    lastCompletedStep: 0,
    errorMessage: expect.stringContaining('.hidden must not change'),
  })
})
