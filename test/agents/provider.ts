import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { onTestFinished, vi } from 'vitest'
import { eventsFor, writeEvents } from './streams.ts'

export const KEY = 'sk-right-0123456789'
export const PROTOCOLS = ['anthropic', 'openai'] as const
export type Protocol = (typeof PROTOCOLS)[number] | 'responses'

type Call = [tool: string, input: object]

export type Body = { model: string; messages: object[]; tools: { name?: string; function?: { name: string } }[] }

/** A text, some tool calls, or a function that writes the response itself. */
export type Turn = string | Call[] | ((response: ServerResponse, protocol: Protocol, body: Body) => void)

export function send(response: ServerResponse, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers })
  response.end(typeof body === 'string' ? body : JSON.stringify(body))
}

/** An error as each protocol words it. */
export function refusal(status: number, [type, code]: [string, string], message: string, headers = {}): Turn {
  return (response, protocol) => {
    const error = protocol === 'anthropic' ? { type, message } : { type: code, code, message, param: null }
    send(response, status, protocol === 'anthropic' ? { type: 'error', error } : { error }, headers)
  }
}

export const FAULTS = {
  rateLimit: refusal(429, ['rate_limit_error', 'rate_limit_exceeded'], 'Slow down', { 'retry-after': '7' }),
  quota: refusal(429, ['billing_error', 'insufficient_quota'], 'The quota is spent'),
  overloaded: refusal(529, ['overloaded_error', 'server_error'], 'Overloaded'),
  tooLong: refusal(400, ['invalid_request_error', 'context_length_exceeded'], 'prompt is too long'),
  noModel: refusal(404, ['not_found_error', 'model_not_found'], 'No such model'),
  gateway: (response) => send(response, 502, '<html>Bad gateway</html>', { 'content-type': 'text/html' }),
  dropped: (response) => void response.destroy(),
  droppedMidway(response) {
    response.writeHead(200, { 'content-type': 'application/json', 'content-length': 500 })
    response.write('{"id":', () => response.destroy())
  },
  hang: () => {},
  brokenJson: (response) => send(response, 200, '{"id": "msg", "content": ['),
} satisfies Record<string, Turn>

let callId = 0

/** Every reply uses 100 tokens in and 10 out. */
export function reply(protocol: Protocol, turn: string | Call[], isCut = false) {
  const [text, calls] = typeof turn === 'string' ? [turn, []] : [null, turn]
  const uses = calls.map(([name, input]) => ({ type: 'tool_use', id: `call_${callId++}`, name, input }))
  if (protocol === 'anthropic') {
    return {
      id: 'msg',
      type: 'message',
      role: 'assistant',
      content: text === null ? uses : [{ type: 'text', text }],
      stop_reason: isCut ? 'max_tokens' : text === null ? 'tool_use' : 'end_turn',
      usage: { input_tokens: 100, output_tokens: 10 },
    }
  }
  if (protocol === 'responses') {
    const status = isCut ? 'incomplete' : 'completed'
    const content = [{ type: 'output_text', text, annotations: [] }]
    const output =
      text === null
        ? uses.map(({ id, name, input }) => ({
            type: 'function_call',
            id: `fc_${id}`,
            call_id: id,
            name,
            arguments: JSON.stringify(input),
            status,
          }))
        : [{ type: 'message', id: `msg_${callId++}`, role: 'assistant', content, status }]
    const usage = { input_tokens: 100, output_tokens: 10 }
    const incomplete_details = isCut ? { reason: 'max_output_tokens' } : null
    return { id: 'resp', created_at: 1, model: 'm', status, incomplete_details, output, usage }
  }
  const tool_calls = uses.map(({ id, name, input }) => ({
    id,
    type: 'function',
    function: { name, arguments: JSON.stringify(input) },
  }))
  const finish_reason = isCut ? 'length' : text === null ? 'tool_calls' : 'stop'
  return {
    id: 'chat',
    choices: [{ index: 0, message: { role: 'assistant', content: text, tool_calls }, finish_reason }],
    usage: { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 },
  }
}

export function stream(response: ServerResponse, protocol: Protocol, whole: object) {
  writeEvents(response, eventsFor(protocol, whole))
  response.end(protocol === 'openai' ? 'data: [DONE]\n\n' : '')
}

export const strategy = (...names: string[]) =>
  JSON.stringify({
    steps: names.map((name) => ({ name, prompt: `Do ${name}` })),
    rationale: 'It is the shortest way',
    alternatives: ['Do nothing'],
    confidence: 0.8,
  })

const PATHS: Record<string, Protocol> = {
  '/v1/messages': 'anthropic',
  '/v1/chat/completions': 'openai',
  '/v1/responses': 'responses',
}

/** A loopback server that speaks these protocols and plays these turns in order. The environment points at it. */
export async function provider(...turns: Turn[]) {
  const requests: { key: string | undefined; text: string; body: Body }[] = []
  const answer = async (request: IncomingMessage, response: ServerResponse) => {
    const text = Buffer.concat(await request.toArray()).toString()
    const key = request.headers['x-api-key']?.toString() ?? request.headers.authorization?.replace('Bearer ', '')
    const body = JSON.parse(text)
    requests.push({ key, text, body })
    const protocol = PATHS[String(request.url)]
    if (!protocol) return send(response, 404, {})
    const isWrong = key !== undefined && key !== KEY
    const turn = isWrong ? refusal(401, ['authentication_error', 'invalid_api_key'], `Bad key ${key}`) : turns.shift()
    if (typeof turn === 'function') turn(response, protocol, body)
    else if (turn === undefined) send(response, 400, { error: { message: 'The script has run out' } })
    else if (body.stream) stream(response, protocol, reply(protocol, turn))
    else send(response, 200, reply(protocol, turn))
  }
  const server = createServer((request, response) => void answer(request, response).catch(() => response.destroy()))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const env = { ANTHROPIC_BASE_URL: url, OPENAI_BASE_URL: `${url}/v1`, ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY }
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  onTestFinished(() => {
    vi.unstubAllEnvs()
    server.close().closeAllConnections()
  })
  return { url, requests, turns }
}
