import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { at, checkpointOf, latch, steps } from '../support/world.ts'
import { Fleet } from './support.ts'

const kindsOf = async (plan) => (await plan.checkpoints()).checkpoints.map(({ kind }) => kind)
const pathsOf = async (plan) => (await plan.diff()).files.map(({ path }) => path)

test('a plan is read, rolled back, forked and applied from data folders that ran nothing', async () => {
  const fleet = new Fleet()
  const plan = await fleet.plan(fleet.machine('a'), { steps: steps('echo 1 > one', 'echo 2 > two') })
  expect(at(await plan.execute())).toBe('execute/complete')
  expect(fleet.refs()).toEqual([expect.stringMatching(`^refs/planchart/${plan.id}/checkpoints/`)])
  expect(fleet.filesOn()).toEqual(['README.md'])
  const from = (name) => fleet.machine(name).plans.get(plan.id)

  expect((await (await from('b')).diff()).patch).toContain('+2')
  expect(await fleet.machine('c').doctor()).toMatchObject({ findings: [] })
  const fork = await fleet.machine('d').plans.get((await (await from('d')).fork()).planId)
  await (await from('e')).rollback(await checkpointOf(plan, 0))
  expect(await pathsOf(plan)).toEqual(['one'])

  await fork.execute()
  const applied = await (await fleet.machine('f').plans.get(fork.id)).apply()
  expect(at(applied)).toBe('apply/applied')
  expect(fleet.filesOn()).toEqual(['README.md', 'one', 'two'])
  expect(fleet.onRemote('log', '-1', '--format=%an %(trailers)', 'main')).toBe(`Test Plan-Id: ${fork.id}`)
})

test('a checkpoint is on the remote before the journal names it', async () => {
  const fleet = new Fleet()
  const plan = await fleet.plan(fleet.machine('a'), { steps: steps('echo 1 > one', 'echo 2 > two') })
  fleet.hook('update', 'git cat-file -e "$3:two" 2>/dev/null && { echo no room; exit 1; }; exit 0')
  expect(await plan.execute()).toMatchObject({ state: 'errored', errorMessage: expect.stringContaining('no room') })
  expect(await kindsOf(plan)).toEqual(['base', 'step'])

  fleet.hook('update', 'exit 0')
  expect(at(await plan.retry())).toBe('execute/complete')
  const elsewhere = await fleet.machine('b').plans.get(plan.id)
  const partial = (await plan.checkpoints()).checkpoints.find(({ kind }) => kind === 'partial')
  expect((await elsewhere.diff({ to: partial?.checkpointId })).patch).toContain('+2')
})

test('a sandbox that the plan has left behind is not taken for edits, and each new one is set up', async () => {
  const fleet = new Fleet()
  fleet.push('.gitignore', 'tools\n')
  const action = { setup: 'touch tools; echo setup >> $NOTES', steps: steps('echo 1 > one') }
  const here = await fleet.plan(fleet.machine('a'), action)
  const there = await fleet.machine('b').plans.get(here.id)
  const { sandboxPath: stale } = await here.execute()
  await there.addSteps([{ name: 'two', run: 'test -e tools && rm one && echo 2 > two' }])
  expect(at(await there.execute())).toBe('execute/complete')

  expect(await pathsOf(here)).toEqual(['two'])
  await here.addSteps([{ name: 'three', run: 'test -e tools && echo 3 > three' }])
  const { sandboxPath } = await here.execute()
  expect(await kindsOf(here)).toEqual(['base', 'step', 'step', 'step'])
  expect(fleet.noted()).toEqual(['setup', 'setup', 'setup'])
  expect(existsSync(String(stale))).toBe(false)

  fleet.write('by-hand', 'x\n', sandboxPath)
  await here.apply()
  expect(fleet.filesOn()).toEqual(['.gitignore', 'README.md', 'by-hand', 'three', 'two'])
})

test('a replan elsewhere does not turn the old files into edits', async () => {
  const fleet = new Fleet()
  const here = await fleet.plan(fleet.machine('a'), { steps: steps('echo 1 >> one') })
  await here.execute()
  await (await fleet.machine('b').plans.get(here.id)).replan()
  const { sandboxPath } = await here.execute()
  expect(fleet.read('one', sandboxPath)).toBe('1\n')
  expect(await kindsOf(here)).not.toContain('manual')
})

