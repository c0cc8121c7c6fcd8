import { randomUUID } from 'node:crypto'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { PlanFailedError } from '../../index.ts'
import { Shell } from '../cli/shell.ts'
import { Site } from '../processes/site.ts'
import { at, latch, until, World } from '../support/world.ts'
import { refused, site } from './support.ts'

const service = z.object({ service: z.string(), limits: z.object({ cores: z.number() }).default({ cores: 1 }) })

test('a function waits three days, for a signal and for a person, through a restart, and gives its result', async () => {
  const { open, clock } = site()
  const made: string[] = []
  const seen = new Set<string>()
  const definition = {
    name: 'deploy',
    description: 'Deploy {service}',
    args: service.extend({ run: z.string().default(() => randomUUID()) }),
    async run(ctx) {
      seen.add(ctx.args.run)
      const machine = await ctx.once('create', () => made.push(ctx.action.description))
      await ctx.sleep('settle', '3d')
      const { payload } = await ctx.waitFor('ci')
      const { by } = await ctx.approval('go live')
      return { machine, payload, by, cores: ctx.args.limits.cores }
    },
  }
  const first = await open()
  const started = await (await first.define(definition)).start({ args: { service: 'api' } })
  expect((await started.wait()).waitingFor?.reason).toBe('timer')
  const cutOff = expect(started.result()).rejects.toMatchObject({ code: 'CLOSED' })
  await first.close()
  await cutOff

  const second = await open()
  void second.serve()
  await clock.advance('3d')
  await new Promise((resolve) => setTimeout(resolve, 20))
  const plan = await (await second.define(definition)).get(started.id)
  const result = plan.result()
  await plan.signal('ci', 'green')
  await until(async () => (await plan.status()).waitingFor?.reason === 'approval')
  await plan.approve({ by: 'ops' })
  expect(await result).toEqual({ machine: 1, payload: 'green', by: 'ops', cores: 1 })
  expect([at(await plan.wait()), made, seen.size]).toEqual(['apply/applied', ['Deploy api'], 1])
})

test('start resolves while the function runs, and a key gives the one plan to all who race for it', async () => {
  const runtime = await site().open()
  const gate = latch()
  let runs = 0
  const job = await runtime.define({ name: 'job', run: () => (runs++, gate.opened) })
  const plans = await Promise.all([1, 2, 3].map(() => job.start({ key: 'k' })))
  expect(new Set(plans.map(({ id }) => id)).size).toBe(1)
  await expect(plans[0].result({ signal: AbortSignal.timeout(10) })).rejects.toMatchObject({ name: 'TimeoutError' })
  gate.open()
  expect(await Promise.all(plans.map((plan) => plan.result()))).toEqual([null, null, null])
  expect([await (await job.start({ key: 'k' })).result(), runs]).toEqual([null, 1])

  const other = await runtime.define({ name: 'other', run() {} })
  await expect(other.start({ key: 'k' })).rejects.toMatchObject(refused('ALREADY_EXISTS', 'a plan of local/job'))
  await expect(other.get(plans[0].id)).rejects.toMatchObject(refused('NOT_FOUND', 'a plan of local/job'))
})

test('with its key, start carries on a plan that a close has left or that is due, and cuts no wait short', async () => {
  const { open, clock } = site()
  const first = await open()
  const running = latch()
  const hang = ({ signal }) => new Promise((resolve) => (running.open(), signal.addEventListener('abort', resolve)))
  await (await first.define({ name: 'job', run: hang })).start({ key: 'k' })
  await running.opened
  await first.close()

  const job = await (await open()).define({ name: 'job', run: (ctx) => ctx.sleep('nap', '1h').then(() => 'awake') })
  expect((await (await job.start({ key: 'k' })).wait()).waitingFor?.reason).toBe('timer')
  expect((await (await job.start({ key: 'k' })).wait()).waitingFor?.reason).toBe('timer')
  await clock.advance('1h')
  expect(await (await job.start({ key: 'k' })).result()).toBe('awake')
})

test('after a crash, start resolves only when the plan is at work again, so that wait does not see the crash', async () => {
  const world = new Site({ git: false })
  const dying = `import { createRuntime } from ${JSON.stringify(new URL('../../dist/index.js', import.meta.url).href)}
    const job = await (await createRuntime()).define({ name: 'job', run: () => process.kill(process.pid, 'SIGKILL') })
    await job.start({ key: 'k' })`
  expect((await world.start(process.execPath, '--input-type=module', '-e', dying).done).signal).toBe('SIGKILL')

  const gate = latch()
  const job = await world.open().define({ name: 'job', run: () => gate.opened })
  const plan = await job.start({ key: 'k' })
  const { state } = await plan.status()
  expect([state === 'errored', (await plan.errors()).errors.length]).toEqual([false, 1])
  const rested = plan.wait()
  gate.open()
  expect(at(await rested)).toBe('apply/applied')
})

