import { rmSync } from 'node:fs'
import { describe, expect, test, vi } from 'vitest'
import { at, checkpointOf, eventsOf, latch, steps, World } from '../support/world.ts'

const GUARDS = ['action', 'actors', 'tools', 'policy', 'rollback', 'resources', 'validations']
const SIDE_EFFECTS = [expect.stringContaining('side effects')]

describe('never stuck after an error', () => {
  test('a bad key in strategize is mended by retry, under the same id', async () => {
    const world = new World()
    let key = 'wrong'
    const strategize = () => {
      if (key === 'wrong') throw Object.assign(new Error('invalid x-api-key'), { status: 401 })
      return { steps: steps('true') }
    }
    const plan = await world.plan(world.open({ actors: { planner: { strategize } } }), { strategyActor: 'planner' })

    const failed = await plan.execute()
    expect([at(failed), failed.errorDetails?.errorCategory]).toEqual(['strategize/errored', 'authentication'])
    await expect(plan.execute()).rejects.toMatchObject({
      code: 'ILLEGAL_STATE',
      message: expect.stringContaining(`planchart plan retry ${plan.id}`),
    })

    key = 'right'
    expect(await plan.retry()).toMatchObject({ planId: plan.id, state: 'complete', attempt: 2, warnings: [] })
  })

  test('retry in execute and in apply warns of side effects', async () => {
    const world = new World()
    const plan = await world.plan(world.open(), { steps: steps('echo a > a.txt; test -n "$FIXED"') })
    expect(at(await plan.execute())).toBe('execute/errored')
    vi.stubEnv('FIXED', 'yes')
    expect(await plan.retry()).toMatchObject({ phase: 'execute', state: 'complete', warnings: SIDE_EFFECTS })

    const lock = world.write('.git/index.lock', '')
    expect(at(await plan.apply())).toBe('apply/errored')
    rmSync(lock)
    expect(await plan.retry()).toMatchObject({ state: 'applied', attempt: 3, warnings: SIDE_EFFECTS })
    expect(world.read('a.txt')).toBe('a\n')
  })
})

test('recovery advice is never overwritten', async () => {
  const world = new World()
  let isDown = true
  const execute = () => {
    if (isDown) throw Object.assign(new RangeError('overloaded'), { status: 503 })
  }
  const action = { executionActor: 'api', steps: [{ name: 'call' }], retry: { maxRetries: 2, initialDelay: 1 } }
  const plan = await world.plan(world.open({ actors: { api: { execute } } }), action, { projects: [] })
  await plan.updateErrorDetails({ ticket: 'OPS-1', maxRetries: 99 })
  await plan.execute()

  const expected = {
    errorCategory: 'transient',
    retryCount: 2,
    recoveryAction: 'retry',
    recoveryHint: expect.stringContaining('Retry'),
    exceptionType: 'RangeError',
    traceback: expect.stringContaining('five-failures.test.ts'),
    mode: 'function',
    ticket: 'OPS-1',
    maxRetries: 99,
  }
  const report = await plan.errors()
  expect(report.errorDetails).toMatchObject(expected)
  expect(report.errors.map(({ retryCount, maxRetries }) => [retryCount, maxRetries])).toEqual([
    [0, 2],
    [1, 2],
    [2, 2],
  ])

  isDown = false
  expect((await plan.retry()).errorMessage).toBeNull()
  expect(await plan.errors()).toMatchObject({ errorDetails: expected, errors: report.errors, recoveryHints: [] })
})

test.each(['strategize', 'execute', 'apply'] as const)('resume passes the safety checks in %s', async (phase) => {
  const world = new World()
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: steps('echo a > a.txt'), invariants: ['Keep it small'] })
  if (phase !== 'strategize') await plan[phase === 'apply' ? 'execute' : 'strategize']()
  await runtime.actions.archive('job')
  await plan[phase]()
  expect(await plan.resume()).toMatchObject({ phase, state: 'errored', errorDetails: { errorCategory: 'preflight' } })
  expect((await plan.status()).timestamps[`${phase}StartedAt`]).toBeNull()

  await runtime.actions.restore('job')
  const seen = (await plan.events()).events.length
  expect((await plan.resume()).timestamps[`${phase}StartedAt`]).not.toBeNull()
  const [checked] = await eventsOf(plan, 'preflight.checked', seen)
  expect(checked?.checks.map(({ name }) => name)).toEqual(GUARDS)
  expect(await eventsOf(plan, 'invariant.reconciled', seen)).toMatchObject([
    { invariants: [{ text: 'Keep it small' }] },
  ])
  const decisions = (await eventsOf(plan, 'decision.created', seen)).map(({ chosenOption }) => chosenOption)
  expect(decisions.slice(0, 2)).toEqual(['resume', `start ${phase}`])
  const changes = (await eventsOf(plan, 'plan.state_changed', seen)).map(({ to }) => to)
  expect(changes.slice(0, 2)).toEqual([`${phase}/queued`, `${phase}/processing`])
})

test('every step writes a checkpoint', async () => {
  const world = new World()
  const runtime = world.open({ actors: { doer: { execute: (step) => step.prompt } } })
  const plan = await world.plan(runtime, { executionActor: 'doer', definitionOfDone: '- One\n- Two\n' })
  await plan.execute()
  const lastCheckpointId = await checkpointOf(plan, 1)
  expect(await plan.resumeSummary()).toMatchObject({ lastCompletedStep: 1, totalSteps: 2, lastCheckpointId })
  expect((await plan.checkpoints()).checkpoints.map(({ kind }) => kind)).toEqual(['base', 'step', 'step'])
  expect((await plan.steps()).steps.map(({ output }) => output)).toEqual(['One', 'Two'])
})

test.each(['processing', 'errored', 'complete'])(
  'rollback restores state with the files, from execute/%s',
  async (state) => {
    const world = new World()
    const reached = latch()
    let isFirst = true
    const runtime = world.open({
      actors: {
        writer: {
          async execute(step, ctx) {
            world.write(`${step.name}.txt`, step.name, ctx.cwd)
            if (step.name !== 'two' || !isFirst) return
            isFirst = false
            reached.open()
            if (state === 'errored') throw new Error('no')
            if (state === 'processing') await new Promise((resolve) => ctx.signal.addEventListener('abort', resolve))
          },
        },
      },
    })
    const plan = await world.plan(runtime, { executionActor: 'writer', steps: [{ name: 'one' }, { name: 'two' }] })
    const running = plan.execute()
    await (state === 'processing' ? reached.opened : running)
    expect((await plan.status()).state).toBe(state)

    const result = await plan.rollback(await checkpointOf(plan, 0))
    await running
    expect(result.postRollbackState).toEqual({ phase: 'execute', state: 'queued', checkpointsRemaining: 2 })
    expect(await plan.status()).toMatchObject({
      phase: 'execute',
      state: 'queued',
      lastCompletedStep: 0,
      errorMessage: null,
    })
    expect([world.read('one.txt', result.sandboxPath), world.read('two.txt', result.sandboxPath)]).toEqual([
      'one',
      null,
    ])

    await plan.execute()
    expect(at(await plan.apply())).toBe('apply/applied')
    expect(world.read('two.txt')).toBe('two')
  },
)
