import { existsSync } from 'node:fs'
import { expect, test, vi } from 'vitest'
import type { Actor, PlanHandle } from '../../index.ts'
import { at, checkpointOf, eventsOf, steps, World } from '../support/world.ts'

const kinds = async (plan: PlanHandle) =>
  (await plan.checkpoints()).checkpoints.map(({ kind, superseded }) => (superseded ? `(${kind})` : kind))

test('a rollback to a superseded checkpoint undoes the undo, and runs nothing again', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), {
    steps: steps('echo a > a; echo 0 >> $NOTES', 'echo b > b; echo 1 >> $NOTES'),
  })
  await plan.execute()
  const last = await checkpointOf(plan, 1)
  const back = await plan.rollback(await checkpointOf(plan, -1))
  expect(back.impact).toEqual({ stepsUndone: ['step-0', 'step-1'], checkpointsSuperseded: 2 })
  expect(back.changesReverted).toEqual([
    { file: 'a', action: 'removed' },
    { file: 'b', action: 'removed' },
  ])
  expect(await kinds(plan)).toEqual(['base', '(step)', '(step)'])

  const forward = await plan.rollback(last.toLowerCase().slice(-10))
  expect([forward.lastCompletedStep, world.read('b', forward.sandboxPath)]).toEqual([1, 'b\n'])
  expect(await kinds(plan)).toEqual(['base', 'step', 'step'])
  expect(at(await plan.execute())).toBe('execute/complete')
  expect(world.noted()).toEqual(['0', '1'])
})

test('a dry run reports the rollback and changes nothing', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('rm README.md') })
  await plan.execute()
  const before = await plan.events()
  const report = await plan.rollback(await checkpointOf(plan, -1), { dryRun: true })
  expect([at(report), report.changesReverted]).toEqual([
    'execute/complete',
    [{ file: 'README.md', action: 'recreated' }],
  ])
  expect(await plan.events()).toEqual(before)
})

test('outputs and added steps go back with the files, and idempotency keys are new only after going back', async () => {
  const world = new World()
  const keys: string[] = []
  let fails = true
  const looper: Actor = {
    async execute(step, ctx) {
      if (step.name === 'first') return 'kept'
      keys.push(ctx.idempotencyKey)
      if (step.name === 'second') ctx.addSteps([{ name: 'third' }])
      if (fails) throw new Error('not yet')
      return {
        before: await ctx.outputs(),
        first: await ctx.outputOf('first'),
        later: (await ctx.outputOf('third')) ?? null,
      }
    },
  }
  const action = { executionActor: 'looper', steps: [{ name: 'first' }, { name: 'second' }] }
  const plan = await world.plan(world.open({ actors: { looper } }), action, { projects: [] })
  expect((await plan.execute()).totalSteps).toBe(2)
  fails = false
  expect((await plan.retry()).totalSteps).toBe(3)
  expect((await plan.steps()).steps[1]?.output).toEqual({ before: { first: 'kept' }, first: 'kept', later: null })

  await plan.rollback(await checkpointOf(plan, 0))
  expect((await plan.steps()).steps.map(({ name, output }) => [name, output])).toEqual([
    ['first', 'kept'],
    ['second', null],
  ])
  await plan.execute()
  expect(keys[1]).toBe(keys[0])
  expect(new Set(keys).size).toBe(4)
})

test('what a failed step left is kept, and a rollback to it leaves the step unfinished', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo try >> log; test -n "$FIXED"') })
  const { sandboxPath } = await plan.execute()
  expect(world.read('log', sandboxPath)).toBeNull()
  const partial = (await plan.checkpoints()).checkpoints[1]
  expect(partial).toMatchObject({ kind: 'partial', stepIndex: 0, superseded: true })

  expect((await plan.rollback(String(partial?.checkpointId))).lastCompletedStep).toBe(-1)
  vi.stubEnv('FIXED', 'yes')
  await plan.execute()
  expect(world.read('log', sandboxPath)).toBe('try\ntry\n')
})

test('edits made by hand show in the diff, and are checkpointed before a rollback or a cancel', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo a > a') })
  const { sandboxPath } = await plan.execute()
  world.write('mine', 'by hand\n', sandboxPath)
  expect((await plan.diff()).patch).toContain('+by hand')

  await plan.rollback(await checkpointOf(plan, 0))
  expect([world.read('mine', sandboxPath), await kinds(plan)]).toEqual([null, ['base', 'step', '(manual)']])

  world.write('more', 'again\n', sandboxPath)
  expect((await plan.cancel({ reason: 'not needed' })).sandboxPath).toBeNull()
  expect(existsSync(String(sandboxPath))).toBe(false)
  expect((await plan.diff()).files.map(({ path }) => path)).toEqual(['a', 'more'])
  expect((await eventsOf(plan, 'decision.created')).at(-1)).toMatchObject({
    chosenOption: 'cancel',
    rationale: 'not needed',
  })
})

test('replan supersedes everything, starts from the project as it is now, and can itself be undone', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('cp README.md copy') })
  await plan.execute()
  const first = await checkpointOf(plan, 0)
  expect(await plan.replan()).toMatchObject({ phase: 'strategize', state: 'queued', totalSteps: 0, sandboxPath: null })
  expect(await plan.diff()).toEqual({ files: [], patch: '' })

  world.write('README.md', 'newer\n')
  const { sandboxPath } = await plan.execute()
  expect([world.read('copy', sandboxPath), await kinds(plan)]).toEqual([
    'newer\n',
    ['(base)', '(step)', 'base', 'step'],
  ])

  await plan.replan()
  await plan.rollback(first)
  expect(world.read('copy', sandboxPath)).toBe('hello\n')
  await plan.execute()
  await plan.apply()
  expect([world.read('README.md'), world.read('copy')]).toEqual(['newer\n', 'hello\n'])
})

test('diff shows what lies between two checkpoints', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo a > a', 'echo b > b', 'echo c > c') })
  await plan.execute()
  const [from, to] = [await checkpointOf(plan, 0), await checkpointOf(plan, 1)]
  expect((await plan.diff({ from, to })).files).toMatchObject([{ path: 'b', status: 'added' }])
  expect((await plan.diff({ to })).files.map(({ path }) => path)).toEqual(['a', 'b'])
  await expect(plan.diff({ from: 'ZZZZ' })).rejects.toMatchObject({ code: 'NOT_FOUND' })
})
