import type { LanguageModelMiddleware } from 'ai'
import type { Prompt } from './sdk.ts'

/**
 * The system prompt, which every step shares; the end of the last request, which is read; and the end of this one,
 * which is written. Anthropic looks only 20 blocks back from a mark, and one reply can have more tool calls than that.
 */
function breakpointsOf(prompt: Prompt): number[] {
  const lastReply = prompt.findLastIndex(({ role }) => role === 'assistant')
  return [0, lastReply - 1, prompt.length - 1]
}

/** Anthropic caches only what is marked. Other providers cache by themselves, and pass over its options. */
export const caching: LanguageModelMiddleware = {
  specificationVersion: 'v3',
  async transformParams({ params }) {
    // A longer lifetime may not follow a shorter one, so the marks take the one that the user has set.
    const cacheControl = params.providerOptions?.anthropic?.cacheControl ?? { type: 'ephemeral' }
    const marked = breakpointsOf(params.prompt)
    const prompt = params.prompt.map((message, index) =>
      marked.includes(index)
        ? { ...message, providerOptions: { ...message.providerOptions, anthropic: { cacheControl } } }
        : message,
    )
    return { ...params, prompt }
  },
}
