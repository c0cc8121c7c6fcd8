import { rmSync } from 'node:fs'
import { expect, test } from 'vitest'
import { at, checkpointOf, latch, until, World } from '../support/world.ts'

const vm = (name: string, more = '') => ({
  name,
  run: `echo vm-${name} | tee "$PLAN_OUTPUT" > last${more}`,
  undo: 'test ! -e "$NOTES.broken"; echo "$(cat "$PLAN_OUTPUT") on $(cat last)" >> "$NOTES"',
})
const undone = (...names: string[]) => names.map((name) => `vm-${name} on vm-${name}`)

async function start(steps, actors?) {
  const world = new World()
  const runtime = world.open({ actors })
  const plan = await world.plan(runtime, { shell: 'bash', steps })
  return { world, runtime, plan }
}

test('going back undoes the newest first, each on the files that it left, and cannot go forward again', async () => {
  const { world, plan } = await start([vm('a'), vm('b'), vm('c')])
  await plan.execute()
  const [first, last] = [await checkpointOf(plan, 0), await checkpointOf(plan, 2)]
  const { undos } = await plan.rollback(first, { dryRun: true })
  expect([undos.map(({ step }) => step), world.noted()]).toEqual([['c', 'b'], []])
  const back = await plan.rollback(first)
  expect([at(back), world.noted(), world.read('last', back.sandboxPath)]).toEqual([
    'execute/queued',
    undone('c', 'b'),
    'vm-a\n',
  ])
  await expect(plan.rollback(last)).rejects.toThrow(`rollback ${plan.id} ${first}`)
  expect([at(await plan.cancel()), world.noted()]).toEqual(['execute/cancelled', undone('c', 'b', 'a')])
})

test.each([
  ['replan', 'strategize/queued', (plan) => plan.replan()],
  ['cancel', 'execute/cancelled', (plan) => plan.cancel()],
  ['retry --from-start', 'execute/errored', (plan) => plan.retry({ fromStart: true })],
])(
  '%s undoes an unfinished step once, with what it had written, and a plain retry does not',
  async (_, place, move) => {
    const { world, plan } = await start([vm('a'), vm('b', '; exit 1')])
    await plan.execute()
    await plan.retry()
    expect(world.noted()).toEqual([])
    expect([at(await move(plan)), world.noted()]).toEqual([place, undone('b', 'a')])
  },
)

test('what a failed step had written reaches its undo, though the sandbox is gone', async () => {
  const { world, plan } = await start([vm('a', '; exit 1')])
  await plan.execute()
  rmSync(`${world.dataDir}/sandboxes`, { recursive: true })
  expect([at(await plan.cancel()), world.noted()]).toEqual(['execute/cancelled', undone('a')])
})

test('an undo that fails leaves only the ways back, and a retry ends where the move would have', async () => {
  const { world, runtime, plan } = await start([vm('a'), vm('b')])
  await plan.execute()
  world.write('notes.broken', '', world.root)
  expect(await plan.cancel()).toMatchObject({ state: 'errored', errorDetails: { errorCategory: 'undo' } })
  expect(Object.keys(await plan.moves()).sort()).toEqual(['cancel', 'reload', 'replan', 'resume', 'retry', 'rollback'])
  expect(at(await plan.rollback(await checkpointOf(plan, 0)))).toBe('execute/errored')
  await runtime.actions.create(
    { name: 'job', shell: 'bash', steps: [vm('a'), { ...vm('b'), undo: 'echo mended >> $NOTES' }] },
    { update: true },
  )
  expect([at(await plan.retry({ reload: true })), world.noted()]).toEqual(['execute/queued', ['mended']])

  await plan.cancel()
  const { state, warnings } = await plan.retry({ undo: false })
  expect([state, warnings]).toEqual(['cancelled', [expect.stringContaining('The undo of "a" was skipped')]])
})

test("an actor's undo gets the calls that are undone, also one that was cut short", async () => {
  const [seen, inside] = [[], latch()]
  const bot = {
    async execute(_, ctx) {
      await ctx.once('kept', () => ctx.exec('touch kept').then(() => 1))
      await ctx.once('made', () => 2, { files: false })
      await ctx.once('cut', () => (inside.open(), until(() => ctx.signal.aborted)), { files: false })
    },
    undo: ({ name }, { output, calls, reason }) =>
      seen.push([name, output, reason, calls.map((call) => [call.name, call.result])]),
  }
  const { world, plan } = await start([{ name: 'only', actor: 'bot' }], { bot })
  void plan.execute()
  await inside.opened
  await plan.rollback(String((await plan.status()).lastCheckpointId))
  expect(seen).toEqual([
    [
      'only',
      undefined,
      'rollback',
      [
        ['cut', undefined],
        ['made', 2],
      ],
    ],
  ])

  const elsewhere = await world.open().plans.get(plan.id)
  await expect(elsewhere.cancel()).rejects.toThrow(/actor local\/bot.*--no-undo/)
  await plan.cancel()
  expect(seen[1]).toEqual(['only', undefined, 'cancel', [['kept', 1]]])
})

