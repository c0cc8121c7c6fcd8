import { expect, test } from 'vitest'
import { PlanchartError } from '../../index.ts'
import { Site, WAITS } from '../processes/site.ts'
import { at, until } from '../support/world.ts'

const NAMES = Array.from({ length: 20 }, (_, index) => `n${index}`)

/** The others only write a file of their own. */
const PARTS: Record<string, string> = {
  n3: 'test -e $NOTES.mended',
  n5: 'echo five > README.md',
  n6: 'echo six > README.md',
  n12: WAITS,
}

const LEAF = { name: 'leaf', arguments: [{ name: 'run' }], steps: [{ name: 'work', run: 'eval "$PLAN_ARG_RUN"' }] }

function leaf(name: string, part = 'true') {
  return { name, action: 'leaf', args: { run: `echo ${name} >> $NOTES; echo ${name} >> ${name}; ${part}` } }
}

test('twenty parallel children, two levels deep, survive a kill, a failure and a conflict, and land as one commit', {
  timeout: 600_000,
}, async () => {
  const site = new Site()
  const runtime = site.open({ thread: true })
  await runtime.actions.create(LEAF)
  const grandchildren = { plans: [leaf('n12', PARTS.n12), leaf('deep')] }
  await runtime.actions.create({ name: 'branch', steps: [{ name: 'fan', children: grandchildren }] })
  const plans = NAMES.map((name) => (name === 'n12' ? { name, action: 'branch' } : leaf(name, PARTS[name])))
  const plan = await site.plan(runtime, {
    steps: [{ name: 'fan', children: { plans, maxParallel: 20, failFast: false } }],
  })

  const owner = site.cli('plan', 'execute', plan.id)
  const merged = async () => (await plan.status()).childPlans.filter(({ state }) => state === 'applied')
  await expect
    .poll(async () => site.noted().includes('n12') && (await merged()).length >= 5, { timeout: 300_000, interval: 250 })
    .toBe(true)
  await owner.kill()
  const [landed, notedBefore] = [await merged(), site.noted().length]

  site.release()
  const stopped = await plan.resume()
  const short = stopped.childPlans.filter(({ state }) => state !== 'applied')
  expect([at(stopped), ...short.map(({ state }) => state).sort()]).toEqual([
    'execute/errored',
    'constrained',
    'errored',
  ])
  expect(site.git('status', '--porcelain')).toBe('')

  const child = await runtime.plans.get(String(short.find(({ state }) => state === 'constrained')?.planId))
  site.write('README.md', 'five and six\n', (await child.sync()).sandboxPath)
  site.write('notes.mended', '', site.root)
  expect(at(await plan.retry())).toBe('execute/complete')
  await plan.apply()

  const files = [...NAMES, 'deep']
  expect(files.map((name) => site.read(name))).toEqual(files.map((name) => `${name}\n`))
  expect([site.read('README.md'), site.git('rev-list', '--count', 'HEAD')]).toEqual(['five and six\n', '2'])
  expect(landed.filter(({ name }) => site.noted().includes(name, notedBefore))).toEqual([])
  expect((await runtime.plans.list()).plans.map(at)).toEqual(Array(23).fill('apply/applied'))
})

test.each([
  ['pause', ['execute/paused', 'execute/paused']],
  ['cancel', ['execute/cancelled', 'execute/cancelled']],
] as const)('a %s whose write is reported as failed still reaches the children', async (verb, positions) => {
  const site = new Site({ git: false })
  let isFailing = false
  const fault = (point: string) => {
    if (!isFailing || point !== 'commit.after') return
    isFailing = false
    throw new PlanchartError('IO_ERROR', 'The disk is full')
  }
  const runtime = site.open({}, { fault })
  await runtime.actions.create(LEAF)
  const children = { plans: [leaf('a', WAITS)] }
  const plan = await site.plan(runtime, { steps: [{ name: 'fan', children }] }, { projects: [] })
  const running = plan.execute().catch((error) => error.code)
  await until(() => site.noted().length > 0)

  isFailing = true
  await expect(verb === 'pause' ? plan.pause({ now: true }) : plan.cancel()).rejects.toThrow('The disk is full')
  expect([await running, (await runtime.plans.list()).plans.map(at)]).toEqual(['IO_ERROR', positions])
})
