import { existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { at, checkpointOf, steps, World } from '../support/world.ts'

test('setup runs once in each new sandbox, and may change only ignored files', async () => {
  const world = new World()
  world.write('.gitignore', 'deps\n')
  const runtime = world.open()
  const plan = await world.plan(runtime, {
    setup: 'touch deps; echo setup >> $NOTES',
    steps: steps('test -f deps', 'test -n "$FIXED"'),
  })
  const { sandboxPath } = await plan.execute()
  await plan.retry()
  expect(world.noted()).toEqual(['setup'])
  rmSync(String(sandboxPath), { recursive: true })
  vi.stubEnv('FIXED', 'yes')
  expect([at(await plan.retry()), world.noted()]).toEqual(['execute/complete', ['setup', 'setup']])

  const messy = await world.plan(runtime, { setup: 'touch lock.json', steps: steps('true') })
  expect((await messy.execute()).errorMessage).toBe('Setup changed files that git does not ignore: lock.json')
  expect((await messy.diff()).files).toEqual([])
})

test('a failed validation is mended by editing the sandbox, and what validations leave is dropped', async () => {
  const world = new World()
  const validations = [
    { name: 'tests', run: 'touch report; echo checking; grep -q good a' },
    { name: 'style', run: 'false', mode: 'informational' as const },
  ]
  const plan = await world.plan(world.open(), { steps: steps('echo bad > a'), validations })
  const failed = await plan.execute()
  expect(failed.errorDetails).toMatchObject({ errorCategory: 'validation', traceback: 'checking' })
  expect(failed.nextCommands.at(-1)).toContain(`rollback ${plan.id} ${await checkpointOf(plan, -1)}`)

  world.write('a', 'good\n', failed.sandboxPath)
  expect(await plan.retry()).toMatchObject({
    state: 'complete',
    warnings: expect.arrayContaining([expect.stringContaining('"style"')]),
  })
  await plan.apply()
  expect([world.read('a'), world.read('report')]).toEqual(['good\n', null])
})

test('a validation may be a function that throws or gives false', async () => {
  const world = new World()
  const validations = { no: () => false, boom: () => Promise.reject(new Error('bang')), fine: () => {} }
  const plan = await world.plan(world.open({ validations }), {
    validations: Object.keys(validations).map((name) => ({ name })),
  })
  expect((await plan.execute()).errorMessage).toBe('Validation "no" gave false\nValidation "boom" failed: bang')
})

test('apply validates again only if the tree is not the one that passed', async () => {
  const world = new World()
  const runtime = world.open()
  const validations = [{ name: 'check', run: 'echo ran >> $NOTES; test ! -e poison' }]
  const first = await world.plan(runtime, { steps: steps('echo $PLAN_ID > a'), validations })
  await first.execute()
  await first.apply()
  expect(world.noted()).toHaveLength(1)

  const second = await runtime.plans.use('job', { projects: ['app'] })
  await second.execute()
  world.write('poison', '')
  const refused = await second.apply()
  expect([at(refused), refused.errorDetails?.errorCategory]).toEqual(['apply/constrained', 'validation'])
  expect([world.read('a'), world.read('poison', refused.sandboxPath)]).toEqual([`${first.id}\n`, null])
  rmSync(join(world.project, 'poison'))
  expect(at(await second.retry())).toBe('apply/applied')
})

test('a conflict is resolved by sync, and leftover markers refuse the apply', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo plan > README.md') })
  await plan.execute()
  world.write('README.md', 'mine\n')
  world.commit()
  const refused = await plan.apply()
  expect([refused.errorMessage, refused.nextCommands[0]]).toEqual([
    expect.stringContaining('README.md'),
    expect.stringContaining('plan sync'),
  ])

  const { conflicts, sandboxPath, state } = await plan.sync()
  expect([conflicts, state]).toEqual([['README.md'], 'constrained'])
  expect(await plan.retry()).toMatchObject({
    state: 'constrained',
    errorMessage: 'Conflict markers are left in: README.md',
  })
  expect(world.read('README.md')).toBe('mine\n')

  world.write('README.md', 'both\n', sandboxPath)
  expect((await plan.retry()).applied).toEqual({
    branch: 'main',
    commit: world.git('rev-parse', 'HEAD'),
    filesChanged: 1,
  })
  expect([world.read('README.md'), existsSync(String(sandboxPath))]).toEqual(['both\n', false])
})

