import { setTimeout as sleep } from 'node:timers/promises'
import Anthropic from '@anthropic-ai/sdk'
import OpenAI from 'openai'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { at, latch, until } from '../support/world.ts'
import { KEY, provider, reply, send, type Turn } from './provider.ts'
import { eventsFor, writeEvents } from './streams.ts'
import { logOf, modelPlan, ACTORS } from './support.ts'

const once = { retry: { maxRetries: 0 } }
const opening = (protocol) => eventsFor(protocol, reply(protocol, 'First line\nand more to come')).slice(0, -4)

/** Makes the default of five minutes this short. */
function shortenSilence(ms: number) {
  const real = setTimeout
  const spy = vi.spyOn(globalThis, 'setTimeout')
  spy.mockImplementation((run, delay, ...rest) => real(run, delay === 300_000 ? ms : delay, ...rest))
  onTestFinished(() => spy.mockRestore())
}

test("the vendors' own clients read the loopback server's streams", async () => {
  const { url } = await provider('Two words', 'Two words', 'Two words')
  const request = { model: 'm', max_tokens: 9, messages: [] }
  const openai = new OpenAI({ baseURL: `${url}/v1`, apiKey: KEY })
  expect([
    await new Anthropic({ baseURL: url, apiKey: KEY }).messages.stream(request).finalText(),
    await openai.chat.completions.stream(request).finalContent(),
    (await openai.responses.stream({ model: 'm', input: '' }).finalResponse()).output[0].content[0].text,
  ]).toEqual(['Two words', 'Two words', 'Two words'])
})

describe.each(Object.entries(ACTORS))('%s', (protocol, actor) => {
  test('a line is in the log before the reply ends, and tools are called from a stream', async () => {
    const rest = latch()
    const events = eventsFor(protocol, reply(protocol, 'First line\nand more to come'))
    const { requests } = await provider([['write', { path: 'a', content: 'A' }]], (response) => {
      writeEvents(response, events.slice(0, -4))
      void rest.opened.then(() => (writeEvents(response, events.slice(-4)), response.end()))
    })
    const { plan } = await modelPlan(actor)
    const running = plan.execute()
    await until(async () => (await logOf(plan)).includes('First line\n'))
    rest.open()
    expect(await running).toMatchObject({ state: 'complete', usage: { tokens: 220 }, warnings: [] })
    expect(await logOf(plan)).toMatch(/→ write \{"path":"a","content":"A"\}\n(.*\n)?First line\nand more to come\n$/)
    expect(requests[1].text).toContain('Wrote a')
  })

  test('a stream that stops, drops or fails midway is no answer, and that call is repeated', async () => {
    const error = {
      type: protocol === 'anthropic' ? 'overloaded_error' : 'server_error',
      code: 'server_error',
      message: 'Busy',
    }
    const ends = [
      (response) => response.end(),
      (response) => response.write(': ping\n\n', () => response.destroy()),
      (response) => (writeEvents(response, [{ type: 'error', sequence_number: 9, error }]), response.end()),
    ]
    const broken = ends.map(
      (end): Turn =>
        (response) => (writeEvents(response, opening(protocol)), end(response)),
    )
    const { requests } = await provider(...broken, 'Done')
    const { plan } = await modelPlan(actor)
    expect([at(await plan.execute()), requests.length]).toEqual(['execute/complete', 4])
    expect((await plan.steps()).steps[0].output).toEqual({ summary: 'Done' })
  })

  test('a server that ignores `stream` is asked once', async () => {
    const { requests } = await provider((response) => send(response, 200, reply(protocol, 'Done')))
    const { plan } = await modelPlan(actor)
    expect([(await plan.execute()).usage.tokens, requests.length]).toEqual([110, 1])
  })

  test('a key that is refused is named, streaming or not', async () => {
    await provider()
    const variable = protocol === 'anthropic' ? 'ANTHROPIC_API_KEY' : 'OPENAI_API_KEY'
    vi.stubEnv(variable, 'sk-wrong-0123456789')
    const { plan } = await modelPlan({ ...actor, stream: protocol !== 'openai' })
    expect((await plan.execute()).errorDetails).toMatchObject({
      errorCategory: 'authentication',
      message: `The key in ${variable} was refused: Bad key ***`,
    })
  })
})

test('an event that cannot be read fails the call and is quoted, unless it only opens the reply', async () => {
  const [, ...rest] = eventsFor('responses', reply('responses', 'Done'))
  const after =
    (event: object): Turn =>
    (response) => (writeEvents(response, [event, ...rest]), response.end())
  await provider(
    after({ type: 'response.output_item.done', item: { type: 'function_call' } }),
    after({ type: 'response.created', response: {} }),
  )
  const { plan } = await modelPlan(ACTORS.responses)
  expect((await plan.execute()).errorMessage).toMatch(/cannot be read: \{"type":"response.output_item.done".*\}$/)
  expect(at(await plan.retry())).toBe('execute/complete')
})

test('the default timeout is for silence, and one that is set is for the whole call', async () => {
  const slow: Turn = (response) =>
    void (async () => {
      const [start, ...events] = eventsFor('anthropic', reply('anthropic', 'Done'))
      writeEvents(response, [start])
      for (let count = 0; count < 30; count++) writeEvents(response, [await sleep(50, { type: 'ping' })])
      writeEvents(response, events)
      response.end()
    })()
  const { requests } = await provider(slow, slow, (response) => writeEvents(response, opening('anthropic')))
  const outcome = async (more) => (await modelPlan({ ...ACTORS.anthropic, ...more }, once)).plan.execute()
  shortenSilence(1000)
  expect([at(await outcome({})), requests.length]).toEqual(['execute/complete', 1])
  expect((await outcome({ timeout: '500ms' })).errorMessage).toBe('The model did not finish its answer in 500 ms')
  expect((await outcome({})).errorDetails).toMatchObject({
    errorCategory: 'transient',
    message: 'The model fell silent for 300000 ms',
  })
})

test('the prompt of a reply that is paused midway is counted', async () => {
  await provider((response) => writeEvents(response, opening('anthropic')))
  const { plan } = await modelPlan(ACTORS.anthropic)
  const running = plan.execute()
  await until(async () => (await logOf(plan)).includes('First line'))
  await plan.pause({ now: true })
  expect(await running).toMatchObject({ state: 'paused', usage: { inputTokens: 100 } })
})

test.each([
  [['All done'], 'Step "only" called no tool, so it changed nothing.'],
  [['<tool_call>{"name": "write", "arguments": {}}</tool_call>'], 'changed nothing. The model printed a call of write'],
  [[[['list', {}]], '<function=edit>'], 'may be unfinished. The model printed a call of edit'],
])('the replies %j bring a warning', async (turns, warning) => {
  await provider(...turns)
  const { plan } = await modelPlan(ACTORS.openai)
  expect(await plan.execute()).toMatchObject({ state: 'complete', warnings: [expect.stringContaining(warning)] })
})
