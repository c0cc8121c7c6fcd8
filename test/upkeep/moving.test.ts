import { renameSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import type { PlanHandle } from '../../index.ts'
import { at, checkpointOf, steps, World } from '../support/world.ts'
import * as given from './support.ts'

const { executed, idsOf, listed, sandboxOf } = given

/** Another machine: a fresh clone and an empty data folder. */
function elsewhere(world: World, ...open: Parameters<World['open']>) {
  const clone = join(world.root, 'clone')
  world.git('clone', '-q', '--no-local', '.', clone)
  const there = world.open({ ...open[0], dataDir: join(world.root, 'other-data') }, open[1])
  return { there, clone, file: join(world.root, 'plans'), projects: { app: clone } }
}

async function logOf(plan: PlanHandle) {
  let text = ''
  for await (const entry of plan.streamLogs()) text += entry.text
  return text
}

test('a plan goes on, goes back and applies on a fresh clone', async () => {
  const world = new World()
  const here = world.open()
  world.write('uncommitted', 'mine\n')
  const commands = steps('echo a\u2028 | tee a; echo a >> $NOTES', 'test -f by-hand && cat uncommitted > b')
  const plan = await world.plan(here, { steps: commands }, { key: 'nightly', labels: { team: 'web' } })
  const other = await world.plan(here, { name: 'other' })
  const rule = await here.invariants.add({ text: 'Be brief', plan: plan.id })
  await here.invariants.add({ text: 'Stay behind', plan: other.id })
  await plan.execute()
  world.write('by-hand', 'fix\n', await sandboxOf(plan))

  const { there, clone, file, projects } = elsewhere(world)
  const summary = { planId: plan.id, action: 'local/job', phase: 'execute', state: 'errored' }
  const report = await here.export(file, { plans: [plan.id.slice(-6)] })
  expect(report).toEqual({ file, bytes: statSync(file).size, plans: [summary], warnings: [] })
  expect(statSync(file).mode & 0o777).toBe(0o600)
  renameSync(world.project, `${world.project}.gone`)

  const added = {
    actions: ['local/job'],
    projects: ['local/app'],
    invariants: [rule.id],
    actors: [],
    automationProfiles: [],
  }
  expect(await there.import(file, { projects })).toEqual({
    file,
    imported: [summary],
    present: [],
    added,
    warnings: [],
  })
  const copy = await there.plans.use('job', { key: 'nightly' })
  expect(await copy.events()).toEqual(await plan.events())
  expect(await logOf(copy)).toBe('a\u2028\n')
  expect(idsOf((await there.plans.list({ labels: { team: 'web' } })).plans)).toEqual([plan.id])
  expect(world.read('by-hand', await sandboxOf(copy))).toBe('fix\n')
  expect((await there.doctor()).findings).toEqual([])

  expect(at(await copy.retry())).toBe('execute/complete')
  const last = await checkpointOf(copy, 1)
  await copy.rollback(await checkpointOf(copy, -1))
  expect(world.read('a', await sandboxOf(copy))).toBeNull()
  await copy.rollback(last)
  await copy.execute()
  expect((await copy.apply()).applied).toMatchObject({ branch: 'main', filesChanged: 3 })
  expect([world.read('b', clone), world.read('uncommitted', clone), world.noted()]).toEqual(['mine\n', null, ['a']])
  expect(await there.import(file, { projects })).toMatchObject({ imported: [], present: [plan.id], warnings: [] })
})

test('a plan that was at work arrives as interrupted', async () => {
  const world = new World()
  const { plan, actors, release, result } = await given.running(world)
  const { there, clone, file, projects } = elsewhere(world, { actors })
  await world.open().export(file)
  release()
  await result
  await there.import(file, { projects })
  const copy = await there.plans.get(plan.id)
  expect(await copy.status()).toMatchObject({ lastCompletedStep: 0, errorDetails: { errorCategory: 'interrupted' } })
  await copy.resume()
  await copy.apply()
  expect(['one', 'two', 'three'].map((name) => world.read(name, clone))).toEqual(['x', 'x', 'x'])

  await world.open().export(file)
  const refusal = { code: 'ALREADY_EXISTS', message: expect.stringContaining('has gone another way') }
  await expect(there.import(file)).rejects.toMatchObject(refusal)
})

test('an import that stopped half-way shows no plan, and can be run again', async () => {
  const world = new World()
  const here = world.open()
  const plan = await executed(world, here, 'echo a > a')
  const { there, clone, file, projects } = elsewhere(world, {}, { fault: given.failOnceAt('import.stored-files') })
  await here.export(file)
  await expect(there.import(file, { projects })).rejects.toThrow('Failed at')
  expect(await listed(there)).toEqual([])
  const [{ imported }] = await Promise.all([there.import(file, { projects }), there.gc()])
  expect(idsOf(imported)).toEqual([plan.id])
  await (await there.plans.get(plan.id)).apply()
  expect(world.read('a', clone)).toBe('a\n')
})

test('the wrong folder is refused, and a missing one can be given later', async () => {
  const world = new World()
  const here = world.open()
  const definition = world.write('job.yaml', 'name: job\ndescription: A job\nsteps: [{ name: a, run: echo a > a }]\n')
  world.commit()
  await here.actions.load(definition)
  await here.projects.create({ name: 'app', path: world.project })
  const plan = await here.plans.use('job', { projects: ['app'] })
  await plan.execute()
  const { there, clone, file, projects } = elsewhere(world)
  await here.export(file)

  for (const [wrong, message] of [
    [{ app: world.dataDir }, 'is not the project that plan'],
    [{ app: join(world.root, 'none') }, 'does not exist'],
    [{ ap: clone }, 'no project local/ap. It has: local/app'],
  ] as const) {
    await expect(there.import(file, { projects: wrong })).rejects.toThrow(message)
  }
  await expect(here.import(file, { projects })).rejects.toMatchObject({ code: 'ALREADY_EXISTS' })
  expect([await listed(there), await there.actions.list()]).toEqual([[], []])

  const third = world.open({ dataDir: join(world.root, 'third-data') })
  await third.import(file, { projects })
  expect((await third.actions.get('job')).file).toBe(join(clone, 'job.yaml'))

  renameSync(world.project, `${world.project}.gone`)
  expect((await there.import(file)).warnings).toEqual([
    expect.stringContaining('Import again with --project local/app=DIR'),
    expect.stringContaining('job.yaml, which is not here'),
  ])
  expect((await there.import(file, { projects })).added.projects).toEqual(['local/app'])
  expect(at(await (await there.plans.get(plan.id)).apply())).toBe('apply/applied')
})

test('what is here already is never replaced', async () => {
  const world = new World()
  const here = world.open()
  const { there, file } = elsewhere(world)
  const plan = await world.plan(here, { steps: steps('echo a > a') }, { projects: [], key: 'nightly' })
  await here.invariants.add({ text: 'Be kind', global: true })
  await here.export(file)

  const rival = await world.plan(there, { description: 'Mine' }, { projects: [], key: 'nightly' })
  await expect(there.import(file)).rejects.toThrow(`which plan ${rival.id} has here`)
  await rival.cancel()
  await there.gc({ plans: [rival.id] })
  expect((await there.import(file)).warnings).toEqual([
    expect.stringContaining('local/job differs here'),
    expect.stringContaining('"Be kind" now holds for every plan'),
  ])
  expect((await there.actions.get('job')).description).toBe('Mine')

  await plan.execute()
  expect((await here.export(file)).warnings).toEqual([expect.stringContaining('has no project, so the files in')])
  await expect(there.import(file)).rejects.toThrow("the archive's copy has gone further")
})

test('edits that cannot be checkpointed are named, and the rest is exported', async () => {
  const world = new World()
  const here = world.open({ maxFileBytes: 100 })
  const plan = await executed(world, here, 'echo a > a')
  world.write('large', 'x'.repeat(101), await sandboxOf(plan))
  const { plans, warnings } = await here.export(join(world.root, 'plans'))
  expect([idsOf(plans), warnings]).toEqual([[plan.id], [expect.stringMatching(/is not in the archive: .*large/)]])
})

test('the sound plans of a damaged store can be saved', async () => {
  const world = new World()
  const { sound, record, event } = await given.withDamage(world)
  const here = world.open()
  const { there, file } = elsewhere(world)
  await expect(here.export(file, { plans: [record] })).rejects.toMatchObject({ code: 'STORE_DAMAGED' })
  expect((await here.export(file)).warnings).toEqual([record, event].map((id) => expect.stringContaining(id)))
  expect(idsOf((await there.import(file)).imported)).toEqual([sound])
})
