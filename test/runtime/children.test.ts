import { expect, test, vi } from 'vitest'
import {
  type ActionInput,
  type Actor,
  type ChildrenInput,
  PlanchartError,
  type PlanView,
  type Runtime,
} from '../../index.ts'
import { at, checkpointOf, latch, until, World } from '../support/world.ts'

const states = ({ childPlans }: PlanView) => childPlans.map(({ name, state }) => `${name} ${state}`)
const runs = (commands: Record<string, string>) =>
  Object.entries(commands).map(([name, run]) => ({ name, action: 'child', args: { run } }))
const idOf = (view: PlanView, name: string) => String(view.childPlans.findLast((child) => child.name === name)?.planId)

/** A parent with one step of children, each of which runs the command that it is given. */
async function family(world: World, runtime: Runtime, children: ChildrenInput, action: Partial<ActionInput> = {}) {
  await runtime.actions.create({
    name: 'child',
    arguments: [{ name: 'run' }],
    steps: [{ name: 'work', run: 'eval "$PLAN_ARG_RUN"' }],
  })
  return world.plan(runtime, { steps: [{ name: 'fan', children }], ...action })
}

test('children merge into the parent, never the project, and one slot is enough', async () => {
  const world = new World()
  const plan = await family(world, world.open({ concurrency: 1 }), {
    maxParallel: 2,
    plans: runs({ a: 'ls > a', b: 'ls > b', c: 'ls > c' }),
  })
  const done = await plan.execute()
  expect([at(done), states(done), world.git('status', '--porcelain')]).toEqual([
    'execute/complete',
    ['a applied', 'b applied', 'c applied'],
    '',
  ])
  expect((await plan.checkpoints()).checkpoints.map(({ kind }) => kind)).toEqual([
    'base',
    'child',
    'child',
    'child',
    'step',
  ])
  await plan.apply()
  expect([world.read('c'), world.git('rev-list', '--count', 'HEAD')]).toEqual(['README.md\nc\n', '2'])
})

test.each([
  { mode: 'sequential' as const, plans: runs({ a: 'echo a > log', b: 'echo b >> log' }) },
  {
    plans: runs({ b: 'echo b >> log', a: 'echo a > log' }).map((child) => ({
      ...child,
      dependsOn: child.name === 'b' ? ['a'] : [],
    })),
  },
])('a later child starts from the work of those before it (%#)', async (children) => {
  const world = new World()
  const plan = await family(world, world.open(), children)
  expect(world.read('log', (await plan.execute()).sandboxPath)).toBe('a\nb\n')
})

test.each([
  [
    {
      plans: [
        { name: 'a', action: 'x', dependsOn: ['b'] },
        { name: 'b', action: 'x', dependsOn: ['a'] },
      ],
    },
    'cycle: a, b',
  ],
  [{ plans: [{ name: 'a', action: 'x', dependsOn: ['z'] }] }, '"z"'],
  [
    {
      mode: 'parallel' as const,
      plans: [
        { name: 'a', action: 'x' },
        { name: 'b', action: 'x', dependsOn: ['a'] },
      ],
    },
    'dependency_ordered',
  ],
])('children that could not be ordered are refused with the action (%#)', async (children, message) => {
  await expect(
    new World({ git: false }).open().actions.create({ name: 'job', steps: [{ name: 'fan', children }] }),
  ).rejects.toThrow(message)
})

test.each([
  [true, ['a applied', 'b errored', 'c cancelled'], ['a applied', 'b applied', 'c cancelled', 'c applied']],
  [false, ['a applied', 'b errored', 'c applied'], ['a applied', 'b applied', 'c applied']],
])('with failFast %s, a retry reruns only the unfinished children', async (failFast, failed, finished) => {
  const world = new World()
  const plans = runs({ a: 'echo a >> $NOTES; touch a', b: 'test -n "$FIXED"', c: 'echo c >> $NOTES' })
  const plan = await family(world, world.open(), { maxParallel: 1, failFast, plans })
  const view = await plan.execute()
  expect([view.errorMessage, states(view), world.read('a', view.sandboxPath)]).toEqual([
    expect.stringContaining('Child "b"'),
    failed,
    '',
  ])
  vi.stubEnv('FIXED', 'yes')
  expect([states(await plan.retry()), world.noted()]).toEqual([finished, ['a', 'c']])
})

test.each(['parent', 'child'])('a conflict is resolved by a sync of the child, and a retry of the %s', async (who) => {
  const world = new World()
  const runtime = world.open()
  const plan = await family(world, runtime, {
    maxParallel: 1,
    plans: runs({ a: 'echo a > README.md', b: 'echo b > README.md' }),
  })
  const failed = await plan.execute()
  const child = await runtime.plans.get(idOf(failed, 'b'))
  expect([states(failed), failed.errorDetails?.errorCategory]).toEqual([
    ['a applied', 'b constrained'],
    'merge_conflict',
  ])
  expect([failed.errorMessage, failed.nextCommands[0]]).toEqual([
    expect.stringContaining('README.md'),
    expect.stringContaining(`plan sync ${child.id}`),
  ])

  const { conflicts, sandboxPath } = await child.sync()
  expect(conflicts).toEqual(['README.md'])
  world.write('README.md', 'both\n', sandboxPath)
  if (who === 'child')
    expect([at(await child.retry()), world.read('README.md', failed.sandboxPath)]).toEqual(['apply/applied', 'both\n'])
  await plan.retry()
  await plan.apply()
  expect(world.read('README.md')).toBe('both\n')
})

