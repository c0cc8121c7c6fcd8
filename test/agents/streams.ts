import type { ServerResponse } from 'node:http'

/** Each word of a text is a delta of its own. */
const pieces = (text: string) => text.match(/\S+\s*|\s+/g) ?? []
const halves = (text: string) => [text.slice(0, 5), text.slice(5)]

function anthropic({ content, stop_reason, usage, ...message }) {
  const blocks = content.flatMap((block, index) => {
    const [empty, deltas] = {
      text: () => [{ text: '' }, pieces(block.text).map((text) => ({ type: 'text_delta', text }))],
      thinking: () => [{ thinking: '', signature: '' }, [{ type: 'signature_delta', signature: block.signature }]],
      tool_use: () => [
        { input: {} },
        halves(JSON.stringify(block.input)).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      ],
    }[block.type]()
    return [
      { type: 'content_block_start', index, content_block: { ...block, ...empty } },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]
  })
  return [
    { type: 'message_start', message: { ...message, content: [], usage: { ...usage, output_tokens: 1 } } },
    ...blocks,
    { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: usage.output_tokens } },
    { type: 'message_stop' },
  ]
}

function openai({ id, choices: [{ message, finish_reason }], usage }) {
  const calls = message.tool_calls.flatMap(({ function: { name, arguments: input }, ...call }, index) => [
    { index, ...call, function: { name, arguments: '' } },
    ...halves(input).map((half) => ({ index, function: { arguments: half } })),
  ])
  const deltas = [
    { role: 'assistant' },
    ...pieces(message.content ?? '').map((content) => ({ content })),
    ...calls.map((call) => ({ tool_calls: [call] })),
  ]
  return [
    ...deltas.map((delta) => ({ id, choices: [{ index: 0, delta }] })),
    { id, choices: [{ index: 0, delta: {}, finish_reason }] },
    { id, choices: [], usage },
  ]
}

function responses(response) {
  const items = response.output.flatMap((item, output_index) => {
    const place = { item_id: item.id, output_index, content_index: 0 }
    const text = item.content?.[0].text
    const empty = { ...item, ...(item.content && { content: [] }), ...(item.arguments && { arguments: '' }) }
    return [
      { type: 'response.output_item.added', output_index, item: empty },
      ...(item.content
        ? [{ type: 'response.content_part.added', ...place, part: { ...item.content[0], text: '' } }]
        : []),
      ...pieces(text ?? '').map((delta) => ({ type: 'response.output_text.delta', ...place, delta })),
      { type: 'response.output_item.done', output_index, item },
    ]
  })
  return [
    { type: 'response.created', response: { ...response, output: [] } },
    ...items,
    { type: `response.${response.status}`, response },
  ].map((event, sequence_number) => ({ ...event, sequence_number }))
}

/** A whole reply, as the events in which its protocol streams it. */
export const eventsFor = (protocol: string, whole: object): object[] =>
  ({ anthropic, openai, responses })[protocol](whole)

export function writeEvents(response: ServerResponse, events: object[]) {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' })
  for (const event of events)
    response.write(`${'type' in event ? `event: ${event.type as string}\n` : ''}data: ${JSON.stringify(event)}\n\n`)
}
