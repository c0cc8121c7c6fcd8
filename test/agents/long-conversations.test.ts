import { createHash } from 'node:crypto'
import { describe, expect, test } from 'vitest'
import { at } from '../support/world.ts'
import { FAULTS, provider, refusal, reply, stream, type Turn } from './provider.ts'
import { ACTORS, logOf, modelPlan } from './support.ts'

const tokensOf = (value: unknown) => Math.ceil(JSON.stringify(value).length / 4)
const digest = (value: unknown) => createHash('sha1').update(JSON.stringify(value)).digest('hex')
const reading = (...files: number[]) => files.map((file) => ['read', { path: `f${file}` }])
const upTo = (count: number) => [...Array(count).keys()]
const setup = 'for n in $(seq 0 48); do yes "line of file $n" | head -c 16000 > f$n; done'

/**
 * Answers by Anthropic's published rules. A prefix is cached only where it is marked, and is found only within 20 blocks
 * before a mark. A thinking block is bound to all that came before it.
 */
function anthropic({ window = Infinity, thinks = false } = {}) {
  const cache = new Set<string>()
  const refused: string[] = []
  const serve =
    (next: () => Turn): Turn =>
    (response, protocol, body) => {
      const marked = [...body.system, ...body.messages.flatMap(({ content }) => content)]
      const blocks = marked.map(({ cache_control: _, ...block }) => block)
      const prefix = (end: number) => [body.tools, blocks.slice(0, end)]
      const marks = marked.flatMap((block, index) => (block.cache_control ? index + 1 : []))
      const total = tokensOf(prefix(blocks.length))
      const isStale = blocks.some(({ signature }, index) => signature && signature !== digest(prefix(index)))
      const problem = [
        marks.length > 4 && 'A maximum of 4 blocks with cache_control may be provided',
        total > window && `prompt is too long: ${total} tokens > ${window} maximum`,
        isStale && 'The block is bound to a different conversation',
      ].find(Boolean)
      if (problem) {
        refused.push(problem)
        return refusal(400, ['invalid_request_error', ''], problem)(response, protocol)
      }
      const turn = next()
      if (typeof turn === 'function') return turn(response, protocol, body)
      const reach = marks.toReversed().flatMap((mark) => upTo(Math.min(20, mark)).map((back) => mark - back))
      const hit = reach.find((end) => cache.has(digest(prefix(end))))
      const [read, kept] = [hit, marks.at(-1)].map((end) => (end ? tokensOf(prefix(end)) : 0))
      for (const mark of marks) cache.add(digest(prefix(mark)))
      const whole = reply(protocol, turn)
      if (thinks) whole.content.unshift({ type: 'thinking', thinking: '', signature: digest(prefix(blocks.length)) })
      const usage = {
        input_tokens: total - kept,
        cache_read_input_tokens: read,
        cache_creation_input_tokens: kept - read,
      }
      stream(response, protocol, { ...whole, usage: { ...usage, output_tokens: 0 } })
    }
  return {
    refused,
    start: (...turns) => provider(...upTo(200).map(() => serve(() => turns.shift()))),
  }
}

describe('caching', () => {
  test('each token is written once and then read, also after a reply of many calls', async () => {
    const turns = [...upTo(12).map((file) => reading(file)), reading(...upTo(15)), reading(0), 'Done']
    const { requests } = await anthropic().start(...turns)
    const prices = { input: 1e9, output: 0, cachedInput: 0, cacheWrite: 1e6 }
    const { usage } = await (await modelPlan({ ...ACTORS.anthropic, prices }, { setup })).plan.execute()
    // At these prices the cost is the number of tokens written, if none went uncached.
    const last = tokensOf(requests.at(-1).body)
    expect(usage.cost / last).toBeCloseTo(1, 1)
    expect(usage.inputTokens / last).toBeGreaterThan(4)
  })

  test.each([
    ['openai', { prompt_tokens: 100, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 80 } }],
    ['responses', { input_tokens: 100, output_tokens: 10, input_tokens_details: { cached_tokens: 80 } }],
  ])("%s: cached tokens cost their own price, or else the input's", async (protocol, usage) => {
    const turn: Turn = (response) => stream(response, protocol, { ...reply(protocol, 'Done'), usage })
    await provider(turn, turn)
    const costAt = async (more) =>
      (await (await modelPlan({ ...ACTORS[protocol], prices: { input: 2e6, output: 0, ...more } })).plan.execute())
        .usage.cost
    expect([await costAt({ cachedInput: 1e6 }), await costAt({})]).toEqual([120, 200])
  })
})