test('calls are undone before they are dropped', async () => {
  const log = []
  const bot = {
    async execute(_, ctx) {
      await ctx.once('make', () => log.push(`make ${ctx.attempt}`))
      if (ctx.attempt === 1) throw new Error('No')
    },
    undo: (_, { calls, reason }) => log.push(`${reason}: ${calls.map(({ result }) => result)}`),
  }
  const { plan } = await start([{ name: 'only', actor: 'bot' }], { bot })
  await plan.execute()
  expect([at(await plan.retry({ fresh: true })), log]).toEqual([
    'execute/complete',
    ['make 1', 'dropped calls: 1', 'make 2'],
  ])
})

test('children are undone too, merged or not', async () => {
  const plans = ['good', 'bad'].map((name) => ({ name, action: name }))
  const { world, runtime, plan } = await start([vm('a'), { name: 'all', children: { mode: 'sequential', plans } }])
  await runtime.actions.create({ name: 'good', shell: 'bash', steps: [vm('good')] })
  await runtime.actions.create({ name: 'bad', shell: 'bash', steps: [vm('bad', '; exit 1')] })
  await plan.execute()
  expect((await plan.rollback('base', { dryRun: true })).undos.map(({ step }) => step)).toEqual(['bad', 'good', 'a'])
  expect([at(await plan.rollback('base')), world.noted()]).toEqual(['execute/queued', undone('bad', 'good', 'a')])
})

test("a child's undo that was skipped stays skipped, and one that has run bars the way forward", async () => {
  const { world, runtime, plan } = await start([{ name: 'all', children: { plans: [{ name: 'one', action: 'kid' }] } }])
  await runtime.actions.create({ name: 'kid', shell: 'bash', steps: [vm('kid')] })
  await plan.execute()
  await plan.rollback('base', { undo: false })
  await plan.execute()
  const last = await checkpointOf(plan, 0)
  await plan.rollback('base')
  expect(world.noted()).toEqual(undone('kid'))
  await expect(plan.rollback(last)).rejects.toThrow('has been undone')
})

test('what forks inherited is left alone while one lives, and is undone by the last cancel', async () => {
  const { world, runtime, plan } = await start([vm('a'), vm('b')])
  await plan.execute()
  const fork = await runtime.plans.get((await plan.fork(await checkpointOf(plan, 0))).planId)
  const { warnings } = await plan.cancel()
  expect([world.noted(), warnings]).toEqual([undone('b'), [expect.stringContaining(`the fork ${fork.id}`)]])
  const last = await runtime.plans.get((await fork.fork()).planId)
  await fork.execute()
  expect([(await fork.cancel()).warnings, world.noted()]).toEqual([
    [expect.stringContaining(`"a" was skipped: the fork ${last.id}`)],
    undone('b', 'b'),
  ])
  expect([at(await last.cancel()), world.noted()]).toEqual(['execute/cancelled', undone('b', 'b', 'a')])
})

test('two runs of a step that were left to two forks are undone one by each', async () => {
  const { world, runtime, plan } = await start([vm('a')])
  const forks = []
  while (forks.length < 2) {
    await plan.execute()
    forks.push(await runtime.plans.get((await plan.fork()).planId))
    await plan.replan()
  }
  await plan.cancel()
  for (const [before, fork] of forks.entries()) {
    await fork.cancel()
    expect(world.noted()).toHaveLength(before + 1)
  }
})

test('a fork whose cancel failed cannot roll back to an inherited step that it has undone', async () => {
  const { runtime, plan } = await start([{ ...vm('a'), undo: 'false' }, vm('b')])
  await plan.execute()
  const last = await checkpointOf(plan, 1)
  const fork = await runtime.plans.get((await plan.fork()).planId)
  await plan.cancel()
  expect(at(await fork.cancel())).toBe('execute/errored')
  await expect(fork.rollback(last)).rejects.toThrow('"b" has been undone')
})

test('a fork leaves what it inherited to a source that lives, and warns if that has gone back past it', async () => {
  const { world, runtime, plan } = await start([vm('a'), vm('b')])
  await plan.execute()
  const fork = await runtime.plans.get((await plan.fork()).planId)
  await plan.rollback(await checkpointOf(plan, 0))
  expect([(await fork.cancel()).warnings, world.noted()]).toEqual([[expect.stringContaining('step "b"')], []])
})