test('a resume replaces the children that failFast cancelled', async () => {
  const world = new World({ git: false })
  const plan = await family(world, world.open(), { maxParallel: 1, plans: runs({ a: 'test -n "$FIXED"', b: 'true' }) })
  await plan.execute()
  vi.stubEnv('FIXED', 'yes')
  expect(states(await plan.resume())).toEqual(['a applied', 'b cancelled', 'b applied'])
})

test('a resume fails on a child that was cancelled, and only a retry replaces it', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  await runtime.actions.create({ name: 'held', steps: [{ name: 'go', approval: true, run: 'true' }] })
  const children = { plans: [{ name: 'a', action: 'held' }] }
  const plan = await world.plan(runtime, { steps: [{ name: 'fan', children }] })
  let held = await plan.execute()
  for (const gone of [['a cancelled'], ['a cancelled', 'a cancelled']]) {
    await (await runtime.plans.get(idOf(held, 'a'))).cancel()
    const failed = await plan.resume()
    expect([at(failed), failed.errorMessage, states(failed)]).toEqual([
      'execute/errored',
      expect.stringContaining('was cancelled'),
      gone,
    ])
    held = await plan.retry()
    expect(states(held)).toEqual([...gone, 'a paused'])
  }
})

test('a rollback replaces the children that it undoes, and keeps those that it does not', async () => {
  const world = new World()
  const plan = await family(world, world.open(), {
    mode: 'sequential',
    plans: runs({ a: 'echo a >> $NOTES; touch a', b: 'echo b >> $NOTES; false' }),
  })
  await plan.execute()
  const afterA = (await plan.checkpoints()).checkpoints.find(({ kind }) => kind === 'child')
  expect(states(await plan.rollback(String(afterA?.checkpointId)))).toEqual(['a applied', 'b cancelled'])
  expect(states(await plan.execute())).toEqual(['a applied', 'b cancelled', 'b errored'])
  await plan.rollback(await checkpointOf(plan, -1))
  await plan.execute()
  expect(world.noted()).toEqual(['a', 'b', 'b', 'a', 'b'])
})

/** A grandchild that is held in the first of its two steps. */
async function deepTree(world: World) {
  const [reached, release] = [latch(), latch()]
  const execute: Actor['execute'] = (_step, ctx) => {
    ctx.signal.addEventListener('abort', () => release.open())
    reached.open()
    return release.opened
  }
  const runtime = world.open({ actors: { slow: { execute } } })
  const fan = (action: string) => [{ name: 'fan', children: { plans: [{ name: action, action }] } }]
  await runtime.actions.create({ name: 'leaf', executionActor: 'slow', steps: [{ name: 'one' }, { name: 'two' }] })
  await runtime.actions.create({ name: 'middle', steps: fan('leaf') })
  const plan = await world.plan(runtime, { steps: fan('middle') }, { projects: [] })
  const running = plan.execute()
  await reached.opened
  const tree = async () =>
    (await world.open().plans.list()).plans.map((each) => `${each.state} ${each.lastCompletedStep}`)
  return { runtime, plan, running, release, tree }
}

test('pause and cancel carry through the whole tree', async () => {
  const { plan, running, tree } = await deepTree(new World({ git: false }))
  const unsubscribe = plan.$view.subscribe(() => {})
  await until(() => plan.$view.get().childPlans.length > 0)
  unsubscribe()
  expect((await plan.status()).waitingFor).toMatchObject({
    reason: 'children',
    step: 0,
    question: null,
    requestId: null,
  })
  await Promise.all([plan.pause({ now: true }), running])
  expect(await tree()).toEqual(Array(3).fill('paused -1'))
  await plan.cancel()
  expect(await tree()).toEqual(Array(3).fill('cancelled -1'))
})

test("a plain pause lets the children's steps finish", async () => {
  const { runtime, plan, running, release, tree } = await deepTree(new World({ git: false }))
  const pausing = plan.pause()
  await until(async () => (await runtime.plans.list()).plans.every(({ substate }) => substate === 'finishing'))
  release.open()
  await Promise.all([pausing, running])
  expect(await tree()).toEqual(['paused 0', 'paused -1', 'paused -1'])
  expect(at(await plan.resume())).toBe('execute/complete')
})

test('a tree that its host closed is recovered from the top, and removed as one', async () => {
  const world = new World({ git: false })
  const { runtime, plan, running, tree } = await deepTree(world)
  await Promise.all([runtime.close(), running])
  const next = world.open({ actors: { slow: { execute() {} } } })
  expect((await next.recover()).resumed).toMatchObject([{ planId: plan.id, state: 'complete' }])
  expect(await tree()).toEqual(['applied 1', 'applied 0', 'complete 0'])
  expect((await next.gc({ olderThan: 0 })).removed).toEqual([])
  await (await next.plans.get(plan.id)).apply()
  expect((await next.gc({ plans: [plan.id] })).removed).toHaveLength(3)
})