test('the result rejects on a failure and on a cancel, which undoes; after a retry it can be had', async () => {
  const runtime = await site().open()
  const undone: unknown[] = []
  const job = await runtime.define({
    name: 'job',
    args: service,
    async run(ctx) {
      await ctx.once('create', () => 'vm-1')
      if (ctx.attempt === 1) throw new Error('out of machines')
      return ctx.attempt
    },
    undo: (ctx) => undone.push(ctx.args.service, ctx.calls[0]?.result),
  })
  const plan = await job.start({ args: { service: 'api' }, through: 'execute' })
  const failure = await plan.result().catch((error) => error)
  expect(failure).toBeInstanceOf(PlanFailedError)
  expect(failure).toMatchObject({ message: expect.stringContaining('out of machines'), plan: { state: 'errored' } })
  await plan.retry()
  expect(await plan.result()).toBe(2)
  await plan.cancel()
  await expect(plan.result()).rejects.toThrow('was cancelled')
  expect(undone).toEqual(['api', 'vm-1'])
})

test("the result is the function's, whatever steps follow, and any other plan's is its last step's", async () => {
  const runtime = await site().open()
  const job = await runtime.define({
    name: 'job',
    run: (ctx) => (ctx.addSteps([{ name: 'rest', sleep: 0 }]), 'mine'),
  })
  expect(await (await job.start()).result()).toBe('mine')
  const steps = ['one', 'two'].map((name) => ({ name, run: `echo ${name} > "$PLAN_OUTPUT"` }))
  await runtime.actions.create({ name: 'shell', steps })
  const plan = await runtime.plans.use('shell')
  const [result] = await Promise.all([plan.result(), plan.execute()])
  expect(result).toBe('two\n')
})

test('objects reach children and commands, an argument that no variable can hold is left out, and secrets are masked', async () => {
  const runtime = await site().open()
  await runtime.define({
    name: 'child',
    args: z.looseObject({ auth: z.object({ token: z.string() }) }),
    async run(ctx) {
      ctx.log(`using ${ctx.args.auth.token}`)
      return (await ctx.exec('env | grep ^PLAN_ARG_ | cut -d= -f1')).stdout
    },
  })
  const args = { auth: { token: 'sk-0123456789' }, 'a=b': 1, long: 'x'.repeat(200_000), nul: '\0' }
  const parent = await runtime.define({
    name: 'parent',
    run: (ctx) => ctx.spawn([{ name: 'c', action: 'child', args }]),
  })
  const [child] = await (await parent.start()).result()
  expect(child.outputs).toEqual({ child: 'PLAN_ARG_AUTH\n' })
  expect(JSON.stringify(await (await runtime.plans.get(child.planId)).logs())).toContain('using ***')
})

test('on a folder it is an ordinary plan, which the CLI shows and applies, and cannot start', async () => {
  const shell = new Shell()
  const notes = await shell.open().define({
    name: 'notes',
    args: service,
    validations: [{ name: 'written', run: 'grep api NOTES.md' }],
    run: (ctx) => writeFile(join(ctx.cwd, 'NOTES.md'), ctx.args.service).then(() => 'written'),
  })
  const plan = await notes.start({ args: { service: 'api' }, project: shell.project })
  expect([await plan.result(), at(await plan.wait()), shell.read('NOTES.md')]).toEqual([
    'written',
    'execute/complete',
    null,
  ])
  expect(await shell.text('plan', 'diff', plan.id)).toContain('+api')
  await shell.json(0, 'plan', 'apply', plan.id, '--yes')
  expect(shell.git('show', 'HEAD:NOTES.md')).toBe('api')
  expect((await shell.json(4, 'plan', 'use', 'notes')).messages[0].text).toContain('the program that defines it')
})

test.for<[object, string | RegExp]>([
  [{ args: { service: 1, limits: { cores: 'two' } } }, /^args\.service: .*\nargs\.limits\.cores: /],
  [{ args: { service: 'api', when: new Date() } }, 'args.when is a Date'],
  [{ args: { service: 'api', day: '2030-01-01' } }, 'args.day is a Date'],
  [{ args: ['api'] }, 'must be a plain object, not a list'],
  [{ args: { service: 'api' }, projet: '.' }, 'Did you mean "project"?'],
  [{ args: { service: 'api' }, through: 'strategize' }, 'options.through'],
  [{ args: { service: 'api' }, labels: { a: 1 } }, 'options.labels.a'],
  [{ args: { service: 'api' }, automationProfile: 'bold' }, 'bold'],
  [{ args: { service: 'api' }, project: '/no/such/folder' }, 'does not exist'],
])('start refuses %j, and stores nothing', async ([options, text]) => {
  const world = new World({ git: false })
  const runtime = await site().open()
  const job = await runtime.define({ name: 'job', args: service.extend({ day: z.coerce.date().optional() }), run() {} })
  await expect(job.start({ project: world.project, ...options })).rejects.toMatchObject(refused('INVALID_INPUT', text))
  expect([(await runtime.plans.list()).plans, await runtime.projects.list()]).toEqual([[], []])
})

test('any Standard Schema will do: one that is slow, has path segments and quotes a secret', async () => {
  const validate = async ({ token }) => ({ issues: [{ path: [{ key: 'token' }], message: `${token} has expired` }] })
  const args = { '~standard': { version: 1, vendor: 'mine', validate } }
  const job = await (await site().open()).define({ name: 'job', args, run() {} })
  await expect(job.start({ args: { token: 'sk-0123456789' } })).rejects.toThrow('args.token: *** has expired')
})

