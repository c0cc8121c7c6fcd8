import { appendFileSync, existsSync } from 'node:fs'
import { join } from 'node:path'
import { stepCountIs, ToolLoopAgent, tool } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { durableModel, durableTools } from '../../actors/agents/models/public.ts'
import { at, eventsOf, latch, World } from '../support/world.ts'

const usage = { inputTokens: { total: 100 }, outputTokens: { total: 10 } }
const inputSchema = z.object({ text: z.string() })
const refused = (statusCode: number) => Object.assign(new Error(`HTTP ${statusCode}`), { statusCode })
const text = (words: string) => ({ type: 'text', text: words })
const use = (toolName: string, id: string) => ({
  type: 'tool-call',
  toolCallId: id,
  toolName,
  input: `{"text":"${id}"}`,
})

/** A turn is an error to throw, or a list of parts. In a stream, a promise among them is waited for. */
function scripted(...turns) {
  const prompts: string[] = []
  function next({ prompt }) {
    prompts.push(JSON.stringify(prompt))
    const content = turns.shift() ?? new Error('The script has run out')
    if (content instanceof Error) throw content
    const unified = content.some(({ type }) => type === 'tool-call') ? 'tool-calls' : 'stop'
    return { content, usage, finishReason: { unified }, warnings: [], response: { timestamp: new Date(5) } }
  }
  async function* partsOf({ content, finishReason, response }) {
    yield { type: 'response-metadata', ...response }
    for (const part of content) {
      if (part instanceof Promise) await part
      else if (part.type !== 'text') yield part
      else {
        yield { type: 'text-start', id: 't' }
        for (const delta of part.text) yield { type: 'text-delta', id: 't', delta }
        yield { type: 'text-end', id: 't' }
      }
    }
    yield { type: 'finish', finishReason, usage }
  }
  const model = new MockLanguageModelV3({
    doGenerate: async (options) => next(options),
    doStream: async (options) => ({ stream: ReadableStream.from(partsOf(next(options))) }),
  })
  return { model, prompts }
}

async function start(execute, { git = false, action = {} } = {}) {
  const world = new World({ git })
  const full = { executionActor: 'bot', steps: [{ name: 'only' }], retry: { initialDelay: 1 }, ...action }
  const plan = await world.plan(world.open({ actors: { bot: { execute } } }), full, git ? {} : { projects: [] })
  return { plan, log: async () => world.read('log', (await plan.status()).sandboxPath) }
}

const agentOf = (model, tools, ctx, options?) =>
  new ToolLoopAgent({
    model: durableModel(model, ctx),
    tools: durableTools(tools, ctx, options),
    stopWhen: stepCountIs(9),
    maxRetries: 0,
  })

const appender = (ctx, ran: string[], more = {}) =>
  tool({
    inputSchema,
    ...more,
    execute({ text: id }) {
      ran.push(id)
      appendFileSync(join(ctx.cwd, 'log'), id)
      if (id === 'x') throw new Error('Half done')
    },
  })

