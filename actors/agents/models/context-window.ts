import type { LanguageModelMiddleware } from 'ai'
import { WorkError } from '../../../machines/model/errors.ts'
import type { ModelSettings } from '../../../store/catalog/actor-types.ts'
import type { Context } from '../actor.ts'
import { isOverflow } from '../classify/category.ts'
import { cluesOf } from '../classify/clues.ts'
import { messageOf } from '../classify/describe.ts'
import type { Prompt } from './sdk.ts'
import { lengthOf, Trimmer } from './trimmer.ts'

/** Shares of the room. Each trim forfeits the cache, so it frees enough for many turns. */
const TRIM_AT = 0.8
const TRIM_TO = 0.5

/** Until the provider has counted some. A server that truncates in silence counts too few, hence the floor. */
const FIRST_TOKENS_PER_CHARACTER = 1 / 3
const MIN_TOKENS_PER_CHARACTER = 1 / 5

/** A provider ties reasoning to the key or to the conversation before it, which a trim or a replay changes. */
const STALE_REASONING =
  /bound to a different conversation|invalid .?signature.? in .?thinking|encrypted content .*could not be verified/i

/** Keeps a conversation within the model's window: ahead of time if its size is known, and else when it is refused. */
export function fitting(
  ctx: Context,
  { contextWindow = Infinity, maxOutputTokens = 0 }: ModelSettings,
): LanguageModelMiddleware {
  const trimmer = new Trimmer()
  const roomTokens = contextWindow - maxOutputTokens
  let tokensPerCharacter = FIRST_TOKENS_PER_CHARACTER

  function trim(prompt: Prompt, maxLength: number): boolean {
    const hasTrimmed = trimmer.trim(prompt, maxLength)
    if (hasTrimmed) ctx.log('Old tool results were trimmed, to fit the context window.')
    return hasTrimmed
  }

  /** Throws unless the request is worth making again. */
  function recover(prompt: Prompt, error: unknown): void {
    const clues = cluesOf(error)
    if (STALE_REASONING.test(clues.messages) && trimmer.dropReasoning(prompt)) return
    if (!isOverflow(clues)) throw error
    if (trim(prompt, lengthOf(trimmer.view(prompt)) * TRIM_TO) || trimmer.dropReasoning(prompt)) return
    throw new WorkError(
      'provider',
      `The conversation does not fit, even without its tool results: ${messageOf(error)}`,
      {
        hint: 'Lower max_output_tokens, name a model with a larger window, or split the step. Then retry.',
      },
    )
  }

  return {
    specificationVersion: 'v3',
    async wrapGenerate({ model, params }) {
      const { prompt, tools = [] } = params
      const room = roomTokens / tokensPerCharacter - lengthOf(tools)
      if (lengthOf(trimmer.view(prompt)) > room * TRIM_AT) trim(prompt, room * TRIM_TO)
      for (;;) {
        const sent = trimmer.view(prompt)
        try {
          const reply = await model.doGenerate({ ...params, prompt: sent })
          if (reply.finishReason.raw === 'model_context_window_exceeded') {
            throw new Error('The reply reached the maximum context length')
          }
          const { total } = reply.usage.inputTokens
          if (total) tokensPerCharacter = Math.max(total / lengthOf([sent, tools]), MIN_TOKENS_PER_CHARACTER)
          return reply
        } catch (error) {
          recover(prompt, error)
        }
      }
    },
  }
}
