import { createAnthropic } from '@ai-sdk/anthropic'
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import Anthropic from '@anthropic-ai/sdk'
import { generateText, type LanguageModel } from 'ai'
import OpenAI from 'openai'
import { describe, expect, test } from 'vitest'
import { classify } from '../../actors/agents/classify/index.ts'
import { Secrets } from '../../store/secrets.ts'
import { FAULTS, KEY, provider, refusal, send } from './provider.ts'

const messages = [{ role: 'user' as const, content: 'A private prompt' }]

const viaAiSdk = (model: LanguageModel, timeout: number, maxRetries = 0) =>
  generateText({ model, messages, maxRetries, abortSignal: AbortSignal.timeout(timeout) })

const CLIENTS: Record<string, (url: string, apiKey: string, timeout: number) => Promise<unknown>> = {
  '@ai-sdk/anthropic': (url, apiKey, timeout) =>
    viaAiSdk(createAnthropic({ baseURL: `${url}/v1`, apiKey })('claude-sonnet-4-5'), timeout),
  '@ai-sdk/openai-compatible': (url, apiKey, timeout) =>
    viaAiSdk(createOpenAICompatible({ name: 'local', baseURL: `${url}/v1`, apiKey })('m'), timeout),
  '@anthropic-ai/sdk': (baseURL, apiKey, timeout) =>
    new Anthropic({ baseURL, apiKey, timeout, maxRetries: 0 }).messages.create({ model: 'm', max_tokens: 9, messages }),
  openai: (url, apiKey, timeout) =>
    new OpenAI({ baseURL: `${url}/v1`, apiKey, timeout, maxRetries: 0 }).chat.completions.create({
      model: 'm',
      messages,
    }),
}

async function causeOf(call: Promise<unknown>) {
  const thrown = await call.then(() => expect.unreachable('The call should fail')).catch((error: unknown) => error)
  return classify(thrown, 'llm', new Secrets({ API_KEY: 'sk-wrong-0123456789' }))
}

describe.each(Object.entries(CLIENTS))('%s', (_name, call) => {
  test.each([
    ['rateLimit', { category: 'transient', retryAfterMs: 7000 }],
    ['quota', { category: 'provider' }],
    ['overloaded', { category: 'transient' }],
    ['tooLong', { category: 'provider' }],
    ['noModel', { category: 'provider' }],
    ['gateway', { category: 'transient' }],
    ['dropped', { category: 'transient' }],
    ['droppedMidway', { category: 'transient' }],
    ['hang', { category: 'transient' }],
    ['brokenJson', { category: 'provider' }],
  ] as const)('%s gives %o', async (fault, expected) => {
    const { url } = await provider(FAULTS[fault])
    const cause = await causeOf(call(url, KEY, fault === 'hang' ? 30 : 30_000))
    expect(cause, cause.traceback).toMatchObject(expected)
    expect(JSON.stringify(cause)).not.toContain('A private prompt')
  })

  test('a wrong key is an authentication error that does not show the key', async () => {
    const cause = await causeOf(call((await provider()).url, 'sk-wrong-0123456789', 30_000))
    expect(cause).toMatchObject({ category: 'authentication', message: expect.stringContaining('Bad key ***') })
  })
})

test("after the AI SDK's own retries, the last failure is the one that counts", async () => {
  const { url } = await provider(
    refusal(529, ['overloaded_error', ''], 'Busy', { 'retry-after-ms': '1' }),
    FAULTS.quota,
  )
  const model = createAnthropic({ baseURL: `${url}/v1`, apiKey: KEY })('claude-sonnet-4-5')
  expect(await causeOf(viaAiSdk(model, 30_000, 1))).toMatchObject({
    category: 'provider',
    exceptionType: 'AI_RetryError',
  })
})

test('an error in the middle of a stream, which has no status, is known by its type', async () => {
  const event = (error: object) => `event: error\ndata: ${JSON.stringify({ type: 'error', error })}\n\n`
  const { url } = await provider(
    ...['overloaded_error', 'server_error'].map(
      (type) => (response: Parameters<typeof send>[0]) =>
        send(response, 200, event({ type, message: 'Busy' }), { 'content-type': 'text/event-stream' }),
    ),
  )
  const options = { apiKey: KEY, maxRetries: 0 }
  const request = { model: 'm', max_tokens: 9, messages }
  const anthropic = await causeOf(new Anthropic({ ...options, baseURL: url }).messages.stream(request).finalMessage())
  const openai = await causeOf(new OpenAI({ ...options, baseURL: `${url}/v1` }).chat.completions.stream(request).done())
  expect([anthropic.category, openai.category]).toEqual(['transient', 'transient'])
})

test.each(['dropped', 'droppedMidway', 'hang'] as const)('with plain fetch, %s is transient', async (fault) => {
  const { url } = await provider(FAULTS[fault])
  const signal = AbortSignal.timeout(fault === 'hang' ? 30 : 30_000)
  const call = fetch(`${url}/v1/messages`, { method: 'POST', body: '{}', signal }).then((response) => response.json())
  expect((await causeOf(call)).category).toBe('transient')
})
