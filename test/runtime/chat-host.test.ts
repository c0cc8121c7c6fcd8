import { cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import type { Actor, RuntimeOptions } from '../../index.ts'
import { processStart } from '../../store/processes.ts'
import { at, checkpointOf, latch, steps, until, World } from '../support/world.ts'

async function chat(world: World, execute: Actor['execute'], action = {}, options: RuntimeOptions = {}) {
  return world.plan(world.open({ actors: { agent: { execute } }, ...options }), { executionActor: 'agent', ...action })
}

test('a plan with no steps takes turns, and rolling one back removes its step, output and files', async () => {
  const world = new World()
  const validations = [{ name: 'tests', run: 'echo ran >> $NOTES' }]
  const reply: Actor['execute'] = async (step, ctx) => {
    world.write(String(step.prompt), '', ctx.cwd)
    return [...(Object.values(await ctx.outputs()) as string[]), step.prompt].join('+')
  }
  const plan = await chat(world, reply, { validateAt: 'apply', validations })
  await plan.prompt('one', { run: true })
  expect(await plan.addSteps([{ name: 'second', prompt: 'two' }])).toMatchObject({
    state: 'queued',
    waitingFor: { reason: 'command' },
  })
  await plan.execute()
  expect((await plan.steps()).steps.map(({ name, output }) => [name, output])).toEqual([
    ['prompt-1', 'one'],
    ['second', 'one+two'],
  ])

  await plan.rollback(await checkpointOf(plan, 0))
  await plan.prompt('three', { run: true })
  expect((await plan.steps()).steps.map(({ output }) => output)).toEqual(['one', 'one+three'])
  expect(world.noted()).toEqual([])
  await plan.apply()
  expect([world.noted(), world.git('ls-files')]).toEqual([['ran'], 'README.md\none\nthree'])
  await expect(plan.prompt('more', { run: true })).rejects.toMatchObject({ code: 'ILLEGAL_STATE' })
})

test('steps that could not run, or that clash, are refused', async () => {
  const world = new World({ git: false })
  const plan = await world.plan(world.open(), { steps: steps('true') }, { projects: [] })
  await expect(plan.addSteps(steps('true'))).rejects.toMatchObject({ code: 'ILLEGAL_STATE' })
  await plan.execute()
  await expect(plan.addSteps(steps('true'))).rejects.toThrow('already has a step')
  await expect(plan.addSteps([])).rejects.toThrow('must not be empty')
  await expect(plan.prompt('do more', { run: true })).rejects.toThrow('no execution actor')
  await expect(plan.prompt(' ')).rejects.toMatchObject({ code: 'INVALID_INPUT' })
  expect(at(await plan.status())).toBe('execute/complete')
})

test('a question holds the plan until it is answered, and the answer is guidance', async () => {
  const world = new World()
  const execute: Actor['execute'] = (step, ctx) =>
    step.name === 'ask' ? ctx.requestInput('Which colour?') : ctx.guidance
  const plan = await chat(world, execute, { steps: [{ name: 'ask' }, { name: 'paint' }] })
  await plan.prompt('Be brief')
  const waitingFor = { reason: 'answer', question: 'Which colour?', step: 0 }
  expect(await plan.execute()).toMatchObject({ state: 'paused', lastCompletedStep: 0, waitingFor })
  expect(await plan.execute()).toMatchObject({ state: 'paused', waitingFor })
  expect(await plan.prompt('Green')).toMatchObject({
    state: 'paused',
    waitingFor: { reason: 'command', question: null },
  })
  await plan.execute()
  expect((await plan.steps()).steps[1]?.output).toEqual(['Be brief', 'Green'])

  await plan.rollback(await checkpointOf(plan, -1))
  await plan.execute()
  expect(at(await plan.prompt('Blue', { run: true }))).toBe('execute/complete')
})

test('chunks are tagged by step and try, and a discarded try can be retracted', async () => {
  const world = new World()
  let tries = 0
  const execute: Actor['execute'] = (_step, ctx) => {
    ctx.emit({ text: `try ${++tries}`, lastError: ctx.lastError?.message ?? null })
    if (tries === 1) throw Object.assign(new Error('busy'), { status: 503 })
  }
  const plan = await chat(world, execute, { steps: [{ name: 'turn' }], retry: { initialDelay: 1 } })
  const running = plan.execute()
  const seen = []
  for await (const event of plan.watch()) {
    if (event.type === 'step.chunk' || event.type === 'step.discarded') seen.push(event)
    if (event.type === 'step.completed') break
  }
  await running
  expect(seen).toMatchObject([
    { type: 'step.chunk', stepIndex: 0, try: 1, data: { text: 'try 1', lastError: null } },
    { type: 'step.discarded', stepIndex: 0, try: 1 },
    { type: 'step.chunk', stepIndex: 0, try: 2, data: { text: 'try 2', lastError: 'busy' } },
  ])
})

test('keep_partial lets the next try start from what the last one left', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), {
    steps: [{ name: 'grow', run: 'echo x >> log; test $(wc -l < log) = 2', keepPartial: true }],
  })
  const { sandboxPath } = await plan.execute()
  expect(world.read('log', sandboxPath)).toBe('x\n')
  expect(at(await plan.retry())).toBe('execute/complete')
  await plan.rollback(await checkpointOf(plan, -1))
  expect(world.read('log', sandboxPath)).toBeNull()
})

