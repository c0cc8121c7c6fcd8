import { existsSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { memoryStore, storeCompliance, testContext } from '../../actors/testing.ts'
import { site } from './support.ts'

describe('the store in memory', () => {
  const create = async () => {
    const store = memoryStore()
    return () => store.connect()
  }
  for (const each of storeCompliance(create)) test(each.name, () => each.run())

  test("keeps a runtime's files out of the user's data folder", async () => {
    expect((await site().open()).dataDir).toMatch(new RegExp(`^${tmpdir()}/planchart-`))
  })
})

test('a test context runs a step and its undo, and records what they did', async () => {
  const ctx = testContext({
    args: { service: 'api' },
    outputs: async () => ({ build: 7 }),
    waitFor: async () => ({ timedOut: true }),
  })
  const vm = await ctx.once('create', ({ idempotencyKey }) => `${ctx.args.service}-${idempotencyKey}`)
  await expect(ctx.once('publish', () => Promise.reject(new Error('down')))).rejects.toThrow('down')
  await ctx.sleep('settle', '3d')
  ctx.log('made %s', vm)
  ctx.emit(await ctx.call(() => ctx.outputOf('build')))
  ctx.reportUsage({ tokens: 3 })
  ctx.decide({ question: 'Where?', choice: 'North' })
  ctx.addSteps([{ name: 'more' }])
  ctx.requestInput('Why?')

  expect(await ctx.waitFor('ci')).toEqual({ timedOut: true })
  expect(ctx.calls).toEqual([
    { name: 'publish', idempotencyKey: 'test-2' },
    { name: 'create', idempotencyKey: 'test-1', result: 'api-test-1' },
  ])
  expect(ctx.recorded).toEqual({
    logs: ['made api-test-1'],
    chunks: [7],
    sleeps: [{ name: 'settle', durationMs: 259_200_000 }],
    usage: [{ tokens: 3 }],
    decisions: [{ question: 'Where?', choice: 'North' }],
    addedSteps: [{ name: 'more' }],
    questions: ['Why?'],
  })
})

test('its commands run in a folder of its own', async () => {
  const ctx = testContext()
  const other = testContext()
  onTestFinished(() => [ctx, other].forEach(({ cwd }) => rmSync(cwd, { recursive: true })))
  const result = await ctx.exec('tee file; echo $A >&2; exit 3', { input: 'in', env: { A: 'a' } })
  expect(result).toEqual({ exitCode: 3, signal: null, timedOut: false, stdout: 'in', stderr: 'a\n' })
  expect([ctx, other].map(({ cwd }) => existsSync(join(cwd, 'file')))).toEqual([true, false])
  expect(await ctx.exec(['sleep', '60'], { timeout: '10ms' })).toMatchObject({ timedOut: true, exitCode: null })
  await expect(ctx.exec(['no-such-program'])).rejects.toThrow('ENOENT')
})

test('it refuses what the runtime would, and never makes up consent', async () => {
  const ctx = testContext()
  await expect(ctx.once('now', () => ({ at: new Date() }))).rejects.toThrow('result.at is a Date')
  await expect(ctx.sleep('nap', '30')).rejects.toThrow('one unit')
  await expect(ctx.approval('go')).rejects.toThrow('testContext({ approval:')
  expect(() => testContext({ arg: {} })).toThrow('Did you mean "args"?')
})

test('it has all that a real one has', async () => {
  const job = await (await site().open()).define({ name: 'job', run: (ctx) => Object.keys(ctx) })
  expect(Object.keys(testContext())).toEqual(expect.arrayContaining(await (await job.start()).result()))
})

test('a plan is stepped through one wait after another', async () => {
  const { open, clock } = site()
  const runtime = await open()
  const run = async (ctx) => [await ctx.sleep('a', '1d'), await ctx.waitFor('b'), await ctx.approval('c')].length
  const plan = await (await runtime.define({ name: 'job', run })).start()
  void runtime.serve()
  expect((await plan.wait()).waitingFor.reason).toBe('timer')
  await clock.advance('1d')
  expect((await plan.wait()).waitingFor.reason).toBe('signal')
  await plan.signal('b')
  expect((await plan.wait()).waitingFor.reason).toBe('approval')
})
