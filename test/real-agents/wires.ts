/** A tool call. Codex's `exec` takes text, and the others an object. */
export interface Call {
  name: string
  input: unknown
}

interface Reply {
  id: string
  text: string
  calls: Call[]
}

type Wire = (reply: Reply, model: string) => { whole: object; events: object[] }

const messages: Wire = ({ id, text, calls }, model) => {
  const usage = { input_tokens: 200, cache_read_input_tokens: 800, output_tokens: 50 }
  const uses = calls.map((call, index) => ({ type: 'tool_use', id: `toolu_${id}_${index}`, ...call }))
  const stop_reason = calls[0] ? 'tool_use' : 'end_turn'
  const head = { id: `msg_${id}`, type: 'message', role: 'assistant', model }
  const block = (index: number, content_block: object, delta: object) => [
    { type: 'content_block_start', index, content_block },
    { type: 'content_block_delta', index, delta },
    { type: 'content_block_stop', index },
  ]
  return {
    whole: { ...head, content: [{ type: 'text', text }, ...uses], stop_reason, usage },
    events: [
      { type: 'message_start', message: { ...head, content: [], usage: { ...usage, output_tokens: 1 } } },
      ...block(0, { type: 'text', text: '' }, { type: 'text_delta', text }),
      ...uses.flatMap((use, index) =>
        block(index + 1, { ...use, input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(use.input) }),
      ),
      { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 50 } },
      { type: 'message_stop' },
    ],
  }
}

const responses: Wire = ({ id, text, calls }) => {
  const said = { type: 'message', id: `msg_${id}`, role: 'assistant', content: [{ type: 'output_text', text }] }
  const output = [
    said,
    ...calls.map((call, index) => ({ type: 'custom_tool_call', call_id: `call_${id}_${index}`, ...call })),
  ]
  const usage = {
    input_tokens: 1000,
    input_tokens_details: { cached_tokens: 800 },
    output_tokens: 50,
    total_tokens: 1050,
  }
  const whole = { id: `resp_${id}`, status: 'completed', output, usage }
  return {
    whole,
    events: [
      { type: 'response.created', response: { id: whole.id } },
      { type: 'response.output_item.added', output_index: 0, item: { ...said, content: [] } },
      { type: 'response.output_text.delta', output_index: 0, item_id: said.id, delta: text },
      ...output.map((item, output_index) => ({ type: 'response.output_item.done', output_index, item })),
      { type: 'response.completed', response: whole },
    ],
  }
}

const generatecontent: Wire = ({ text, calls }) => {
  const parts = calls.map(({ name, input }) => ({ functionCall: { name, args: input }, thoughtSignature: 'c2lnbmVk' }))
  const whole = {
    candidates: [{ finishReason: 'STOP', content: { role: 'model', parts: [{ text }, ...parts] } }],
    usageMetadata: {
      promptTokenCount: 1000,
      cachedContentTokenCount: 800,
      candidatesTokenCount: 50,
      totalTokenCount: 1050,
    },
  }
  return { whole, events: [whole] }
}

export const WIRES = { messages, responses, generatecontent }

const anthropic = (type: string, message: string) => ({ type: 'error', error: { type, message } })
const google = (code: number, status: string, message: string) => ({ error: { code, status, message } })

/** Modelled on what the providers document, not captured from them. */
export const ERRORS = {
  messages: {
    401: anthropic('authentication_error', 'invalid x-api-key'),
    429: anthropic('rate_limit_error', 'This request would exceed your rate limit.'),
    500: anthropic('api_error', 'Internal server error'),
  },
  responses: {
    401: { error: { code: 'invalid_api_key', message: 'Incorrect API key provided' } },
    429: { error: { code: 'rate_limit_exceeded', message: 'Rate limit reached. Please try again in 1s.' } },
    500: { error: { type: 'server_error', message: 'The server had an error' } },
  },
  generatecontent: {
    401: google(400, 'INVALID_ARGUMENT', 'API key not valid. Please pass a valid API key.'),
    429: google(429, 'RESOURCE_EXHAUSTED', 'You exceeded your current quota. Please retry in 0.2s.'),
    500: google(500, 'INTERNAL', 'An internal error has occurred.'),
  },
}