test.for([
  [{ run: undefined }, 'definition.run'],
  [{ name: 'no good' }, 'definition.name must be a name'],
  [{ name: 'builtin/job' }, 'builtin is reserved'],
  [{ args: { service: 'string' } }, 'must be a Standard Schema'],
  [{ arg: service }, 'Did you mean "args"?'],
  [{ steps: [] }, 'definition.steps is not a known key'],
  [{ timeout: '30' }, 'definition.timeout'],
  [{ retry: { maxRetries: -1 } }, 'definition.retry.maxRetries'],
  [{ version: {} }, 'a version that is text or a number'],
  [{ automationProfile: 'bold' }, 'bold'],
])('define refuses %j, and keeps nothing', async ([flaw, text]) => {
  const runtime = await site().open()
  await expect(runtime.define({ name: 'job', run() {}, ...flaw })).rejects.toMatchObject(refused('INVALID_INPUT', text))
  expect(await runtime.actions.list()).toEqual([])
  expect((await runtime.define({ name: 'job', run() {} })).name).toBe('local/job')
})

test("define takes no name twice, and someone else's action only when told to", async () => {
  const runtime = await site().open()
  await runtime.actions.create({ name: 'job', steps: [{ name: 'test', run: 'true' }] })
  const definition = { name: 'job', run: () => 1 }
  await expect(runtime.define(definition)).rejects.toMatchObject(refused('ALREADY_EXISTS', 'was not made by define'))
  const job = await runtime.define(definition, { update: true })
  await expect(runtime.define(definition)).rejects.toMatchObject(refused('ALREADY_EXISTS', 'already has'))
  await expect(job.start({ args: { a: 1 } })).rejects.toThrow('Argument a is not a known argument')
})

test('what get gives can be given back, as it is or changed', async () => {
  const runtime = await site().open()
  const retry = { maxRetries: 1, initialDelay: '2s', maxDelay: '1m' }
  const made = await runtime.actions.create({
    name: 'all',
    executionActor: 'worker',
    arguments: [{ name: 'list', type: 'list', default: [{ timeoutMs: 1 }] }],
    setup: { run: 'true', timeout: '1m', env: { sleepMs: '1' } },
    confine: true,
    steps: [
      { name: 'work', timeout: '5m', retry, input: { timeoutMs: 5 } },
      { name: 'nap', sleep: '3d' },
      { name: 'ci', waitFor: { signal: 'ci', timeout: '30d' } },
      { name: 'split', children: { plans: [{ name: 'c', action: 'all', args: { timeoutMs: 1 } }] } },
    ],
    validations: [{ name: 'test', run: 'true', timeout: '1s' }],
    invariants: ['Be kind'],
    reviewActor: 'critic',
    invariantActor: 'judge',
    reusable: false,
    state: 'available',
    retry,
    budget: { maxDuration: '1h' },
  })
  expect(await runtime.actions.create(made, { update: true })).toEqual(made)
  const steps = [{ ...made.steps[0], timeout: '1s' }]
  const copy = await runtime.actions.create({ ...(await runtime.actions.archive('all')), name: 'copy', steps })
  expect(copy).toMatchObject({ name: 'local/copy', archived: true, steps: [{ timeoutMs: 1000 }] })

  await runtime.define({ name: 'job', args: service, run: (ctx) => ctx.args.limits })
  await runtime.actions.create({ ...(await runtime.actions.get('job')), name: 'job-2' })
  const plan = await runtime.plans.use('job-2', { args: { service: 'api' } })
  await plan.execute()
  expect(await plan.result()).toEqual({ cores: 1 })

  for (const input of [
    { name: 'cat', type: 'command', argv: ['cat'], timeout: '1m', idleTimeout: '1s', version: 2 },
    { name: 'coder', type: 'llm', provider: 'openai', model: 'm', providerOptions: { openai: { timeoutMs: 1 } } },
  ]) {
    const actor = await runtime.actors.add(input)
    expect(await runtime.actors.add(actor, { update: true })).toEqual(actor)
  }
  const project = await runtime.projects.create({ name: 'here', path: '.' })
  expect(await runtime.projects.create(project, { update: true })).toEqual(project)
})

test('once applied, it can be undone by a new plan, with its arguments', async () => {
  const { open } = site()
  const runtime = await open()
  const undone: unknown[] = []
  const job = await runtime.define({
    name: 'job',
    args: service,
    run: () => 'vm-1',
    undo: (ctx) => undone.push(ctx.args.limits, ctx.output),
  })
  const plan = await job.start({ args: { service: 'api' } })
  await plan.result()
  const { planId } = await plan.undo({ apply: true })
  expect([at(await (await runtime.plans.get(planId)).wait()), undone]).toEqual([
    'apply/applied',
    [{ cores: 1 }, 'vm-1'],
  ])
  await expect(job.get(planId)).rejects.toMatchObject({ code: 'NOT_FOUND' })
})
