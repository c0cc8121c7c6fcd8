import { existsSync, symlinkSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { ulid } from 'ulid'
import { expect, test } from 'vitest'
import { levelStore } from '../../store/level/index.ts'
import { at, steps, World } from '../support/world.ts'
import { applied, executed, idsOf, namesIn, sandboxOf } from './support.ts'

const NOW = { olderThan: '0s' }
const elsewhere = (world: World, name: string) =>
  world.open({ store: levelStore(join(world.root, name), { thread: false }) })

test("the user's repositories, logs and links stay, also under names like ours", async () => {
  const world = new World()
  const runtime = world.open()
  await applied(world, runtime)
  world.git('init', '-q', '--bare', join(world.dataDir, 'repositories/cafe'))
  const files = [
    `logs/${ulid()}`,
    `logs/${ulid()}.1`,
    `logs/${ulid()}/app.log`,
    `sandboxes/${ulid()}/notes.md`,
    'prompts/mine.yaml',
    `set-aside/${ulid()}/1/a`,
  ]
  const paths = files.map((file) => world.write(file, 'mine', world.dataDir))
  for (const path of paths) utimesSync(path, 0, 0)
  const link = join(world.dataDir, 'sandboxes', ulid())
  symlinkSync(world.project, link)
  symlinkSync(world.project, join(world.write(`sandboxes/${ulid()}/1/a`, '', world.dataDir), '../link'))

  expect(await runtime.gc(NOW)).toMatchObject({ leftovers: [{ kind: 'sandbox' }], warnings: [] })
  const kept = [...paths, link, join(world.dataDir, 'repositories/cafe/HEAD'), join(world.project, 'README.md')]
  expect(kept.filter((path) => !existsSync(path))).toEqual([])
})

test('stores that share a data folder clear only their own files', async () => {
  const world = new World()
  const runtimes = [world.open(), elsewhere(world, 'other')]
  const open = []
  for (const [index, runtime] of runtimes.entries()) {
    await applied(world, runtime)
    open.push(await executed(world, runtime, `echo step > step-${index}; echo said`))
    world.write(`hand-${index}`, 'unsaved', await sandboxOf(open[index]!))
  }
  for (const [index, runtime] of runtimes.entries()) {
    const warnings = [expect.stringContaining(open[1 - index]!.id)]
    expect(await runtime.gc(NOW)).toMatchObject({ removed: [{ state: 'applied' }], leftovers: [], warnings })
    expect((await runtime.doctor()).findings).toEqual([])
  }
  expect(namesIn(world, 'logs')).toEqual(open.map(({ id }) => id))
  for (const plan of open) expect((await plan.apply()).applied?.filesChanged).toBe(2)
})

test('a plan that has moved to another store in the same data folder is out of reach of the first', async () => {
  const world = new World()
  const [first, second] = [world.open(), elsewhere(world, 'other')]
  const plan = await executed(world, first, 'echo a > a')
  const { file } = await first.export(join(world.root, 'archive'))
  await expect(second.import(file)).rejects.toThrow('belongs to another store')
  await plan.cancel()
  await second.import(file)
  const moved = await second.plans.get(plan.id)
  world.write('b', 'unsaved', await sandboxOf(moved))

  for (const includeUnapplied of [false, true, true]) await first.gc({ ...NOW, includeUnapplied })
  expect((await moved.apply()).applied?.filesChanged).toBe(2)
  await second.gc(NOW)
  expect(namesIn(world, 'repositories')).toEqual([])
})

test('an applied plan stays while it holds edits that came too late for the apply', async () => {
  const world = new World()
  let sandbox: string | null = null
  const fault = (point: string) => {
    if (point === 'apply.wrote-files') world.write('late', 'mine', sandbox)
  }
  const runtime = world.open({}, { fault })
  const plan = await executed(world, runtime, 'echo a > a')
  sandbox = await sandboxOf(plan)
  expect(at(await plan.apply())).toBe('apply/applied')
  expect(await runtime.gc(NOW)).toMatchObject({ removed: [], kept: [{ planId: plan.id, reason: 'unapplied' }] })
  expect(idsOf((await runtime.gc({ ...NOW, includeUnapplied: true })).removed)).toEqual([plan.id])
})

test('the file and the action of a prompt go with its last plan', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const prompt = async ({ plans = 0, isOld = false }) => {
    const id = ulid().toLowerCase()
    const action = { name: `prompt/${id}`, steps: steps('true') }
    const file = world.write(`prompts/${id}.yaml`, JSON.stringify(action), world.dataDir)
    if (isOld) utimesSync(file, 0, 0)
    await runtime.actions.load(file)
    const made = await Promise.all(Array.from({ length: plans }, () => runtime.plans.use(action.name)))
    await made[0]?.cancel()
    return { id, file }
  }
  const [, stray] = [await prompt({ plans: 1 }), await prompt({ isOld: true })]
  const staying = [await prompt({ plans: 2, isOld: true }), await prompt({})].map(({ id }) => id)

  const leftovers = [{ kind: 'prompt', planId: null, where: stray.file }]
  for (const dryRun of [true, false]) expect((await runtime.gc({ ...NOW, dryRun })).leftovers).toEqual(leftovers)
  expect(namesIn(world, 'prompts')).toEqual(staying.map((id) => `${id}.yaml`))
  expect((await runtime.actions.list()).map(({ name }) => name)).toEqual(staying.map((id) => `prompt/${id}`))
})
