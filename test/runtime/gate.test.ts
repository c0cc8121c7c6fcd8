import { renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import type { Actor } from '../../index.ts'
import { at, checkpointOf, eventsOf, steps, World } from '../support/world.ts'

test('every guard that refuses is reported at once', async () => {
  const world = new World()
  const runtime = world.open({ actors: { doer: { execute: () => {} } } })
  const plan = await world.plan(runtime, {
    strategyActor: 'doer',
    executionActor: 'ghost',
    requires: ['no-such-program'],
    validations: [{ name: 'lint' }],
  })
  await runtime.projects.delete('app')
  const { errorMessage, errorDetails } = await plan.execute()
  expect(errorDetails?.errorCategory).toBe('preflight')
  for (const part of [
    'local/doer cannot strategize',
    'local/ghost is not registered',
    'no-such-program',
    'lint',
    'local/app',
  ]) {
    expect(errorMessage).toContain(part)
  }
  const [checked] = await eventsOf(plan, 'preflight.checked')
  expect(checked?.checks.filter(({ passed }) => passed).map(({ name }) => name)).toEqual([
    'action',
    'policy',
    'rollback',
  ])
})

test('a project that has moved or been replaced is refused until it is put right', async () => {
  const world = new World()
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: steps('echo a > a') })
  await plan.execute()
  const moved = join(world.root, 'moved')
  renameSync(world.project, moved)
  expect((await plan.apply()).errorMessage).toContain('is gone')

  world.write('other', 'other')
  world.git('init', '-q')
  world.commit()
  expect((await plan.retry()).errorMessage).toContain('not the repository')

  await runtime.projects.create({ name: 'app', path: moved }, { update: true })
  expect([at(await plan.retry()), world.read('a', moved), world.read('a')]).toEqual(['apply/applied', 'a\n', null])
})

test('without git, a plan with a project is refused and one with none runs', async () => {
  const world = new World()
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: steps('echo ran >> $NOTES') })
  vi.stubEnv('PATH', world.root)
  expect((await plan.execute()).errorMessage).toBe('tools: git 2.38 or later is needed; found none.')
  await expect(runtime.plans.use('job', { projects: ['app'] })).rejects.toThrow('needs git')
  const bare = await runtime.plans.use('job', { automationProfile: 'ci' })
  expect([at(await bare.execute()), (await bare.resumeSummary()).sandboxRef]).toEqual(['apply/applied', null])
})

test('a checkpoint whose objects are gone is refused, with the newest that can be restored', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo a > a', 'echo b > b', 'false') })
  const { sandboxPath } = await plan.execute()
  const [good, bad] = [await checkpointOf(plan, 0), await checkpointOf(plan, 1)]
  const blob = world.git('-C', String(sandboxPath), 'hash-object', 'b')
  const [store] = world.git('-C', String(sandboxPath), 'count-objects', '-v').match(/(?<=alternate: ).*/) ?? []
  rmSync(join(String(store), blob.slice(0, 2), blob.slice(2)))

  expect((await plan.retry()).errorMessage).toContain(`The newest that can be restored is ${good}`)
  await expect(plan.rollback(bad)).rejects.toMatchObject({
    code: 'STORE_DAMAGED',
    message: expect.stringContaining(good),
  })
  expect(await plan.rollback(good)).toMatchObject({ state: 'queued', lastCompletedStep: 0 })
  expect([world.read('a', sandboxPath), world.read('b', sandboxPath)]).toEqual(['a\n', null])
})

test('the narrowest invariant wins, a non-overridable one beats all, and a tie stops the plan', async () => {
  const world = new World()
  let seen: string[] = []
  const doer: Actor = { execute: (_step, ctx) => void (seen = ctx.invariants.map(({ text }) => text)) }
  const runtime = world.open({ actors: { doer } })
  const invariants = [
    { text: 'action style', key: 'style' },
    { text: 'action safety', key: 'safety' },
  ]
  const plan = await world.plan(runtime, { executionActor: 'doer', steps: [{ name: 'do' }], invariants })
  await runtime.invariants.add({ text: 'global safety', key: 'safety', global: true, nonOverridable: true })
  await runtime.invariants.add({ text: 'project style', key: 'style', project: 'app' })
  await runtime.invariants.add({ text: 'plain', action: 'job' })
  await runtime.invariants.add({ text: 'plan style', key: 'style', plan: plan.id })
  const rival = await runtime.invariants.add({ text: 'rival style', key: 'style', plan: plan.id })

  expect(await plan.execute()).toMatchObject({ state: 'errored', errorDetails: { errorCategory: 'invariant' } })
  await runtime.invariants.remove(rival.id.toLowerCase())
  await plan.retry()
  await plan.execute()
  expect(seen).toEqual(['global safety', 'plan style', 'plain'])
  expect((await runtime.invariants.effective(plan.id)).map(({ text }) => text)).toEqual(seen)
  expect((await runtime.invariants.list()).map(({ scope }) => scope)).toEqual(['global', 'project', 'action', 'plan'])
})

test.each([
  ['manual', 1, 'strategize/complete'],
  ['trusted', undefined, 'execute/complete'],
  ['ci', undefined, 'apply/applied'],
  ['cautious', 0.7, 'execute/complete'],
  ['cautious', 0.69, 'strategize/complete'],
  ['cautious', undefined, 'strategize/complete'],
  ['review', 1, 'execute/paused'],
])('under %s with confidence %s, a resume in strategize goes on to %s', async (automationProfile, confidence, end) => {
  const world = new World()
  const runtime = world.open({ actors: { planner: { strategize: () => ({ steps: steps('true'), confidence }) } } })
  const plan = await world.plan(runtime, { strategyActor: 'planner' }, { projects: [], automationProfile })
  expect(at(await plan.resume())).toBe(end)
  const other = await runtime.plans.use('job', { automationProfile })
  expect(at(await other.strategize())).toBe('strategize/complete')
})

test("a plan's profile beats its action's, and that beats its project's", async () => {
  const world = new World()
  const runtime = world.open()
  await runtime.projects.create({ name: 'app', path: world.project, automationProfile: 'review' })
  const profileOf = async (action: object, options: object) =>
    (await (await world.plan(runtime, action, { projects: ['app'], ...options })).status()).automationProfile
  expect(await profileOf({}, {})).toBe('review')
  expect(await profileOf({ automationProfile: 'trusted' }, {})).toBe('trusted')
  expect(await profileOf({ automationProfile: 'trusted' }, { automationProfile: 'ci' })).toBe('ci')
})
