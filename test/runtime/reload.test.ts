import { expect, test } from 'vitest'
import { at, checkpointOf, steps, World } from '../support/world.ts'

async function fromFile(world: World, ...commands: string[]) {
  const save = (...next: string[]) =>
    world.write('job.json', JSON.stringify({ name: 'job', steps: steps(...next) }), world.root)
  const runtime = world.open()
  await runtime.actions.load(save(...commands))
  await runtime.projects.create({ name: 'app', path: world.project })
  return { save, runtime, plan: await runtime.plans.use('job', { projects: ['app'] }) }
}

test('a mistyped step is mended in its file, and finished steps do not run again', async () => {
  const world = new World()
  const { save, plan } = await fromFile(world, 'echo 0 >> $NOTES', 'ehco 1')
  await plan.execute()
  save('echo 0 >> $NOTES', 'echo "$PLAN_ACTION_DIR" >> $NOTES', 'echo 2 >> $NOTES')
  expect(at(await plan.retry())).toBe('execute/errored')
  expect(await plan.retry({ reload: true })).toMatchObject({ state: 'complete', totalSteps: 3, attempt: 3 })
  expect(world.noted()).toEqual(['0', world.root, '2'])
})

test('a changed step that has finished is refused, and the rollback that is named allows it', async () => {
  const world = new World()
  const { save, plan } = await fromFile(world, 'echo a > a', 'echo b > b', 'false')
  await plan.execute()
  save('echo a > a', 'echo B > b', 'true')
  const target = await checkpointOf(plan, 0)
  const before = await plan.events()
  await expect(plan.retry({ reload: true })).rejects.toMatchObject({
    code: 'ILLEGAL_STATE',
    message: expect.stringContaining(`plan rollback ${plan.id} ${target}`),
  })
  expect(await plan.events()).toEqual(before)

  await plan.rollback(target)
  const { state, sandboxPath } = await plan.retry({ reload: true })
  expect([state, world.read('b', sandboxPath)]).toEqual(['complete', 'B\n'])
})

test('a reloaded action stays through a rollback to before the reload', async () => {
  const world = new World()
  const { save, plan } = await fromFile(world, 'true', 'false')
  await plan.execute()
  save('true', 'true', 'echo new >> $NOTES')
  await plan.retry({ reload: true })
  expect((await plan.rollback(await checkpointOf(plan, -1))).totalSteps).toBe(3)
  expect(at(await plan.execute())).toBe('execute/complete')
  expect(world.noted()).toEqual(['new', 'new'])
})

test('from the start, every step runs again, and a finished one may have changed', async () => {
  const world = new World()
  const { save, plan } = await fromFile(world, 'echo old >> log', 'test -n "$FIXED"')
  await plan.execute()
  expect(at(await plan.retry({ fromStart: true }))).toBe('execute/errored')
  save('echo new >> log', 'true')
  const { state, sandboxPath, attempt } = await plan.retry({ fromStart: true, reload: true })
  expect([state, attempt, world.read('log', sandboxPath)]).toEqual(['complete', 3, 'new\n'])
})

test('a reload in apply that brings new steps goes back to run them', async () => {
  const world = new World()
  const { save, plan } = await fromFile(world, 'echo plan > README.md')
  await plan.execute()
  world.write('README.md', 'mine\n')
  expect(at(await plan.apply())).toBe('apply/constrained')
  save('echo plan > README.md', 'git checkout README.md; echo b > b')
  expect(at(await plan.retry({ reload: true }))).toBe('execute/complete')
  await plan.apply()
  expect([world.read('README.md'), world.read('b')]).toEqual(['mine\n', 'b\n'])
})

test('a reload takes new defaults, keeps given arguments, and refuses a file that is broken or renamed', async () => {
  const world = new World()
  const runtime = world.open()
  const define = (fallback: string) => ({
    arguments: [
      { name: 'given', default: fallback },
      { name: 'other', default: fallback },
    ],
    steps: steps('echo $PLAN_ARG_GIVEN $PLAN_ARG_OTHER >> $NOTES; false'),
  })
  const plan = await world.plan(runtime, define('old'), { projects: [], args: { given: 'mine' } })
  await plan.execute()
  await runtime.actions.create({ name: 'job', ...define('new') }, { update: true })
  await plan.retry({ reload: true })
  expect(world.noted()).toEqual(['mine old', 'mine new'])

  await runtime.actions.load(world.write('job.yaml', 'name: job', world.root), { update: true })
  world.write('job.yaml', 'name: other', world.root)
  await expect(plan.retry({ reload: true })).rejects.toThrow('now names the action local/other')
  world.write('job.yaml', 'nmae: job', world.root)
  await expect(plan.retry({ reload: true })).rejects.toMatchObject({ code: 'INVALID_INPUT' })
  expect((await plan.status()).attempt).toBe(2)
})

test('a reload runs setup again only if the setup or an argument has changed', async () => {
  const world = new World()
  const runtime = world.open()
  const define = (word: string, fallback: string, run: string) => ({
    arguments: [{ name: 'tool', default: fallback }],
    setup: `echo ${word} $PLAN_ARG_TOOL >> $NOTES`,
    steps: steps(run),
  })
  const plan = await world.plan(runtime, define('install', 'npm', 'false'))
  await plan.execute()
  for (const action of [
    define('install', 'npm', 'exit 2'),
    define('get', 'npm', 'false'),
    define('get', 'yarn', 'true'),
  ]) {
    await runtime.actions.create({ name: 'job', ...action }, { update: true })
    await plan.retry({ reload: true })
  }
  expect(world.noted()).toEqual(['install npm', 'get npm', 'get yarn'])
})

test('a reload says so if another file has taken the name of the action', async () => {
  const world = new World()
  const { runtime, plan } = await fromFile(world, 'false')
  await plan.execute()
  const other = world.write('other.json', JSON.stringify({ name: 'job', steps: steps('false') }), world.root)
  await runtime.actions.load(other, { update: true })
  const warning = `The action local/job now comes from ${other}, not ${world.root}/job.json.`
  expect((await plan.retry({ reload: true })).warnings).toContain(warning)
  expect((await plan.retry({ reload: true })).warnings).not.toContain(warning)
})
