/** What ai-sdk-agent.ts has in place of a provider: a model that plays a script, failures included. */

import { APICallError } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'

function refusal(statusCode: number, message: string): Error {
  return new APICallError({ statusCode, message, url: '', requestBodyValues: {} })
}

const script = [
  { name: 'notes.md', text: '# 1.2.0\nSearch is faster.' },
  refusal(529, 'Overloaded'),
  'I wrote the notes.',
  { name: 'announcement.md', text: '1.2.0 is out!' },
  refusal(401, 'The key has been revoked'),
  'I wrote the announcement.',
]

let answers = 0

export function answerCount(): number {
  return answers
}

export const scriptedModel = new MockLanguageModelV3({
  async doGenerate() {
    const turn = script.shift()
    if (turn instanceof Error) throw turn
    answers++
    const isText = typeof turn === 'string'
    const call = {
      type: 'tool-call',
      toolCallId: `call-${answers}`,
      toolName: 'save',
      input: JSON.stringify(turn),
    } as const
    return {
      content: [isText ? { type: 'text', text: turn } : call],
      finishReason: { unified: isText ? 'stop' : 'tool-calls', raw: undefined },
      usage: {
        inputTokens: { total: 100, noCache: 100, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 20, text: 20, reasoning: 0 },
      },
      warnings: [],
    }
  },
})