test("a fork undoes the steps of its source's children only if the source has left them to it", async () => {
  const { world, runtime, plan } = await start([
    { name: 'fan', children: { plans: [{ name: 'x', action: 'x' }] } },
    vm('b'),
  ])
  await runtime.actions.create({ name: 'x', shell: 'bash', steps: [vm('a')] })
  await plan.execute()
  const fork = async () => runtime.plans.get((await plan.fork(await checkpointOf(plan, 0))).planId)
  const [first, last] = [await fork(), await fork()]
  await first.execute()
  await first.cancel()
  await plan.cancel()
  expect(world.noted()).toEqual(undone('b', 'b'))
  await last.cancel()
  expect(world.noted()).toEqual(undone('b', 'b', 'a'))
})

test('undos go on after a crash, and one that was journaled does not run again', async () => {
  const world = new World()
  let commitsLeft = Infinity
  const fault = (point: string) => {
    if (point === 'undo.ran') commitsLeft = Math.min(commitsLeft, 1)
    if (point === 'commit.before' && commitsLeft-- <= 0) throw new Error('Gone')
  }
  const dying = world.open({}, { fault })
  const { id } = await world.plan(dying, { shell: 'bash', steps: [vm('a'), vm('b')] })
  await (await dying.plans.get(id)).execute()
  await expect((await dying.plans.get(id)).cancel()).rejects.toThrow('Gone')
  await dying.close()
  expect([(await world.open().recover()).resumed.map(at), world.noted()]).toEqual([
    ['execute/cancelled'],
    undone('b', 'a'),
  ])
})

test('a step that takes the place of an unfinished one does not lend it its output', async () => {
  const { world, runtime, plan } = await start([vm('a', '; exit 1')])
  await plan.execute()
  const steps = [{ name: 'other', run: 'echo other | tee "$PLAN_OUTPUT" > last' }]
  await runtime.actions.create({ name: 'job', shell: 'bash', steps }, { update: true })
  await plan.retry({ reload: true })
  await plan.cancel()
  expect(world.noted()).toEqual(undone('a'))
})

test('a child that finishes while its parent is being cancelled is undone, and not merged', async () => {
  const world = new World({ git: false })
  const [log, cancelling] = [[], latch()]
  const isOffered = async () => {
    const { planId } = (await plan.status()).childPlans.find(({ name }) => name === 'early')
    const { state, activity } = await (await runtime.plans.get(planId)).status()
    return state === 'applied' || activity === 'offering'
  }
  const bot = {
    execute: ({ name }, ctx) => (
      log.push(name), name === 'early' ? cancelling.opened : until(() => ctx.signal.aborted)
    ),
    undo: ({ name }) => (log.push(`undo ${name}`), cancelling.open(), name === 'late' && until(isOffered)),
  }
  const runtime = world.open({ actors: { bot } })
  const plans = ['early', 'late'].map((name) => ({ name, action: name }))
  for (const { name } of plans) await runtime.actions.create({ name, steps: [{ name, actor: 'bot' }] })
  const plan = await world.plan(runtime, { steps: [{ name: 'all', children: { plans } }] }, { projects: [] })
  void plan.execute()
  await until(() => log.length === 2)
  expect([at(await plan.cancel()), log.slice(2)]).toEqual(['execute/cancelled', ['undo late', 'undo early']])
})

test("a fork does not undo its source's children", async () => {
  const { world, runtime, plan } = await start([{ name: 'all', children: { plans: [{ name: 'one', action: 'kid' }] } }])
  await runtime.actions.create({ name: 'kid', shell: 'bash', steps: [vm('kid')] })
  await plan.execute()
  const fork = await runtime.plans.get((await plan.fork()).planId)
  expect([at(await fork.cancel()), world.noted()]).toEqual(['execute/cancelled', []])
  await plan.cancel()
  expect(world.noted()).toEqual(undone('kid'))
})

test('a child that was merged just before a crash is undone only when its parent goes back past it', async () => {
  const world = new World({ git: false })
  const log = []
  const actors = { bot: { execute: () => 1, undo: (_, { reason }) => log.push(reason) } }
  const other = world.open({ actors })
  await other.actions.create({ name: 'kid', steps: [{ name: 'only', actor: 'bot' }] })
  const steps = [{ name: 'all', children: { plans: [{ name: 'one', action: 'kid' }] } }]
  const plan = await world.plan(other, { steps }, { projects: [] })
  const merge = async () => (await plan.checkpoints()).checkpoints.find(({ kind }) => kind === 'child')
  const fault = async (point: string) => {
    if (point === 'commit.before' && (await merge())) throw new Error('Gone')
  }
  const dying = world.open({ actors }, { fault })
  await expect((await dying.plans.get(plan.id)).execute()).rejects.toThrow('Gone')
  await dying.close()
  expect([at(await plan.rollback((await merge()).checkpointId)), log]).toEqual(['execute/queued', []])
  expect([at(await plan.cancel()), log]).toEqual(['execute/cancelled', ['cancel']])
})
