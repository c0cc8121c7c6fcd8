import { expect, onTestFinished, test, vi } from 'vitest'
import { z } from 'zod'
import { Shell } from '../cli/shell.ts'
import { at, latch, until } from '../support/world.ts'
import { refused, site } from './support.ts'

test.for([
  [1, '2', 'has version 2, and had version 1'],
  [undefined, 2, 'has version 2, and had no version'],
])('a plan that began under version %s waits for a reload under %s', async ([before, after, text]) => {
  const { open } = site()
  let calls = 0
  async function deploy(version, args) {
    const runtime = await open()
    void runtime.serve()
    const run = async (ctx) => [await ctx.once('pay', () => ++calls), (await ctx.approval('go')).approved, ctx.args]
    return { runtime, job: await runtime.define({ name: 'job', version, args, run }) }
  }
  const old = await deploy(before, z.object({ a: z.number() }))
  const started = await old.job.start({ args: { a: 1 }, key: 'k' })
  expect((await started.wait()).actorVersions).toEqual(before ? [{ actor: 'local/job', version: '1' }] : [])
  await old.runtime.close()

  const { job, runtime } = await deploy(after, z.object({ a: z.number(), b: z.number().default(2) }))
  const plan = await job.get(started.id)
  expect(at(await plan.approve())).toBe('execute/paused')
  expect(at(await (await job.start({ args: { a: 1 }, key: 'k' })).wait())).toBe('execute/paused')
  const fork = await runtime.plans.get((await plan.fork()).planId)
  for (const outcome of [await plan.resume(), await plan.retry(), await fork.execute()]) {
    expect(outcome.errorMessage).toContain(`actors: Actor local/job ${text}`)
    expect(outcome.nextCommands[0]).toContain('--reload')
  }
  expect((await plan.retry({ reload: true })).actorVersions).toEqual([{ actor: 'local/job', version: '2' }])
  expect(await plan.result()).toEqual([1, true, { a: 1, b: 2 }])
})

test("an actor file's version is text as written, and takes the place of its module's", async () => {
  const shell = new Shell({ git: false })
  shell.write(
    'actor.mjs',
    "export default { version: 'own', execute: (step, ctx) => ctx.sleep('nap', '1h') }",
    shell.root,
  )
  async function add(line: string) {
    const file = shell.write('actor.yaml', `name: napper\ntype: module\npath: actor.mjs\n${line}\n`, shell.root)
    await shell.json(0, 'actor', 'add', '--config', file, '--update')
  }
  await add('')
  await shell.open().actions.create({ name: 'job', executionActor: 'napper', steps: [{ name: 'nap' }] })
  const { plan_id: id } = (await shell.json(0, 'plan', 'use', 'job')).data
  await shell.json(5, 'plan', 'execute', id)
  await add('version: 1.10')
  const { data } = await shell.json(1, 'plan', 'resume', id, '--now')
  expect(data.error_message).toContain('has version 1.10, and had version own')
  expect((await shell.json(0, 'plan', 'retry', id, '--reload', '--yes')).data.actor_versions).toEqual([
    { actor: 'local/napper', version: '1.10' },
  ])
})

async function atWork() {
  const { open } = site()
  const finish = latch()
  const ran: string[] = []
  const worker = {
    async execute({ name }, { signal }) {
      ran.push(name)
      await Promise.race([finish.opened, new Promise((resolve) => signal.addEventListener('abort', resolve))])
    },
  }
  const runtime = await open({ actors: { worker } })
  await runtime.actions.create({ name: 'job', executionActor: 'worker', steps: [{ name: 'one' }, { name: 'two' }] })
  const plan = await runtime.plans.use('job')
  const outcome = plan.execute()
  await until(() => ran.length > 0)
  const recover = async () => (finish.open(), await (await open({ actors: { worker } })).recover(), ran)
  return { runtime, plan, outcome, finish, recover }
}

test('a drain lets the running step finish, starts no other, serves no more, and still takes a signal', async () => {
  const { runtime, plan, outcome, finish, recover } = await atWork()
  const serving = runtime.serve()
  await expect(runtime.close({ drain: '30' })).rejects.toMatchObject(refused('INVALID_INPUT', 'options.drain'))
  await expect(runtime.close({ timeout: '30s' })).rejects.toMatchObject(refused('INVALID_INPUT', 'options.timeout'))
  const closed = runtime.close({ drain: '1h' })
  await serving
  expect((await plan.signal('ci')).substate).toBe('finishing')
  finish.open()
  await closed
  expect(await outcome).toMatchObject({ state: 'paused', lastCompletedStep: 0, waitingFor: { reason: 'shutdown' } })
  expect(await recover()).toEqual(['one', 'two'])
})

