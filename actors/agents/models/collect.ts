import { z } from 'zod'
import { WorkError } from '../../../machines/model/errors.ts'
import { clip } from '../briefing.ts'
import { get } from '../classify/clues.ts'
import type { Part, Reply, Streamed } from './sdk.ts'

type Passage = Extract<Reply['content'][number], { type: 'text' | 'reasoning' }>

/** Parts that add nothing to a reply's content. Only version 7 of the SDK has `ping`. */
const NO_CONTENT = /^(ping|tool-input-\w+)$/

const MAX_QUOTED_LENGTH = 1000
const STOP = { unified: 'stop', raw: undefined } as const

const tokens = z
  .number()
  .nullish()
  .transform((count) => count ?? 0)

/** Anthropic tells of the prompt's tokens as it starts, and the SDK passes them on only if the reply ends. */
const openingSchema = z.object({
  usage: z.object({ input_tokens: tokens, cache_read_input_tokens: tokens, cache_creation_input_tokens: tokens }),
})

function usageIn(event: unknown): Reply['usage'] | undefined {
  if (get(event, 'type') !== 'message_start') return undefined
  const usage = openingSchema.safeParse(get(event, 'message')).data?.usage
  if (!usage) return undefined
  const { input_tokens: noCache, cache_read_input_tokens: cacheRead, cache_creation_input_tokens: cacheWrite } = usage
  return {
    inputTokens: { total: noCache + cacheRead + cacheWrite, noCache, cacheRead, cacheWrite },
    outputTokens: { total: undefined, text: undefined, reasoning: undefined },
  }
}

/** For an event that fits no schema, the SDK's message lists each way in which it fits none. */
function failureOf(error: unknown): { error: unknown } | undefined {
  if (get(error, 'name') !== 'AI_TypeValidationError') return { error }
  const event = get(error, 'value')
  // It holds nothing of the reply, and servers other than OpenAI's leave fields out of it.
  if (get(event, 'type') === 'response.created') return undefined
  const message = `The model's server sent an event that cannot be read: ${clip(JSON.stringify(event) ?? '', MAX_QUOTED_LENGTH)}`
  return { error: new WorkError('provider', message, { output: '' }) }
}

/** Puts a streamed reply together, into what the model would have given all at once. */
export class Collector {
  /** What is known to be spent, also if the stream broke. */
  usage: Reply['usage'] | undefined
  readonly #reply: Pick<Reply, 'content' | 'warnings' | 'response'> = { content: [], warnings: [] }
  readonly #passages = new Map<string, Passage>()
  #finish: Extract<Part, { type: 'finish' }> | undefined
  #isCompleted = false
  #failure: { error: unknown } | undefined

  async read({ stream }: Streamed, onPart: (part: Part) => void): Promise<Reply> {
    // It reads on past an error, since the usage may follow.
    for await (const part of stream) {
      onPart(part)
      this.#take(part)
    }
    const failure = this.#failure
    // That is how some providers report a stream that just stops.
    if (failure && get(failure.error, 'name') !== 'AI_InvalidResponseDataError') throw failure.error
    const { finishReason, usage, providerMetadata } = this.#finish ?? {}
    const hasEnded = finishReason?.raw !== undefined || !['other', 'error'].includes(finishReason?.unified ?? '')
    if (!finishReason || !usage || !hasEnded) throw new WorkError('transient', "The model's stream broke off")
    if (failure) throw failure.error
    return { ...this.#reply, finishReason, usage, providerMetadata }
  }

  #take(part: Part): void {
    switch (part.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        return this.#extend(part)
      case 'stream-start':
        this.#reply.warnings = part.warnings
        return
      case 'response-metadata':
        this.#reply.response = { id: part.id, modelId: part.modelId, timestamp: part.timestamp }
        return
      case 'raw':
        this.usage ??= usageIn(part.rawValue)
        this.#isCompleted ||= get(part.rawValue, 'type') === 'response.completed'
        return
      case 'error':
        this.#failure ??= failureOf(part.error)
        return
      case 'finish':
        // The SDK holds even an unreadable `response.created` against the reply.
        this.#finish =
          this.#isCompleted && part.finishReason.unified === 'error' ? { ...part, finishReason: STOP } : part
        if (part.usage.inputTokens.total !== undefined) this.usage = part.usage
        return
      default:
        if (!NO_CONTENT.test(part.type)) this.#reply.content.push(part as Reply['content'][number])
    }
  }

  #extend(part: Extract<Part, { type: `${Passage['type']}-${string}` }>): void {
    const type = part.type.startsWith('text') ? 'text' : 'reasoning'
    const key = `${type} ${part.id}`
    const passage = this.#passages.get(key) ?? ({ type, text: '' } as Passage)
    if (!this.#passages.has(key)) {
      this.#passages.set(key, passage)
      this.#reply.content.push(passage)
    }
    if ('delta' in part) passage.text += part.delta
    // It holds the signature, or the encrypted reasoning, that the next request has to bring back.
    if (part.providerMetadata) passage.providerMetadata = part.providerMetadata
    if (part.type.endsWith('-end')) this.#passages.delete(key)
  }
}
