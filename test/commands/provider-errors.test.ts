import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test, vi } from 'vitest'
import { classify } from '../../actors/agents/classify/index.ts'
import { Secrets } from '../../store/secrets.ts'

const PROMPT = 'the whole private prompt'
const causeOf = (thrown) => classify(thrown, 'llm', new Secrets())
const error = (message, fields = {}) => Object.assign(new Error(message), fields)

class APIError extends Error {}
class APIConnectionTimeoutError extends APIError {}

/** How each client reports one response of the server. */
const CLIENTS = {
  'AI SDK': (status, inner, headers = {}) =>
    error(inner.message, {
      name: 'AI_APICallError',
      statusCode: status,
      responseHeaders: headers,
      responseBody: JSON.stringify({ error: inner }),
      requestBodyValues: { prompt: PROMPT },
      isRetryable: true,
    }),
  'AI SDK after retries': (...response) => {
    const errors = [CLIENTS['AI SDK'](401, { message: 'earlier' }), CLIENTS['AI SDK'](...response)]
    return error('Failed after 2 attempts', { name: 'AI_RetryError', errors, lastError: errors[1] })
  },
  anthropic: (status, inner, headers) =>
    Object.assign(new APIError(`${status}`), {
      status,
      headers: new Headers(headers),
      requestID: null,
      error: { type: 'error', error: inner },
    }),
  openai: (status, inner, headers) =>
    Object.assign(new APIError(), { status, headers: new Headers(headers), requestID: null, error: inner, ...inner }),
}

for (const [client, respond] of Object.entries(CLIENTS)) {
  test.each([
    [401, { type: 'invalid_request_error', code: 'invalid_api_key' }, 'authentication'],
    [403, {}, 'authentication'],
    [408, {}, 'transient'],
    [429, { type: 'rate_limit_error' }, 'transient'],
    [500, {}, 'transient'],
    [529, { type: 'overloaded_error' }, 'transient'],
    [undefined, { type: 'overloaded_error' }, 'transient'],
    [undefined, { code: 'server_error' }, 'transient'],
    [429, { code: 'insufficient_quota' }, 'provider'],
    [402, {}, 'provider'],
    [400, { type: 'invalid_request_error', message: 'prompt is too long: 300000 tokens' }, 'provider'],
    [404, { code: 'model_not_found' }, 'provider'],
    [422, {}, 'provider'],
  ])(`${client}: %s %j is %s`, (status, inner, category) => {
    const cause = causeOf(respond(status, { message: 'Refused', ...inner }))
    expect(cause.category).toBe(category)
    expect(JSON.stringify(cause)).not.toContain(PROMPT)
  })

  test.each([
    [{ 'retry-after-ms': '250.5', 'retry-after': '9' }, 251],
    [{ 'Retry-After': '1.5' }, 1500],
    [{ 'retry-after': '0' }, 0],
    [{ 'retry-after': 'Tue, 01 Jan 2030 00:00:30 GMT' }, 30_000],
    [{ 'retry-after': 'Mon, 31 Dec 2029 00:00:00 GMT' }, 0],
    [{ 'retry-after': '-5' }, undefined],
    [{ 'retry-after': 'soon' }, undefined],
    [{}, undefined],
  ])(`${client}: %j asks for a wait of %s ms`, (headers, waitMs) => {
    vi.setSystemTime('2030-01-01T00:00:00Z')
    onTestFinished(() => void vi.useRealTimers())
    expect(causeOf(respond(429, { message: 'Slow down' }, headers)).retryAfterMs).toBe(waitMs)
  })
}

test.each([
  [error('API key is missing', { name: 'AI_LoadAPIKeyError' }), 'authentication'],
  [error('Could not resolve authentication method. Expected apiKey'), 'authentication'],
  [error('Missing credentials. Please pass an apiKey'), 'authentication'],
  [new APIConnectionTimeoutError('Request timed out.'), 'transient'],
  [error('Cannot connect to API: other side closed', { name: 'AI_APICallError' }), 'transient'],
  [error('Cut', { name: 'AI_APICallError', statusCode: 200, cause: { code: 'UND_ERR_SOCKET' } }), 'transient'],
  [error('Invalid JSON response', { name: 'AI_APICallError', statusCode: 200, responseBody: '{"a' }), 'provider'],
  [error('Spent', { statusCode: 429, data: { error: { type: 'insufficient_quota' } } }), 'provider'],
  [error('No object generated', { name: 'AI_NoObjectGeneratedError' }), 'provider'],
  [error('Bad gateway', { response: { status: 502 } }), 'transient'],
  [error('No such issue', { status: 404 }), 'execution'],
])('%s is %s', (thrown, category) => {
  expect(causeOf(thrown).category).toBe(category)
})

test('a prompt that the SDK refuses is not quoted', () => {
  const cause = error(`Value: ${PROMPT}`, { name: 'AI_TypeValidationError' })
  const classified = causeOf(error('Invalid prompt', { name: 'AI_InvalidPromptError', cause }))
  expect(classified.category).toBe('execution')
  expect(JSON.stringify(classified)).not.toContain(PROMPT)
})

test('an error that leaves its name unset is named by its class', () => {
  expect(causeOf(new APIConnectionTimeoutError('late')).exceptionType).toBe('APIConnectionTimeoutError')
})

test.each([
  ['drops the connection', (request) => request.socket.destroy(), 30_000, /^fetch failed: ./],
  ['stops in mid-reply', (request, reply) => reply.write('{', () => request.socket.end()), 30_000, /^terminated: ./],
  ['hangs', () => {}, 50, /timeout/],
])('a server that %s is a transient failure of fetch', async (_name, handler, timeoutMs, message) => {
  const server = createServer(handler).listen(0, '127.0.0.1')
  onTestFinished(() => server.close().closeAllConnections())
  await once(server, 'listening')
  const thrown = await fetch(`http://127.0.0.1:${server.address().port}`, { signal: AbortSignal.timeout(timeoutMs) })
    .then((response) => response.text())
    .catch((failure) => failure)
  expect(causeOf(thrown)).toMatchObject({ category: 'transient', message: expect.stringMatching(message) })
})
