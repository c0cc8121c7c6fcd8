import { expect, onTestFinished, test, vi } from 'vitest'
import { Shell } from '../cli/shell.ts'
import { at, World } from '../support/world.ts'
import { FAULTS, provider, reply, stream, type Turn } from './provider.ts'
import { ACTORS, modelPlan } from './support.ts'

/** Leaves OpenAI's own address in force, and takes what is sent there to the loopback server. */
function standInForOpenAi(url: string) {
  const real = fetch
  const addresses: string[] = []
  vi.stubEnv('OPENAI_BASE_URL', undefined)
  vi.stubGlobal('fetch', (address: string, init) => {
    addresses.push(address)
    return real(url + new URL(address).pathname, init)
  })
  onTestFinished(() => void vi.unstubAllGlobals())
  return addresses
}

test('OpenAI itself is reached through Responses, which stores nothing and gets its reasoning back in a replay', async () => {
  const thought = { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'sealed' }
  const thinking: Turn = (response) => {
    const whole = reply('responses', [['list', {}]])
    stream(response, 'responses', { ...whole, output: [thought, ...whole.output] })
  }
  const { url, requests } = await provider(thinking, FAULTS.quota, 'Done')
  const addresses = standInForOpenAi(url)
  const { plan } = await modelPlan({ provider: 'openai', model: 'gpt-5.5' })
  await plan.execute()
  expect(at(await plan.retry())).toBe('execute/complete')
  expect([...new Set(addresses)]).toEqual(['https://api.openai.com/v1/responses'])
  const [first, , last] = requests.map(({ body }) => body)
  expect(first).toMatchObject({ model: 'gpt-5.5', store: false, include: ['reasoning.encrypted_content'] })
  expect(first.tools[0].strict).toBe(false)
  expect([last.input[2], last.prompt_cache_key]).toEqual([thought, expect.stringContaining(plan.id)])
})

test("with `api: chat`, OpenAI's reasoning models get the limit by the name that they take", async () => {
  const { url, requests } = await provider('Done')
  const addresses = standInForOpenAi(url)
  await (await modelPlan({ model: 'openai/gpt-5.5', api: 'chat', maxOutputTokens: 9 })).plan.execute()
  expect([addresses, requests[0].body.max_completion_tokens]).toEqual([
    ['https://api.openai.com/v1/chat/completions'],
    9,
  ])
})

test.each([
  [
    {
      model: 'anthropic/claude-sonnet-4-5',
      providerOptions: { anthropic: { cacheControl: { type: 'ephemeral', ttl: '1h' } } },
    },
    { max_tokens: 99, system: [{ cache_control: { ttl: '1h' } }], stream: true },
  ],
  [
    { ...ACTORS.openai, providerOptions: { openai: { top_k: 4 } } },
    { max_tokens: 99, top_k: 4, stream_options: { include_usage: true } },
  ],
  [
    { ...ACTORS.responses, providerOptions: { openai: { reasoningEffort: 'none', store: true } } },
    { max_output_tokens: 99, reasoning: { effort: 'none' }, store: true },
  ],
])('the settings of %j reach the request', async (actor, sent) => {
  const { requests } = await provider('Done')
  await (await modelPlan({ ...actor, maxOutputTokens: 99, temperature: 0 })).plan.execute()
  expect(requests[0].body).toMatchObject({ ...sent, temperature: 0 })
})

test("a file's settings are kept and shown, with the provider's options as they were spelled", async () => {
  const shell = new Shell()
  const file = `name: coder
type: llm
provider: openai
model: openai/gpt-oss
api: responses
max_output_tokens: 100
context_window: 8000
temperature: 0.5
provider_options: { openai: { reasoningEffort: high, top_k: 4 } }
prices: { input: 3, output: 15, cached_input: 0.3, cache_write: 3.75 }`
  expect((await shell.json(0, 'actor', 'add', '--config', shell.write('coder.yaml', file))).data).toMatchObject({
    model: 'openai/openai/gpt-oss',
    context_window: 8000,
    provider_options: { openai: { reasoningEffort: 'high', top_k: 4 } },
    prices: { cached_input: 0.3, cache_write: 3.75 },
  })
})

test.each([
  [{ model: 'gpt-5.5' }, 'or go with "provider"'],
  [{ provider: 'openai' }, 'model is required beside'],
  [{ provider: 'google', model: 'm' }, 'anthropic'],
  [{ model: 'anthropic/m', api: 'chat' }, 'only for the provider openai'],
  [{ model: 'anthropic/m', providerOptions: { openai: {} } }, 'would be ignored'],
  [{ model: 'anthropic/m', maxOutputTokens: 9, contextWindow: 9 }, 'less than the context window'],
])('%j is refused', async (fields, problem) => {
  const { actors } = new World({ git: false }).open()
  await expect(actors.add({ name: 'coder', type: 'llm', ...fields })).rejects.toThrow(problem)
})
