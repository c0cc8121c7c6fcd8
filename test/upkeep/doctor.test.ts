import { chmodSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { at, checkpointOf, World } from '../support/world.ts'
import * as given from './support.ts'

const { executed, namesIn } = given
const modeOf = (...path: string[]) => (statSync(join(...path)).mode & 0o777).toString(8)
const spell = (world: World, words: string) => `planchart ${words} --data-dir ${world.dataDir}`

test('an empty data folder is made private, and so is all that is made in it', async () => {
  const world = new World()
  mkdirSync(world.dataDir, { mode: 0o755 })
  const runtime = world.open()
  await executed(world, runtime, 'echo a | tee a')
  const top = readdirSync(world.dataDir)
  expect(top).toEqual(['journal', 'logs', 'repositories', 'run', 'sandboxes'])
  const folders = ['', ...top, ...top.flatMap((name) => namesIn(world, name).map((inner) => join(name, inner)))]
  const modes = folders.filter((name) => statSync(join(world.dataDir, name)).isDirectory())
  expect(modes.filter((name) => modeOf(world.dataDir, name) !== '700')).toEqual([])
  expect(await runtime.doctor()).toMatchObject({ dataDir: world.dataDir, plansChecked: 1, findings: [] })
})

test('a folder that holds other things keeps its mode, which is reported', async () => {
  const world = new World({ git: false })
  world.write('mine', '', world.dataDir)
  chmodSync(world.dataDir, 0o755)
  const { findings } = await world.open().doctor()
  expect(findings).toMatchObject([{ check: 'folder', command: `chmod 700 ${world.dataDir}` }])
  expect([modeOf(world.dataDir), modeOf(world.dataDir, 'journal')]).toEqual(['755', '700'])
})

test('a missing git, project or sandbox is reported', async () => {
  const world = new World()
  const runtime = world.open()
  const plan = await executed(world, runtime, 'echo a > a')
  const problems = async () => (await runtime.doctor()).findings.map(({ check, message }) => `${check}: ${message}`)

  const { PATH } = process.env
  vi.stubEnv('PATH', world.root)
  expect(await problems()).toEqual([expect.stringMatching(/^git: .* found none/)])
  vi.stubEnv('PATH', PATH)
  renameSync(world.project, `${world.project}.moved`)
  expect(await problems()).toEqual([expect.stringMatching(/^project: .* is gone/)])
  mkdirSync(world.project)
  expect(await problems()).toEqual([expect.stringMatching(/^project: .* another repository/)])
  await runtime.projects.delete('app')
  rmSync(join(world.dataDir, 'sandboxes'), { recursive: true })
  expect((await runtime.doctor()).findings).toMatchObject([
    { check: 'project', planId: plan.id, command: spell(world, 'project create local/app --path DIR --update') },
    { check: 'sandbox', planId: plan.id, command: spell(world, `plan apply ${plan.id}`) },
  ])
})

test('lost checkpoints are counted, with the way back that is left', async () => {
  const world = new World()
  const runtime = world.open()
  const plan = await executed(world, runtime, 'echo a > a', 'echo b > b')
  const blob = world.git('hash-object', world.write('b', 'b\n', world.root))
  const repository = join(world.dataDir, 'repositories', ...namesIn(world, 'repositories'))
  rmSync(join(repository, 'objects', blob.slice(0, 2), blob.slice(2)))
  const findings = async () => (await runtime.doctor()).findings

  const newest = await checkpointOf(plan, 0)
  const message = expect.stringContaining('1 of its 3 checkpoints')
  expect(await findings()).toMatchObject([{ message, command: spell(world, `plan rollback ${plan.id} ${newest}`) }])
  await plan.rollback(newest)
  expect(await findings()).toMatchObject([{ check: 'checkpoints', command: null }])
  const file = join(world.root, 'plans')
  expect((await runtime.export(file)).warnings).toEqual([expect.stringContaining('lost the files of 1')])

  rmSync(repository, { recursive: true })
  expect(await findings()).toMatchObject([{ command: spell(world, `plan replan ${plan.id}`) }])
})

test('a plan whose owner died is reported, and nothing is recorded', async () => {
  const world = new World()
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: [{ name: 'one', run: 'echo a > a' }] })
  const command = spell(world, `plan resume ${plan.id}`)
  await given.killedAt(world, 'checkpoint.staged', plan.id, 'execute')
  const before = await plan.events()
  const message = expect.stringContaining('0 of 1 steps are checkpointed')
  expect((await runtime.doctor()).findings).toEqual([{ check: 'owner', planId: plan.id, message, command }])
  expect(await plan.events()).toEqual(before)

  await plan.resume()
  await given.killedAt(world, 'apply.wrote-files', plan.id, 'apply')
  expect((await runtime.doctor()).findings).toMatchObject([{ check: 'apply', command }])
  const file = join(world.root, 'plans')
  await expect(runtime.export(file, { plans: [plan.id] })).rejects.toMatchObject({ code: 'ILLEGAL_STATE' })
  expect(at(await plan.resume())).toBe('apply/applied')
  expect((await runtime.doctor()).findings).toEqual([])
})

test('damaged plans are named with what is left of them', async () => {
  const world = new World({ git: false })
  const { record, event } = await given.withDamage(world)
  world.write(`sandboxes/${record}/1/files/work`, '', world.dataDir)
  const { plansChecked, findings } = await world.open().doctor()
  expect(plansChecked).toBe(3)
  expect(findings).toMatchObject([
    { check: 'journal', planId: record, message: expect.stringMatching(/What is left: .* Its files are in /) },
    { check: 'journal', planId: event, command: spell(world, `gc --plan ${event}`) },
  ])
  expect((await world.open({ store: given.storeWithLoss(world) }).doctor()).findings).toMatchObject([
    { check: 'store', planId: null, message: expect.stringContaining('90 bytes') },
    { check: 'journal', planId: record },
    { check: 'journal', planId: event },
  ])
})

test('a store that cannot be read at all is an error', async () => {
  const world = new World({ git: false })
  await given.withDamage(world)
  rmSync(join(world.dataDir, 'journal', 'CURRENT'))
  const refusal = { code: 'STORE_DAMAGED', message: expect.stringContaining('The plans cannot be listed') }
  await expect(world.open().doctor()).rejects.toMatchObject(refusal)
})