test.each([
  [true, 'half'],
  [false, null],
])('pause now with keep %s leaves %s', async (keep, content) => {
  const world = new World()
  const started = latch()
  const execute: Actor['execute'] = (_step, ctx) => {
    world.write('draft', 'half', ctx.cwd)
    started.open()
    return new Promise((resolve) => ctx.signal.addEventListener('abort', resolve))
  }
  const plan = await chat(world, execute, { steps: [{ name: 'turn' }] })
  const running = plan.execute()
  await started.opened
  await expect(plan.pause({ keep: true })).rejects.toMatchObject({ code: 'INVALID_INPUT' })
  const { sandboxPath, lastCompletedStep } = await plan.pause({ now: true, keep })
  await running
  expect([world.read('draft', sandboxPath), lastCompletedStep]).toEqual([content, -1])
})

test('an approval holds only for the checkpoint that was reviewed', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo a > a', 'echo b > b') })
  const { sandboxPath, lastCheckpointId } = await plan.execute()
  const before = await plan.events()
  await expect(plan.apply({ expectCheckpoint: await checkpointOf(plan, 0) })).rejects.toMatchObject({
    code: 'ILLEGAL_STATE',
  })
  const edit = world.write('sneaked', '', sandboxPath)
  await expect(plan.apply({ expectCheckpoint: String(lastCheckpointId) })).rejects.toThrow('has been edited')
  expect(await plan.events()).toEqual(before)
  rmSync(edit)
  expect(at(await plan.apply({ expectCheckpoint: String(lastCheckpointId) }))).toBe('apply/applied')
})

test("every command gets the host's environment and wrapper, and never its secrets", async () => {
  const world = new World()
  vi.stubEnv('SERVER_SECRET', 'for the server only')
  const options: RuntimeOptions = {
    env: async (plan) => ({
      PATH: process.env.PATH,
      NOTES: world.notes,
      TENANT: plan.action,
      TENANT_TOKEN: 'tenant-secret',
    }),
    exec: ({ argv }) => ({ argv: ['env', 'WRAPPED=yes', ...argv] }),
  }
  const run = 'echo "$WRAPPED $TENANT-$SERVER_SECRET" >> $NOTES; echo $TENANT_TOKEN'
  const action = {
    setup: run,
    steps: [...steps(run), { name: 'own' }],
    validations: [{ name: 'v', run }],
    invariants: [{ text: 'i', check: run }],
  }
  const plan = await chat(world, (_step, ctx) => ctx.exec(run), action, options)
  expect(at(await plan.execute())).toBe('execute/complete')
  expect(world.noted()).toEqual(Array(6).fill('yes local/job-'))
  expect(new Set((await plan.logs()).logs.map(({ text }) => text))).toEqual(new Set(['***\n']))
})

