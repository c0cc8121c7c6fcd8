import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { at, latch, steps } from '../support/world.ts'
import { Fleet } from './support.ts'

const APPEND = { steps: steps('echo line >> README.md') }
const landings = (fleet: Fleet, planId: string, branch = 'main') =>
  Number(fleet.onRemote('rev-list', '--count', `--grep=${planId}`, branch))

async function executed(fleet: Fleet, machine = fleet.machine('a'), action = APPEND) {
  const plan = await fleet.plan(machine, action)
  await plan.execute()
  return plan
}

/** An apply whose owner stands still at a point, and is taken for dead. `thaw` gives how its call ends. */
async function frozenAt(fleet: Fleet, point: string, options = {}) {
  const [frozen, thawed] = [latch(), latch()]
  const a = fleet.machine('a', { fault: (at) => (at === point ? (frozen.open(), thawed.opened) : undefined) })
  const plan = await executed(fleet, a)
  const applying = plan.apply(options).catch((error) => error)
  await frozen.opened
  a.presumeDead()
  return { plan: await fleet.machine('b').plans.get(plan.id), thaw: () => (thawed.open(), applying) }
}

test('plans on several machines race for one branch, and each lands once', async () => {
  const fleet = new Fleet()
  const machines = ['a', 'b'].map((name) => fleet.machine(name))
  await fleet.plan(machines[0], { steps: steps('echo x > $PLAN_ID') })
  const plans = await Promise.all(
    [...machines, ...machines].map(({ plans }) => plans.use('job', { projects: ['app'] })),
  )
  await Promise.all(plans.map((plan) => plan.execute()))
  await Promise.all(plans.map((plan) => plan.apply()))
  expect(plans.map(({ id }) => landings(fleet, id))).toEqual([1, 1, 1, 1])
  expect(fleet.filesOn()).toHaveLength(5)
})

test('a push that the branch has outrun is merged again, and the other commit stays', async () => {
  const fleet = new Fleet()
  const rivals = ['theirs']
  const fault = (point) => {
    if (point === 'apply.locked') for (const file of rivals.splice(0)) fleet.push(file, 'x\n')
  }
  const plan = await executed(fleet, fleet.machine('a', { fault }))
  expect(at(await plan.apply())).toBe('apply/applied')
  expect(fleet.onRemote('log', '--format=%s', 'main').split('\n')).toEqual(['A job', 'Write theirs', 'work'])
})

test('a conflict writes nothing, and is resolved after a sync on another machine', async () => {
  const fleet = new Fleet()
  const plan = await executed(fleet)
  fleet.push('README.md', 'hello\ntheirs\n')
  expect(await plan.apply()).toMatchObject({ state: 'constrained', errorDetails: { errorCategory: 'merge_conflict' } })

  const there = await fleet.machine('b').plans.get(plan.id)
  const { sandboxPath } = await there.sync()
  expect((await plan.diff()).patch).toContain('<<<<<<<')
  fleet.write('README.md', 'both\n', sandboxPath)
  expect(at(await there.retry())).toBe('apply/applied')
  expect(fleet.onRemote('show', 'main:README.md')).toBe('both')
})

test('validations see the merge with the branch as it is now', async () => {
  const fleet = new Fleet()
  const plan = await executed(fleet, undefined, { ...APPEND, validations: [{ name: 'calm', run: 'test ! -e storm' }] })
  fleet.push('storm', 'x\n')
  const outcome = await (await fleet.machine('b').plans.get(plan.id)).apply()
  expect(outcome).toMatchObject({ state: 'constrained', errorDetails: { errorCategory: 'validation' } })
})

test('a frozen owner cannot land its push once the plan has been taken over', async () => {
  const fleet = new Fleet()
  const { plan, thaw } = await frozenAt(fleet, 'apply.locked')
  // The branch has not moved, so only the fence stands in the way.
  expect(at(await plan.cancel())).toBe('apply/cancelled')
  expect(await thaw()).toMatchObject({ code: 'PLAN_OWNED' })
  expect(landings(fleet, plan.id)).toBe(0)
})

test.each(['apply.locked', 'apply.moved-branch'])('an apply that stops at %s lands exactly once', async (point) => {
  const fleet = new Fleet()
  const { plan, thaw } = await frozenAt(fleet, point)
  fleet.push('later', 'x\n')
  expect(at(await plan.resume())).toBe('apply/applied')
  await thaw()
  expect(landings(fleet, plan.id)).toBe(1)
  expect(fleet.onRemote('show', 'main:README.md')).toBe('hello\nline')
})

test('a push counts as landed even if its branch has been deleted since', async () => {
  const fleet = new Fleet()
  const { plan, thaw } = await frozenAt(fleet, 'apply.moved-branch', { branch: 'review' })
  fleet.onRemote('branch', '-D', 'review')
  expect(at(await plan.resume())).toBe('apply/applied')
  await thaw()
  expect(fleet.refs('refs/heads')).toEqual(['refs/heads/main'])
})

test('a push that the remote declines fails the plan with the reason, and can be retried', async () => {
  const fleet = new Fleet()
  const plan = await executed(fleet)
  fleet.hook('pre-receive', 'echo reviews are required; exit 1')
  expect(await plan.apply()).toMatchObject({ state: 'errored', errorMessage: expect.stringContaining('reviews are') })
  rmSync(join(fleet.remote, 'hooks/pre-receive'))
  expect(at(await plan.retry())).toBe('apply/applied')
})

test('apply to a branch pushes a new one, and a taken name or no commit is refused', async () => {
  const fleet = new Fleet()
  const a = fleet.machine('a')
  const plan = await executed(fleet, a)
  await expect(plan.apply({ noCommit: true })).rejects.toThrow(/is a remote, which has no checkout/)
  await expect(a.plans.use('job', { projects: ['app'], apply: { noCommit: true } })).rejects.toThrow(/is a remote/)
  await expect(plan.apply({ branch: 'main' })).rejects.toMatchObject({ code: 'ALREADY_EXISTS' })
  await expect(plan.apply({ branch: 'a:b' })).rejects.toMatchObject({ code: 'INVALID_INPUT' })
  await plan.apply({ branch: 'review' })
  expect([landings(fleet, plan.id, 'review'), landings(fleet, plan.id)]).toEqual([1, 0])
})

test('a plan that changes nothing pushes nothing', async () => {
  const fleet = new Fleet()
  const plan = await executed(fleet, undefined, { steps: steps('true') })
  expect(await plan.apply({ branch: 'review' })).toMatchObject({
    state: 'applied',
    warnings: [expect.stringContaining('changes nothing')],
  })
  expect(fleet.refs('refs/heads')).toEqual(['refs/heads/main'])
})

test('any machine adds to the branch that a plan has published, until someone else has', async () => {
  const fleet = new Fleet()
  const plan = await executed(fleet)
  const first = await plan.branch('draft')
  const there = await fleet.machine('b').plans.get(plan.id)
  expect(await there.branch('draft')).toMatchObject({ commit: first.commit })
  await plan.addSteps([{ name: 'more', run: 'echo 2 > two' }])
  await plan.execute()
  await there.branch('draft')
  expect(fleet.onRemote('rev-parse', 'draft^')).toBe(first.commit)
  expect(fleet.filesOn('draft')).toEqual(['README.md', 'two'])

  fleet.onRemote('branch', '-f', 'draft', 'main')
  await expect(there.branch('draft')).rejects.toMatchObject({ code: 'ALREADY_EXISTS' })
})
