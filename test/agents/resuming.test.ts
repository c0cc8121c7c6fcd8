import { expect, test } from 'vitest'
import { at, eventsOf, World } from '../support/world.ts'
import { FAULTS, KEY, provider, reply, send, strategy, type Turn } from './provider.ts'

const coder = { name: 'coder', type: 'llm', model: 'openai/m', tools: ['read', 'shell'] }
const run = (command: string): Turn => [['shell', { command }]]
const note = (word: string) => run(`echo ${word} >> "$NOTES"`)

async function start(actor = {}, action = {}) {
  const world = new World({ git: false })
  const runtime = world.open()
  await runtime.actors.add({ ...coder, ...actor })
  const job = { executionActor: 'coder', steps: [{ name: 'only' }], ...action }
  return { world, runtime, plan: await world.plan(runtime, job, { projects: [] }) }
}

test('a retry after a spent quota goes on from the last call, with what is new as a later message', async () => {
  const { requests } = await provider(note('a'), run(' '), FAULTS.quota, note('b'), 'Done')
  const { world, plan } = await start()
  await plan.execute()
  await plan.prompt('Be brief')
  expect(await plan.retry()).toMatchObject({ state: 'complete', usage: { tokens: 440 } })
  expect(world.noted()).toEqual(['a', 'b'])
  const [failed, resumed, next] = requests.slice(2).map(({ body }) => body.messages)
  expect(resumed).toEqual([...failed, { role: 'user', content: expect.stringMatching(/^## Guid.*Be brief.*quota/s) }])
  expect(next.slice(0, resumed.length)).toEqual(resumed)
})

test('max_turns starts afresh', async () => {
  const { requests } = await provider(note('a'), note('b'), note('c'), note('d'), 'Done')
  const { world, plan } = await start({ maxTurns: 2 })
  expect([at(await plan.execute()), at(await plan.retry()), requests.length]).toEqual([
    'execute/errored',
    'execute/errored',
    4,
  ])
  expect([at(await plan.retry()), world.noted().join('')]).toEqual(['execute/complete', 'abcd'])
})

test('a changed actor starts from the first call', async () => {
  const { requests } = await provider(note('a'), FAULTS.quota, 'Done')
  const { runtime, plan } = await start()
  await plan.execute()
  await runtime.actors.add({ ...coder, systemPrompt: 'Use tabs' }, { update: true })
  expect((await plan.retry()).warnings.join()).toContain('3 recorded calls were dropped')
  expect(requests[2].body.messages).toHaveLength(2)
})

test('a reply that was cut short is paid for, and asked for again', async () => {
  await provider((response) => send(response, 200, reply('openai', 'I will', true)), 'Done')
  const { plan } = await start()
  await plan.execute()
  expect(await plan.retry()).toMatchObject({ state: 'complete', usage: { tokens: 220 } })
})

test("a strategist's calls are remembered", async () => {
  const { requests } = await provider([['read', { path: 'absent' }]], FAULTS.quota, strategy('a'))
  const { plan } = await start({}, { strategyActor: 'coder', steps: [] })
  await plan.strategize()
  expect(await plan.retry()).toMatchObject({ state: 'complete', totalSteps: 1, usage: { tokens: 220 } })
  expect(requests[2].body.messages.slice(0, -1)).toEqual(requests[1].body.messages)
})

test('a key that a tool or the model comes across is not journaled', async () => {
  const { requests } = await provider(run('echo "$OPENAI_API_KEY"'), `It is ${KEY}`)
  const { plan } = await start()
  await plan.execute()
  expect(requests[1].text).toContain(KEY)
  const recorded = JSON.stringify(await eventsOf(plan, 'call.recorded'))
  expect([recorded.includes(KEY), recorded.includes('It is ***')]).toEqual([false, true])
})

test("a module actor's undo is run", async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const code = `export default new (class {
    #note = 'echo undid $0 >> "$NOTES"'
    execute() { return 'vm-1' }
    undo(step, ctx) { return ctx.exec(['sh', '-c', this.#note, ctx.output]) }
  })()`
  await runtime.actors.add({ name: 'mine', type: 'module', path: world.write('actor.mjs', code) })
  const plan = await world.plan(runtime, { executionActor: 'mine', steps: [{ name: 'a' }] }, { projects: [] })
  await plan.execute()
  await plan.cancel()
  expect(world.noted()).toEqual(['undid vm-1'])
})