test('ctx.exec gives the result, takes input and a timeout, and leaves no process behind', async () => {
  const world = new World()
  const execute: Actor['execute'] = async (_step, ctx) => {
    const heard: string[] = []
    const piped = await ctx.exec(['sh', '-c', 'cat; echo "$0 $X" >&2; exit 3', '$(id)'], {
      input: 'in',
      env: { X: 'x' },
      quiet: true,
      onOutput: (stream) => heard.push(stream),
    })
    const slow = await ctx.exec('sleep 600', { timeout: 10 })
    ctx.exec('echo $$ >> $NOTES; exec sleep 600').catch(() => {})
    await until(() => world.noted().length > 0)
    return { piped, timedOut: slow.timedOut, heard: heard.sort() }
  }
  const plan = await chat(world, execute, { steps: [{ name: 'turn' }] })
  await plan.execute()
  expect((await plan.steps()).steps[0]?.output).toEqual({
    piped: { exitCode: 3, signal: null, timedOut: false, stdout: 'in', stderr: '$(id) x\n' },
    timedOut: true,
    heard: ['stderr', 'stdout'],
  })
  expect([processStart(Number(world.noted()[0])), (await plan.logs()).logs]).toEqual([undefined, []])
})

test('a branch can be published in any state, and moved on', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo a > a', 'echo b > b; test -n "$FIXED"') })
  await expect(plan.branch('draft')).rejects.toThrow('no checkpoint yet')
  await plan.execute()
  expect(await plan.branch('draft')).toEqual({ branch: 'draft', commit: world.git('rev-parse', 'draft') })
  vi.stubEnv('FIXED', 'yes')
  await plan.retry()
  await plan.branch('draft', { message: 'Both' })
  expect([world.git('ls-tree', '--name-only', 'draft'), world.git('ls-files')]).toEqual([
    'README.md\na\nb',
    'README.md',
  ])
})

test('a copy of the data folder carries on beside a fresh clone at another path', async () => {
  const world = new World()
  const use = async (dataDir: string, folder: string, home: string) => {
    const runtime = world.open({ dataDir })
    const file = world.write(
      'job.json',
      JSON.stringify({ name: 'job', steps: steps('echo 0 >> $NOTES; echo a > a', 'cp "$PLAN_ACTION_DIR/b" b') }),
      home,
    )
    await runtime.actions.load(file, { update: true })
    const { name } = await runtime.projects.at(folder)
    return { runtime, plan: await runtime.plans.use('job', { projects: [name], key: 'night' }) }
  }
  const first = await use(world.dataDir, world.project, join(world.root, 'old'))
  expect(at(await first.plan.execute())).toBe('execute/errored')
  await first.runtime.close()

  const home = join(world.root, 'new')
  const clone = join(home, 'project')
  world.git('clone', '-q', '.', clone)
  cpSync(world.dataDir, join(home, 'data'), { recursive: true, verbatimSymlinks: true })
  rmSync(world.dataDir, { recursive: true })
  world.write('b', 'b\n', home)
  const { plan, runtime } = await use(join(home, 'data'), clone, home)
  await plan.retry()
  const stranger = await runtime.projects.at(join(world.root, 'old'))
  await expect(runtime.plans.use('job', { projects: [stranger.name], key: 'night' })).rejects.toThrow(
    'another repository',
  )
  await plan.apply()
  expect([plan.id, world.noted(), world.read('b', clone), world.read('a')]).toEqual([first.plan.id, ['0'], 'b\n', null])
})

test('a secret that only one command is given is masked too', async () => {
  const world = new World()
  const execute: Actor['execute'] = async (_step, ctx) => {
    await ctx.exec('echo first')
    await ctx.exec('echo $DEPLOY_KEY', { env: { DEPLOY_KEY: 'for-this-command' } })
  }
  const plan = await chat(world, execute, { steps: [{ name: 'turn' }] })
  await plan.execute()
  expect((await plan.logs()).logs.map(({ text }) => text).join('')).toBe('first\n***\n')
})