describe('the context window', () => {
  const twelve = upTo(12).map((file) => reading(file))

  test('a known one is never passed, and the cache holds between trims', async () => {
    const server = anthropic({ window: 30_000 })
    const { requests } = await server.start(...twelve, 'Done')
    const { plan } = await modelPlan({ ...ACTORS.anthropic, contextWindow: 32_000, maxOutputTokens: 2000 }, { setup })
    expect([at(await plan.execute()), server.refused]).toEqual(['execute/complete', []])
    expect((await logOf(plan)).match(/were trimmed/g)).toHaveLength(3)
    expect(requests.at(-1).text).toMatch(/Your step.*Removed to save space.*line of file 11/)
    expect(requests.at(-1).text).not.toContain('line of file 0')
  })

  test('an unknown one is met by a trim, which drops the thinking that it voids; also after a retry', async () => {
    const server = anthropic({ window: 30_000, thinks: true })
    const { requests } = await server.start(...twelve, FAULTS.quota, reading(12), 'Done')
    const { plan } = await modelPlan(ACTORS.anthropic, { setup })
    expect((await plan.execute()).errorMessage).toContain('quota')
    expect(requests[1].text).toContain('"signature"')
    expect(server.refused.slice(0, 2).join()).toMatch(/too long.*different conversation/)
    expect(at(await plan.retry())).toBe('execute/complete')
    expect((await plan.steps()).steps[0].calls).toBe(1 + 14 + 13)
  })

  test('what the model wrote is trimmed too, and at last the results that it has yet to read', async () => {
    const writing = [['write', { path: 'big', content: 'word '.repeat(3000) }]]
    const { requests } = await anthropic({ window: 5000 }).start(writing, reading(1, 2, 3), 'Done')
    const { world, plan } = await modelPlan(ACTORS.anthropic, { setup })
    const { state, sandboxPath } = await plan.execute()
    expect([state, world.read('big', sandboxPath)?.length]).toEqual(['complete', 15_000])
    expect(requests.at(-1).text.match(/Shortened to fit/g)).toHaveLength(3)
  })

  test('a briefing that cannot fit is a provider error', async () => {
    const { requests } = await anthropic({ window: 10 }).start()
    const { errorDetails } = await (await modelPlan(ACTORS.anthropic)).plan.execute()
    expect([errorDetails?.errorCategory, errorDetails?.message, requests.length]).toEqual([
      'provider',
      expect.stringMatching(/does not fit.*prompt is too long/),
      1,
    ])
  })

  const full: Turn = (response) =>
    stream(response, 'anthropic', { ...reply('anthropic', 'I'), stop_reason: 'model_context_window_exceeded' })
  test.each([
    ['responses', refusal(400, ['', 'context_length_exceeded'], 'Your input is large')],
    ['openai', refusal(400, ['', ''], 'request (4476 tokens) exceeds the available context size (4096 tokens)')],
    ['anthropic', full],
  ])('%s: its own way of saying so is understood', async (protocol, overflow) => {
    const { requests } = await provider(reading(0), reading(1), overflow, 'Done')
    expect(at(await (await modelPlan(ACTORS[protocol], { setup })).plan.execute())).toBe('execute/complete')
    expect(requests[3].text).toContain('Removed to save space')
  })
})
