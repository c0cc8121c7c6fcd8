import { expect, test } from 'vitest'
import { createRuntime } from '../../index.ts'
import { at, eventsOf, latch } from '../support/world.ts'
import { refused, site } from './support.ts'

const ACTION = { name: 'job', steps: [{ name: 'nap', sleep: '1h' }] }

async function planOn(runtime, action = ACTION) {
  await runtime.actions.create(action, { update: true })
  return runtime.plans.use('job')
}

test("a host's guard is judged in every phase, for a retry and a resume too, and reported after the seven", async () => {
  let frozen = 'strategize'
  const freeze = async ({ phase }) => phase !== frozen || `No ${phase} today.`
  const plan = await planOn(await site().open({ guards: { freeze } }))
  const refusal = (phase) => ({
    phase,
    errorMessage: `freeze: No ${phase} today.`,
    errorDetails: { errorCategory: 'preflight' },
  })

  expect(await plan.execute()).toMatchObject(refusal('strategize'))
  expect(await plan.retry()).toMatchObject(refusal('strategize'))
  frozen = 'apply'
  await plan.retry()
  expect(at(await plan.execute())).toBe('execute/paused')
  frozen = 'execute'
  expect(await plan.resume({ now: true })).toMatchObject(refusal('execute'))
  frozen = 'apply'
  expect(at(await plan.retry())).toBe('execute/complete')
  expect(await plan.apply()).toMatchObject(refusal('apply'))
  frozen = ''
  expect(at(await plan.retry())).toBe('apply/applied')

  const passes = await eventsOf(plan, 'preflight.checked')
  expect(passes.map(({ checks }) => checks.length)).toEqual(Array(8).fill(8))
  expect(passes[0].checks[7]).toEqual({ name: 'freeze', passed: false, message: 'No strategize today.' })
})

test('a process that lacks the guard passes neither the plan nor its fork, and does not serve it', async () => {
  const { open, clock } = site()
  const [guarded, bare] = [await open({ guards: { freeze: () => true } }), await open()]
  const plan = await planOn(guarded)
  await plan.execute()
  await clock.advance('1h')
  const own = await planOn(bare, { name: 'job', steps: [{ name: 'ci', waitFor: 'ci' }] })
  await own.execute()
  await own.signal('ci')
  const stop = new AbortController()
  const serving = bare.serve({ signal: stop.signal })
  await own.result()
  stop.abort()
  await serving
  expect(at(await plan.status())).toBe('execute/paused')

  const there = await bare.plans.get(plan.id)
  const fork = await bare.plans.get((await there.fork()).planId)
  for (const outcome of [await there.resume(), await there.retry({ reload: true }), await fork.execute()]) {
    expect(outcome.errorMessage).toMatch(/^freeze: .*this process lacks/)
  }
  await plan.signal('ci')
  expect(at(await plan.retry())).toBe('execute/complete')
})

test.for<[unknown, string]>([
  [() => false, 'It refused.'],
  [() => {}, 'It must give true or a reason, not undefined.'],
  [
    () => Promise.reject(new Error('no answer from https://ci:hunter22@example.com')),
    'It threw: no answer from https://ci:***@example.com',
  ],
])('only true passes (%#)', async ([guard, text]) => {
  const plan = await planOn(await site().open({ guards: { guard } }))
  expect((await plan.execute()).errorMessage).toBe(`guard: ${text}`)
})

test('a guard that never answers holds up no cancel', async () => {
  const asked = latch()
  const plan = await planOn(await site().open({ guards: { slow: () => new Promise(() => asked.open()) } }))
  const running = plan.execute()
  await asked.opened
  expect([at(await plan.cancel()), at(await running)]).toEqual(['strategize/cancelled', 'strategize/cancelled'])
})

test.for([
  [{ guards: { policy: () => true } }, 'options.guards.policy has the name of a built-in guard'],
  [{ guards: [() => true] }, 'options.guards must be an object of functions'],
  [{ guards: { freeze: true } }, 'options.guards must be an object of functions'],
  [{ inspect: true }, 'options.inspect must be a function, or an observer'],
])('createRuntime refuses %j', async ([options, text]) => {
  await expect(createRuntime(options)).rejects.toMatchObject(refused('INVALID_INPUT', text))
})

test.for([
  ['strategize', 'retry', {}, 'apply/applied'],
  ['execute', 'retry', {}, 'apply/applied'],
  ['execute', 'resume', {}, 'apply/applied'],
  ['strategize', 'retry', { through: 'execute' }, 'execute/complete'],
])(
  'a defined plan that is refused in %s goes as far after a %s as it was started to',
  async ([phase, move, how, end]) => {
    let frozen = phase
    const runtime = await site().open({ guards: { freeze: (plan) => plan.phase !== frozen || 'Not today.' } })
    const plan = await (await runtime.define({ name: 'job', run: () => 7 })).start(how)
    await expect(plan.result()).rejects.toThrow('Not today.')
    await plan.wait()
    frozen = ''
    expect(at(await plan[move]())).toBe(end)
    expect(await plan.result()).toBe(7)
  },
)