test('a child that waits for approval holds its parent', async () => {
  const world = new World()
  const runtime = world.open()
  await runtime.actions.create({ name: 'careful', steps: [{ name: 'risky', run: 'touch done', approval: true }] })
  const plan = await family(world, runtime, { plans: [{ name: 'a', action: 'careful' }] })
  const held = await plan.execute()
  expect([held.waitingFor?.reason, held.warnings]).toEqual([
    'children',
    [expect.stringContaining(`plan status ${idOf(held, 'a')}`)],
  ])
  expect(states(await plan.resume())).toEqual(['a paused'])
  await (await runtime.plans.get(idOf(held, 'a'))).resume()
  expect(world.read('done', (await plan.resume()).sandboxPath)).toBe('')
})

test('children inherit invariants, and draw on the budget', async () => {
  const world = new World()
  const runtime = world.open({ actors: { paid: { execute: (_step, ctx) => ctx.reportUsage({ tokens: 60 }) } } })
  const guarded = await family(
    world,
    runtime,
    { plans: runs({ a: 'rm README.md' }) },
    { invariants: [{ text: 'Keep it', protect: ['README.md'] }] },
  )
  expect((await guarded.execute()).errorDetails?.errorCategory).toBe('invariant')

  await runtime.actions.create({ name: 'spend', steps: [{ name: 'call', actor: 'paid' }] })
  const children = { mode: 'sequential' as const, plans: ['a', 'b', 'c'].map((name) => ({ name, action: 'spend' })) }
  const plan = await world.plan(
    runtime,
    { steps: [{ name: 'fan', children }], budget: { maxTokens: 100 } },
    { projects: [] },
  )
  const stopped = await plan.execute()
  expect([states(stopped), stopped.usage.tokens, stopped.errorDetails?.errorCategory]).toEqual([
    ['a applied', 'b applied', 'c errored'],
    120,
    'budget',
  ])
  await runtime.actions.create({ name: 'job', steps: [{ name: 'fan', children }] }, { update: true })
  expect(at(await plan.retry({ reload: true }))).toBe('execute/complete')
})

test("ctx.spawn gives the children the step's work so far, and the step theirs", async () => {
  const world = new World()
  const execute: Actor['execute'] = async (_step, ctx) => {
    world.write('spec', 'v1', ctx.cwd)
    const results = await ctx.spawn(runs({ a: 'cp spec a; echo a >> $NOTES' }))
    if (ctx.attempt === 1) throw new Error('after the children')
    world.write('summary', `${world.read('a', ctx.cwd)} ${JSON.stringify(results[0]?.outputs)}`, ctx.cwd)
  }
  const plan = await family(
    world,
    world.open({ actors: { lead: { execute } } }),
    { plans: [] },
    { steps: [{ name: 'lead', actor: 'lead' }] },
  )
  await plan.execute()
  const { sandboxPath, childPlans } = await plan.retry()
  expect([world.read('summary', sandboxPath), childPlans.length, world.noted()]).toEqual(['v1 {"work":null}', 1, ['a']])
})

test('children nest at most five deep, and a bad one means that none is made', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const endless = await world.plan(
    runtime,
    { steps: [{ name: 'again', children: { plans: [{ name: 'self', action: 'job' }] } }] },
    { projects: [] },
  )
  expect((await endless.execute()).errorMessage).toContain('at most 5 deep')
  expect((await runtime.plans.list()).plans).toHaveLength(6)

  const plan = await family(world, runtime, { plans: [...runs({ a: 'true' }), { name: 'b', action: 'missing' }] })
  expect(await plan.execute()).toMatchObject({ errorMessage: expect.stringContaining('local/missing'), childPlans: [] })
})

test.each([
  [1, 'cancelled'],
  [2, 'errored'],
])(
  "after %i failed writes, a cancelled parent's child is %s, and a warning says what is left to do",
  async (faults, state) => {
    const world = new World()
    let commits = Number.NaN
    const fault = (point) => {
      if (point === 'commit.before' && commits++ < faults) throw new PlanchartError('IO_ERROR', 'The disk failed')
    }
    const runtime = world.open({}, { fault })
    const plan = await family(world, runtime, { plans: runs({ a: 'false' }) })
    const child = await runtime.plans.get(idOf(await plan.execute(), 'a'))
    plan.$view.subscribe((view) => view.state === 'cancelled' && Number.isNaN(commits) && (commits = 0))
    const { warnings } = await plan.cancel()
    expect((await child.status()).state).toBe(state)
    expect(warnings.filter((warning) => warning.includes('could not be stopped'))).toEqual(
      state === 'errored' ? [expect.stringMatching(`Stop it with .*plan cancel ${child.id}`)] : [],
    )
    if (state === 'errored') expect((await child.cancel()).state).toBe('cancelled')
  },
)
