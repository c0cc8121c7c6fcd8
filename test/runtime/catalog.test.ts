import { mkdirSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { createRuntime, PlanchartError } from '../../index.ts'
import { defaultDataDir } from '../../store/folders.ts'
import { steps, World } from '../support/world.ts'

const refusal = (code: string, part: string) => ({ code, message: expect.stringContaining(part) })

test('actions and projects are created once, updated on request, and found by a near miss', async () => {
  const world = new World()
  const { actions, projects } = world.open()
  await actions.create({ name: 'release', description: 'old' })
  await expect(actions.create({ name: 'local/release' })).rejects.toMatchObject(
    refusal('ALREADY_EXISTS', 'local/release'),
  )
  await actions.archive('release')
  await actions.create({ name: 'release', description: 'new' }, { update: true })
  expect(await actions.list()).toMatchObject([{ name: 'local/release', description: 'new', archived: true }])
  await expect(actions.restore('relaese')).rejects.toMatchObject(refusal('NOT_FOUND', 'Did you mean local/release?'))
  await expect(projects.get('site')).rejects.toMatchObject(refusal('NOT_FOUND', 'planchart project list'))
  expect(statSync(world.dataDir).mode & 0o777).toBe(0o700)
})

test('a folder is one project, and two folders with one name are two', async () => {
  const world = new World()
  const { projects } = world.open()
  const twin = join(world.root, 'elsewhere', 'project')
  mkdirSync(twin, { recursive: true })
  const [first, again, other] = [
    await projects.at(world.project),
    await projects.at(`${world.project}/.`, { include: ['.env'] }),
    await projects.at(twin),
  ]
  expect([first.name, again.name, again.include]).toEqual(['local/project', 'local/project', ['.env']])
  expect(other).toMatchObject({ name: expect.stringMatching(/^local\/project-\w{8}$/), path: twin })
})

test('bad input names its cause and stores nothing', async () => {
  const world = new World()
  const runtime = world.open()
  const { actions, projects, plans, invariants } = runtime
  await actions.create({ name: 'job', arguments: [{ name: 'count', type: 'integer' }] })
  await actions.create({ name: 'old' })
  await actions.archive('old')
  const calls = [
    [() => plans.use('job', { args: { cuont: 1 } }), 'INVALID_INPUT', 'Did you mean "count"'],
    [() => plans.use('job', { args: { count: 'many' } }), 'INVALID_INPUT', 'count'],
    [() => plans.use('job', { automationProfile: 'trustd' }), 'INVALID_INPUT', 'trusted'],
    [() => plans.use('job', { projects: ['nowhere'] }), 'NOT_FOUND', 'local/nowhere'],
    [() => plans.use('job', { project: 'x' } as never), 'INVALID_INPUT', 'projects'],
    [() => plans.use('old'), 'ILLEGAL_STATE', 'action restore local/old'],
    [() => plans.get('01ARZ3NDEKTSV4RRFFQ69G5FAV'), 'NOT_FOUND', '01ARZ3NDEKTSV4RRFFQ69G5FAV'],
    [() => plans.get(''), 'INVALID_INPUT', 'id'],
    [() => plans.list({ state: 'broken' as never }), 'INVALID_INPUT', 'errored'],
    [() => actions.create({ name: 'x', automationProfile: 'nope' }), 'INVALID_INPUT', 'nope'],
    [() => projects.create({ name: 'x', path: join(world.root, 'gone') }), 'INVALID_INPUT', 'does not exist'],
    [() => projects.at(join(world.project, 'README.md')), 'INVALID_INPUT', 'not a folder'],
    [() => invariants.add({ text: 'x' }), 'INVALID_INPUT', 'exactly one'],
    [() => invariants.add({ text: 'x', action: 'job', nonOverridable: true }), 'INVALID_INPUT', 'global'],
    [() => invariants.remove('ZZ'), 'NOT_FOUND', 'invariant list'],
  ] as const
  for (const [call, code, part] of calls) {
    const error = await call().catch((thrown) => thrown)
    expect(error).toBeInstanceOf(PlanchartError)
    expect(error).toMatchObject(refusal(code, part))
  }
  expect([(await plans.list()).plans, await projects.list(), await invariants.list()]).toEqual([[], [], []])
})

test.each([
  [{ datadir: 'x' }, 'dataDir'],
  [{ concurrency: 0 }, 'above zero'],
  [{ clock: {} }, 'setTimeout'],
  [{ validations: { lint: 'npm run lint' } }, 'functions'],
  [{ actors: { writer: () => {} } }, 'execute function'],
  [{ actors: { 'builtin/shell': { execute() {} } } }, 'reserved'],
  ['.plans', 'must be an object'],
])('createRuntime refuses %o', async (options, part) => {
  await expect(createRuntime(options as never)).rejects.toMatchObject(refusal('INVALID_INPUT', part))
})

test('host details must be a small JSON object', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), {}, { projects: [] })
  await expect(plan.updateErrorDetails([] as never)).rejects.toMatchObject(refusal('INVALID_INPUT', 'object'))
  await plan.updateErrorDetails({ a: 'x'.repeat(40_000) })
  await expect(plan.updateErrorDetails({ b: 'x'.repeat(40_000) })).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' })
  expect(Object.keys((await plan.status()).errorDetails ?? {})).toEqual(['a'])
})

test('plans are found by fragment, key, label and state, newest first', async () => {
  const world = new World()
  const runtime = world.open()
  await runtime.actions.create({ name: 'job', steps: steps('false') })
  const use = (options = {}) => runtime.plans.use('job', options)
  const [a, b] = [await use({ labels: { night: '1' } }), await use({ labels: { night: '1', repo: 'b' } })]
  const racers = await Promise.all([use({ key: 'k' }), world.open().plans.use('job', { key: 'k' })])
  expect(racers[0].id).toBe(racers[1].id)
  await a.execute()

  const ids = async (options = {}) => (await runtime.plans.list(options)).plans.map(({ planId }) => planId)
  expect(await ids()).toEqual([racers[0].id, b.id, a.id])
  expect(await ids({ labels: { night: '1' }, limit: 1 })).toEqual([b.id])
  expect(await ids({ before: b.id, action: 'job' })).toEqual([a.id])
  expect(await ids({ phase: 'execute', state: 'errored' })).toEqual([a.id])
  expect((await runtime.plans.get(b.id.slice(-9).toLowerCase())).id).toBe(b.id)
  await expect(runtime.plans.get('0')).rejects.toMatchObject(refusal('INVALID_INPUT', 'more than one'))
})

test("the data folder is the platform's, and suggested commands name it only if it was given", async () => {
  expect(defaultDataDir({}, 'linux')).toBe(join(homedir(), '.local/share/planchart'))
  expect(defaultDataDir({}, 'darwin')).toBe(join(homedir(), 'Library/Application Support/planchart'))
  expect(defaultDataDir({ XDG_DATA_HOME: '/data' }, 'linux')).toBe('/data/planchart')

  const world = new World()
  const dataDir = join(world.root, "it's here")
  const plan = await world.plan(world.open({ dataDir }), {}, { projects: [] })
  expect((await plan.status()).nextCommands).toEqual([
    `planchart plan execute ${plan.id} --data-dir '${world.root}/it'\\''s here'`,
  ])
  vi.stubEnv('PLANCHART_DATA_DIR', dataDir)
  const found = await world.open({ dataDir: undefined }).plans.get(plan.id)
  expect((await found.status()).nextCommands).toEqual([`planchart plan execute ${plan.id}`])
})