test('what a frozen owner writes never becomes part of the plan that has moved on', async () => {
  const fleet = new Fleet()
  const [frozen, thaw] = [latch(), latch()]
  const fault = (point) => (point === 'step.captured' ? (frozen.open(), thaw.opened) : undefined)
  const a = fleet.machine('a', { fault })
  const here = await fleet.plan(a, { steps: steps('basename $(cd ../../../../.. && pwd) > who') })
  const running = here.execute().catch((error) => error)
  await frozen.opened
  a.presumeDead()
  expect(at(await (await fleet.machine('b').plans.get(here.id)).resume())).toBe('execute/complete')
  thaw.open()
  expect(await running).toMatchObject({ code: 'PLAN_OWNED' })

  await (await fleet.machine('a').plans.get(here.id)).apply()
  expect(fleet.onRemote('show', 'main:who')).toBe('b')
  expect(await kindsOf(here)).toEqual(['base', 'step'])
})

test('a plan with no project is set up again in the scratch folder of each machine', async () => {
  const fleet = new Fleet()
  const here = await fleet.plan(fleet.machine('a'), { setup: 'touch tools', steps: steps('true') }, { projects: [] })
  await here.execute()
  const there = await fleet.machine('b').plans.get(here.id)
  await there.addSteps([{ name: 'more', run: 'test -e tools' }])
  expect(at(await there.execute())).toBe('execute/complete')
})

test('a child that another machine finishes is merged into its parent', async () => {
  const fleet = new Fleet()
  const a = fleet.machine('a')
  await a.actions.create({ name: 'sound', steps: steps('echo 1 > one') })
  await a.actions.create({ name: 'shaky', steps: steps('test -e $NOTES && echo 2 > two') })
  const plans = ['sound', 'shaky'].map((name) => ({ name, action: name }))
  const parent = await fleet.plan(a, {
    steps: [{ name: 'both', children: { mode: 'parallel', failFast: false, plans } }],
  })
  expect(at(await parent.execute())).toBe('execute/errored')

  fleet.write('notes', '', fleet.root)
  expect(at(await (await fleet.machine('b').plans.get(parent.id)).retry())).toBe('execute/complete')
  await (await fleet.machine('c').plans.get(parent.id)).apply()
  expect(fleet.filesOn()).toEqual(['README.md', 'one', 'two'])
})

test('a server that hands out only refs will do', async () => {
  const fleet = new Fleet()
  const plan = await fleet.plan(fleet.machine('a'), { steps: steps('echo 1 > one') })
  await plan.execute()
  fleet.push('later', 'x\n')
  for (const [name, value] of Object.entries({ COUNT: '1', KEY_0: 'protocol.version', VALUE_0: '0' })) {
    vi.stubEnv(`GIT_CONFIG_${name}`, value)
  }
  expect(await pathsOf(await fleet.machine('b').plans.get(plan.id))).toEqual(['one'])
})

test('checkpoints that the remote has lost are reported as lost', async () => {
  const fleet = new Fleet()
  const plan = await fleet.plan(fleet.machine('a'), { steps: steps('echo 1 > one') })
  await plan.execute()
  for (const ref of fleet.refs()) fleet.onRemote('update-ref', '-d', ref)
  fleet.onRemote('prune', '--expire=now')
  const { findings } = await fleet.machine('b').doctor()
  expect(findings).toMatchObject([{ message: expect.stringContaining('lost the files of 1 of its 2') }])
})

test('gc drops the refs and logs of a removed plan and no other, and import brings them back', async () => {
  const fleet = new Fleet()
  const a = fleet.machine('a')
  const plan = await fleet.plan(a, { steps: steps('echo 1 > one; echo said') })
  const other = await a.plans.use('job', { projects: ['app'] })
  await Promise.all([plan.execute(), other.execute()])
  const file = join(fleet.root, 'plans.archive')
  const b = fleet.machine('b')
  await b.export(file, { plans: [plan.id] })
  await plan.cancel()

  const report = await fleet.machine('c').gc({ plans: [plan.id], includeUnapplied: true })
  expect(report).toMatchObject({ removed: [{ planId: plan.id }], warnings: [] })
  expect(fleet.refs().map((ref) => ref.split('/')[2])).toEqual([other.id])
  expect((await a.store.listDocuments('log')).map(({ key }) => key)).toEqual([`${other.id} 0`])

  fleet.onRemote('prune', '--expire=now')
  await b.projects.delete('app')
  expect(await fleet.machine('d').import(file)).toMatchObject({ warnings: [] })
  const back = await fleet.machine('e').plans.get(plan.id)
  expect((await back.logs()).logs.map(({ text }) => text)).toEqual(['said\n'])
  expect(at(await back.apply())).toBe('apply/applied')
  expect(fleet.filesOn()).toEqual(['README.md', 'one'])
})
