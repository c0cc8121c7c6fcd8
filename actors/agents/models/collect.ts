import { z } from 'zod'
import { WorkError } from '../../../machines/model/errors.ts'
import { get } from '../classify/clues.ts'
import type { Part, Reply, Streamed } from './sdk.ts'

type Passage = Extract<Reply['content'][number], { type: 'text' | 'reasoning' }>

/** Parts that add nothing to a reply's content. Only version 7 of the SDK has `ping`. */
const TRANSIENT = /^(ping|tool-input-\w+)$/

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

/** Puts a streamed reply together, into what the model would have given all at once. */
export class Collector {
  /** What is known to be spent, also if the stream broke. */
  usage: Reply['usage'] | undefined
  readonly #reply: Pick<Reply, 'content' | 'warnings' | 'response'> = { content: [], warnings: [] }
  readonly #passages = new Map<string, Passage>()
  #finish: Extract<Part, { type: 'finish' }> | undefined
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
        return
      case 'error':
        this.#failure ??= part
        return
      case 'finish':
        this.#finish = part
        if (part.usage.inputTokens.total !== undefined) this.usage = part.usage
        return
      default:
        if (!TRANSIENT.test(part.type)) this.#reply.content.push(part as Reply['content'][number])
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