test.for([
  ['its time is up', (runtime) => runtime.close({ drain: '20ms' })],
  [
    'close is called again',
    (runtime) => Promise.all([runtime.close({ drain: '1h' }), runtime.serve().then(runtime.close)]),
  ],
  ['close is a callback', (runtime) => Promise.resolve({ resumed: [], abandoned: [] }).then(runtime.close)],
])('a step is stopped when %s', async ([, close]) => {
  const { runtime, outcome, recover } = await atWork()
  await close(runtime)
  expect(await outcome).toMatchObject({ state: 'paused', lastCompletedStep: -1 })
  expect(await recover()).toEqual(['one', 'one', 'two'])
})

async function afterDeploy(args = z.object({})) {
  const { open } = site()
  let calls = 0
  const run = async (ctx) => [await ctx.once('pay', () => ++calls), (await ctx.waitFor('ci')).payload]
  const old = await open()
  const before = await old.define({ name: 'job', version: 1, args: z.object({}), run })
  const start = async () => (await (await before.start()).wait()).planId
  const ids = [await start(), await start()]
  await old.close()
  const runtime = await open()
  const job = await runtime.define({ name: 'job', version: 2, args, run })
  return { runtime, plans: await Promise.all(ids.map((id) => job.get(id))) }
}

test('a server warns once of the plans of another version, which a reload moves over when their wait has ended', async () => {
  const { runtime, plans } = await afterDeploy()
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
  onTestFinished(() => warn.mockRestore())
  await expect(plans[0].retry({ reload: true })).rejects.toMatchObject(
    refused('ILLEGAL_STATE', 'still waiting (signal)'),
  )
  for (const plan of plans) await plan.signal('ci', 'green')
  void runtime.serve()
  await until(() => warn.mock.calls.length > 0)
  expect(await plans[0].check('retry', { reload: true })).toBe(true)
  expect(at(await plans[0].retry({ reload: true }))).toBe('apply/applied')
  expect(await plans[0].result()).toEqual([1, 'green'])
  expect(at(await plans[1].wait())).toBe('execute/paused')
  expect(warn.mock.calls).toEqual([[expect.stringContaining('has version 2, and had version 1'), 'PlanchartWarning']])
})

test('onOutdated is given each plan as it becomes ready', async () => {
  const { runtime, plans } = await afterDeploy()
  const given = []
  void runtime.serve({
    onOutdated: async ({ planId }) => (given.push(planId), (await runtime.plans.get(planId)).retry({ reload: true })),
  })
  await plans[1].signal('ci', 'green')
  expect(await plans[1].result()).toEqual([2, 'green'])
  expect(given).toEqual([plans[1].id])
})

test('a plan whose arguments do not fit the new version stays as the old one would need it', async () => {
  const { runtime, plans } = await afterDeploy(z.object({ region: z.string() }))
  const errors = []
  await plans[0].signal('ci')
  void runtime.serve({ onOutdated: () => plans[0].retry({ reload: true }), onError: (error) => errors.push(error) })
  await until(() => errors.length > 0)
  expect(errors).toMatchObject([refused('INVALID_INPUT', 'args.region')])
  expect(at(await plans[0].status())).toBe('execute/paused')
})

test.for([
  ['close', (runtime) => runtime.close()],
  ['a person', (_, plan) => plan.pause({ now: true })],
])('a plan that %s has paused is reloaded under a new version', async ([, stop]) => {
  const { open } = site()
  const running = latch()
  const old = await open()
  const run = ({ signal }) => (running.open(), new Promise((resolve) => signal.addEventListener('abort', resolve)))
  const started = await (await old.define({ name: 'job', version: 1, run })).start()
  await running.opened
  await stop(old, started)
  const plan = await (await (await open()).define({ name: 'job', version: 2, run: () => 'new' })).get(started.id)
  expect(at(await plan.retry({ reload: true }))).toBe('apply/applied')
  expect(await plan.result()).toBe('new')
})