describe.each(['generate', 'stream'] as const)('%s', (mode) => {
  const running = (model, toolsOf, options?) => async (_, ctx) =>
    (await agentOf(model, toolsOf(ctx), ctx, options)[mode]({ prompt: 'Go' })).text

  test('a retry replays replies, results and a throw at no cost, and the model is told the same', async () => {
    const turn = [text('Hm'), use('add', 'a'), use('add', 'x'), use('add', 'b')]
    const { model, prompts } = scripted(refused(529), turn, refused(402), [text('Done')])
    const ran: string[] = []
    const { plan, log } = await start(
      running(model, (ctx) => ({ add: appender(ctx, ran) })),
      { git: true },
    )
    expect((await plan.execute()).errorDetails).toMatchObject({ errorCategory: 'provider', message: 'HTTP 402' })
    expect(await plan.retry()).toMatchObject({ state: 'complete', usage: { tokens: 220 } })
    expect([ran.join(''), await log(), prompts.length, prompts[3]]).toEqual(['axb', 'ab', 4, prompts[2]])
    expect(prompts[3]).toContain('Half done')
    const { checkpoints } = await plan.checkpoints()
    expect(checkpoints.filter(({ kind }) => kind === 'call').map(({ label }) => label)).toEqual(['a', 'b'])
  })

  test('Dates, bytes and what else JSON lacks are the same in a replay', async () => {
    const data = new Uint8Array([0, 255])
    const { model } = scripted([{ type: 'file', mediaType: 'image/png', data }, use('get', 'a')], [text('Done')])
    const kept = { at: new Date(7), bytes: Buffer.from('é'), big: 2n ** 70n, lookalike: { $encoded: 'Date', value: 1 } }
    const execute = vi.fn(() => ({ ...kept, url: new URL('a:b'), method() {} }))
    const tools = { get: tool({ inputSchema, execute, toModelOutput: () => ({ type: 'text', value: 'Got' }) }) }
    const seen: unknown[] = []
    const { plan } = await start(async (_, ctx) => {
      const result = await agentOf(model, tools, ctx)[mode]({ prompt: 'Go' })
      const [{ files, response, toolResults }] = await result.steps
      seen.push([files[0].uint8Array, response.timestamp, toolResults[0].output])
      if (ctx.attempt === 1) throw new Error('Again')
    })
    await plan.execute()
    await plan.retry()
    expect(seen).toEqual(Array(2).fill([data, new Date(5), { ...kept, url: new URL('a:b') }]))
    expect(execute).toHaveBeenCalledOnce()
  })

  test('a tool that needs approval waits for it in its turn, and a rejection goes to the model', async () => {
    const printed = vi.spyOn(console, 'error')
    const turn = [use('add', 'a'), use('risky', 'b'), use('add', 'c'), use('first', 'd')]
    const { model, prompts } = scripted([use('first', 'e')], turn, [use('risky', 'f')], [text('Done')])
    const ran: string[] = []
    const toolsOf = (ctx) => ({
      add: appender(ctx, ran),
      risky: appender(ctx, ran, { needsApproval: true }),
      first: appender(ctx, ran, { needsApproval: () => !existsSync(join(ctx.cwd, 'log')) }),
    })
    const { plan, log } = await start(running(model, toolsOf), { git: true })
    expect((await plan.execute()).waitingFor?.details).toEqual({ tool: 'first', input: { text: 'e' } })
    expect([(await plan.approve()).waitingFor?.details, ran]).toMatchObject([{ input: { text: 'b' } }, ['e', 'a']])
    await plan.approve()
    expect(await plan.reject({ reason: 'Not today' })).toMatchObject({ state: 'complete', warnings: [] })
    expect([ran.join(''), await log(), prompts.length]).toEqual(['eabcd', 'eabcd', 4])
    expect(prompts[3]).toContain('The user rejected this call: Not today')
    expect(printed).not.toHaveBeenCalled()
  })

  test('a result that cannot be recorded, or a spent budget, fails the step and is not told to the model', async () => {
    const circle: Record<string, unknown> = {}
    circle.self = circle
    for (const [result, budget, message] of [
      [circle, {}, 'The result of the tool get cannot be recorded'],
      ['x'.repeat(2 ** 20), {}, 'is larger than the limit'],
      [1, { maxTokens: 100 }, 'tokens'],
    ]) {
      const { model, prompts } = scripted([use('get', 'a')], [text('Done')])
      const toolsOf = () => ({ get: tool({ inputSchema, execute: () => result }) })
      const { plan } = await start(running(model, toolsOf), { action: { budget } })
      expect([(await plan.execute()).errorMessage, prompts.length]).toEqual([expect.stringContaining(message), 1])
    }
  })

  test('tools that only read overlap', async () => {
    const { model } = scripted([use('look', 'a'), use('look', 'b')], [text('Done')])
    const { open, opened } = latch()
    const toolsOf = () => ({ look: tool({ inputSchema, execute: (input) => (input.text === 'a' ? opened : open()) }) })
    const { plan } = await start(running(model, toolsOf, { readOnly: ['look'] }))
    expect(at(await plan.execute())).toBe('execute/complete')
  })

  test('another prompt drops the recorded calls', async () => {
    const { model } = scripted([text('One')], [text('Two')])
    const { plan } = await start(async (_, ctx) => {
      const said = await (await agentOf(model, {}, ctx)[mode]({ prompt: `Try ${ctx.attempt}` })).text
      if (ctx.attempt === 1) throw new Error('Again')
      return said
    })
    await plan.execute()
    await plan.retry()
    expect([(await plan.steps()).steps[0].output, (await eventsOf(plan, 'calls.dropped')).length]).toEqual(['Two', 1])
  })
})

test('text and the outputs of a tool stream live, and come whole in a replay', async () => {
  const [heard, progressed] = [latch(), latch()]
  const { model } = scripted([text('Hi'), heard.opened, use('slow', 'a')], [])
  async function* execute() {
    yield 'half'
    await progressed.opened
    yield 'all'
  }
  const tries: string[][] = []
  const { plan } = await start(async (_, ctx) => {
    const seen: string[] = []
    tries.push(seen)
    const { fullStream } = await agentOf(model, { slow: tool({ inputSchema, execute }) }, ctx).stream({ prompt: 'Go' })
    for await (const part of fullStream) {
      if (part.type === 'text-delta') heard.open(void seen.push(part.text))
      if (part.type === 'tool-result')
        progressed.open(void seen.push(`${String(part.output)}${part.preliminary ? '…' : ''}`))
    }
    if (ctx.attempt === 1) throw new Error('Again')
  })
  await plan.execute()
  await plan.retry()
  expect(tries).toEqual([
    ['H', 'i', 'half…', 'all…', 'all'],
    ['Hi', 'all…', 'all'],
  ])
})

test('a stream that fails before its first word is repeated in place, and after it the step is', async () => {
  const overloaded = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }
  const { model } = scripted([overloaded], [text('Lost'), overloaded], [text('Done')])
  const execute = vi.fn(async (_, ctx) => (await agentOf(model, {}, ctx).stream({ prompt: 'Go' })).text)
  const { plan } = await start(execute)
  await plan.execute()
  expect([(await plan.steps()).steps[0].output, execute.mock.calls.length]).toEqual(['Done', 2])
})

test('a tool that is not there cannot be read-only', () => {
  expect(() => durableTools({ read: tool({ inputSchema }) }, {}, { readOnly: ['raed'] })).toThrow('options.readOnly[0]')
})