test("a rollback to before a sync leaves the user's newer files alone", async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo a > a') })
  await plan.execute()
  world.write('newer', 'mine\n')
  expect(world.read('newer', (await plan.sync()).sandboxPath)).toBe('mine\n')
  await plan.rollback(await checkpointOf(plan, 0))
  await plan.execute()
  await plan.apply()
  expect([world.read('newer'), world.read('a')]).toEqual(['mine\n', 'a\n'])
})

test("an ignored file of the user's is never overwritten", async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo plan > local.env') })
  await plan.execute()
  world.write('.git/info/exclude', 'local.env\n')
  world.write('local.env', 'mine\n')
  const { state, errorDetails } = await plan.apply()
  expect([state, errorDetails?.recoveryAction, world.read('local.env')]).toEqual(['constrained', 'retry', 'mine\n'])
})

test('apply says so when the branch has changed', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo a > a') })
  await plan.execute()
  world.git('switch', '-qc', 'other')
  expect((await plan.apply({ message: 'Add a' })).warnings).toEqual([
    'The plan began on branch main, and is applied to branch other.',
  ])
  expect(world.git('log', '-1', '--format=%B', 'other')).toBe(`Add a\n\nPlan-Id: ${plan.id}`)
})

test('apply can leave the result uncommitted, or put it on a new branch', async () => {
  const world = new World()
  const runtime = world.open()
  const onBranch = await world.plan(runtime, { steps: steps('echo a > a') })
  await onBranch.execute()
  await expect(onBranch.apply({ branch: 'main' })).rejects.toMatchObject({ code: 'ALREADY_EXISTS' })
  await onBranch.apply({ branch: 'feature' })
  expect([world.read('a'), world.git('show', 'feature:a')]).toEqual([null, 'a'])

  const loose = await runtime.plans.use('job', { projects: ['app'] })
  await loose.execute()
  expect((await loose.apply({ noCommit: true })).applied?.commit).toBeNull()
  expect(world.git('status', '--porcelain')).toBe('?? a')
})

test('plans that apply to one project at once all land', async () => {
  const world = new World()
  const runtimes = [world.open(), world.open()]
  const plans = []
  for (const runtime of [...runtimes, ...runtimes])
    plans.push(await world.plan(runtime, { steps: steps('echo x > $PLAN_ID') }))
  await Promise.all(plans.map((plan) => plan.execute()))
  expect((await Promise.all(plans.map((plan) => plan.apply()))).map(at)).toEqual(Array(4).fill('apply/applied'))
  expect([world.git('rev-list', '--count', 'HEAD'), world.git('status', '--porcelain')]).toEqual(['5', ''])
})

test('a project may be a plain folder that holds the data folder', async () => {
  const world = new World({ git: false })
  const plan = await world.plan(world.open({ dataDir: join(world.project, '.plans') }), {
    steps: steps('ls -A > listing'),
  })
  await plan.execute()
  expect(at(await plan.apply())).toBe('apply/applied')
  expect([world.read('listing'), existsSync(join(world.project, '.git'))]).toEqual([
    '.git\nREADME.md\nlisting\n',
    false,
  ])
})

test('a project may be a subfolder, with included files that never come back', async () => {
  const world = new World()
  world.write('.gitignore', '.env\n')
  world.write('web/index.html', '')
  world.write('web/.env', 'secret\n')
  const runtime = world.open()
  const { name } = await runtime.projects.at(join(world.project, 'web'), { include: ['.env'] })
  const plan = await world.plan(runtime, { steps: steps('cp .env ../copy; echo changed > .env') }, { projects: [name] })
  await plan.execute()
  await plan.apply()
  expect([name, world.read('copy'), world.read('web/.env')]).toEqual(['local/web', 'secret\n', 'secret\n'])
})
