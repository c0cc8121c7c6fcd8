import { expect, test } from 'vitest'
import { at, checkpointOf, steps, World } from '../support/world.ts'

const INSTALL = 'mkdir -p node_modules && cp package-lock.json node_modules/installed'
const UPGRADE = `echo v2 > package-lock.json && ${INSTALL}`
const ACTION = {
  shell: 'bash',
  setup: `${INSTALL}; echo "setup $(cat package-lock.json)" >> "$NOTES"`,
  validations: [{ name: 'tests', run: 'cmp package-lock.json node_modules/installed' }],
} as const

async function start(action, runtime?) {
  const world = new World()
  world.write('.gitignore', 'node_modules\n')
  world.write('package-lock.json', 'v1\n')
  world.commit()
  const opened = world.open(runtime)
  return { world, runtime: opened, plan: await world.plan(opened, { ...ACTION, ...action }) }
}

test('setup runs again after a step that changes its inputs, and after no other', async () => {
  const { world, plan } = await start({
    steps: steps('touch a', 'echo v2 > package-lock.json', 'cp node_modules/installed seen', 'touch b'),
  })
  expect(await plan.execute({ through: 'apply' })).toMatchObject({ state: 'applied' })
  expect([world.noted(), world.read('seen')]).toEqual([['setup v1', 'setup v2'], 'v2\n'])
})

test('a try that installed something and was undone leaves nothing of that', async () => {
  const { world, plan } = await start({ steps: steps(`test $PLAN_ATTEMPT = 2 || { ${UPGRADE}; exit 1; }`) })
  await plan.execute()
  expect(at(await plan.retry())).toBe('execute/complete')
  expect(world.noted()).toEqual(['setup v1', 'setup v1'])
})

test('a rollback brings back the dependencies of its checkpoint, but only if they differ', async () => {
  const { world, plan } = await start({ steps: steps('cat node_modules/installed >> "$NOTES"', UPGRADE, 'touch a') })
  await plan.execute()
  await plan.rollback(await checkpointOf(plan, 1))
  await plan.execute()
  expect(world.noted()).toEqual(['setup v1', 'v1', 'setup v2'])
  await plan.rollback('base')
  await plan.execute()
  expect(world.noted().slice(3)).toEqual(['setup v1', 'v1', 'setup v2'])
})

test.each(['sync', 'apply'] as const)("the project's newer lock file is installed after %s", async (move) => {
  const { world, plan } = await start({ steps: steps('touch a') })
  await plan.execute()
  world.write('package-lock.json', 'v2\n')
  world.commit()
  if (move === 'sync') await plan.sync()
  expect(at(await plan.apply())).toBe('apply/applied')
  expect(world.noted()).toEqual(['setup v1', 'setup v2'])
})

test("a child's lock file is installed in its parent", async () => {
  const { world, runtime, plan } = await start({
    steps: [{ name: 'all', children: { plans: [{ name: 'one', action: 'kid' }] } }],
  })
  await runtime.actions.create({ name: 'kid', steps: steps('echo v2 > package-lock.json') })
  expect(at(await plan.execute())).toBe('execute/complete')
  expect(world.noted()).toEqual(['setup v1', 'setup v2'])
})

test('inputs that are named take the place of the usual ones', async () => {
  const { world, plan } = await start({
    setup: { run: 'echo setup >> "$NOTES"', inputs: ['./deps/'] },
    steps: steps('echo v2 > package-lock.json', 'echo step >> "$NOTES"; mkdir deps; touch deps/list'),
    validations: [{ name: 'tests', run: 'true' }],
  })
  await plan.execute()
  expect(world.noted()).toEqual(['setup', 'step', 'setup'])
})

test('a setup that cannot work between two steps only warns there, and is insisted on before the validations', async () => {
  const setup = `if test -e package.json; then cmp package.json package-lock.json; fi; ${INSTALL}`
  const halfway = steps(
    'echo v2 > package.json',
    'touch a',
    'test -z "$PLAN_ARG_LOCK" || cp package.json package-lock.json',
  )
  const { world, runtime, plan } = await start({ setup, arguments: [{ name: 'lock' }], steps: halfway })
  expect(await plan.execute()).toMatchObject({ state: 'errored', errorMessage: 'Setup exited with code 1' })
  const whole = await runtime.plans.use('job', { projects: ['app'], args: { lock: 'yes' } })
  expect(await whole.execute()).toMatchObject({ state: 'complete', warnings: [expect.stringMatching(/^Setup exited/)] })
  expect(world.read('node_modules/installed', (await whole.status()).sandboxPath)).toBe('v2\n')
})

test('a validation does not pass on what the one before it has fixed', async () => {
  const { plan } = await start({
    steps: steps('echo bad > code'),
    validations: [
      { name: 'format', run: 'echo good > code' },
      { name: 'tests', run: 'grep -q good code' },
    ],
  })
  expect(await plan.execute()).toMatchObject({
    errorMessage: 'Validation "tests" exited with code 1',
    warnings: [expect.stringContaining('Validation "format" changed code')],
  })
})

test('the files read as validated only while they are those that passed', async () => {
  const { world, runtime, plan } = await start({ steps: steps('touch a') })
  expect((await plan.status()).validated).toBe(false)
  const { sandboxPath, validated } = await plan.execute()
  expect([validated, (await plan.status()).validated]).toEqual([true, true])
  world.write('a', 'by hand\n', sandboxPath)
  expect((await plan.status()).validated).toBe(false)
  expect((await runtime.plans.list()).plans).toMatchObject([{ validated: false }])
  expect(await plan.apply()).toMatchObject({ state: 'applied', validated: true })
})

test.each(['apply', 'cancel'] as const)('%s names the ignored files that go with the sandbox', async (move) => {
  const { plan } = await start({ steps: steps('touch a') })
  await plan.execute()
  expect(await plan.ignoredFiles()).toEqual({ paths: ['node_modules/'] })
  expect((await plan[move]()).warnings).toEqual(['Removed with the sandbox, as git ignores them: node_modules/.'])
})

test('a lock file that git ignores is an input all the same', async () => {
  const { world, plan } = await start({ steps: steps('echo v2 > package-lock.json') })
  world.git('rm', '-q', '--cached', 'package-lock.json')
  world.write('.gitignore', 'node_modules\npackage-lock.json\n')
  world.write('.worktreeinclude', 'package-lock.json\n')
  expect([at(await plan.execute()), world.noted()]).toEqual(['execute/complete', ['setup v1', 'setup v2']])
})

test('copied dependencies that nothing reinstalls are warned of', async () => {
  const validations = [{ name: 'tests', run: 'true' }]
  const { world, plan } = await start({ setup: undefined, validations, steps: steps('echo v2 > package-lock.json') })
  world.write('node_modules/installed', 'v1\n')
  world.write('.worktreeinclude', 'node_modules\n')
  expect((await plan.execute()).warnings).toEqual([
    expect.stringMatching(/^package-lock.json changed.*old node_modules/),
  ])
})
