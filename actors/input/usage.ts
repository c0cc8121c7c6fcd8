import { z } from 'zod'

/** Our name first, then those in the usage of Anthropic's and OpenAI's own clients. */
const NAMES = {
  input: ['inputTokens', 'input_tokens', 'prompt_tokens'],
  output: ['outputTokens', 'output_tokens', 'completion_tokens'],
  total: ['tokens', 'totalTokens', 'total_tokens'],
  cost: ['cost'],
}
/** Anthropic counts these apart from `input_tokens`. */
const CACHED = ['cache_creation_input_tokens', 'cache_read_input_tokens']
const KEYS = Object.values(NAMES).flat()

const amounts = Object.fromEntries([...KEYS, ...CACHED].map((key) => [key, z.number().min(0).nullish()]))

/** Other keys are let through, so that an SDK's own usage object can be passed as it is. */
export const usageSchema = z
  .looseObject(amounts)
  .superRefine((usage, context) => {
    // A cost that went uncounted would leave `maxCost` with nothing to hold.
    const stray = Object.keys(usage).find((key) => /cost|usd/i.test(key) && typeof usage[key] === 'number')
    if (stray && !('cost' in usage))
      context.addIssue({ code: 'custom', path: [stray], message: 'would not be counted. Call it cost' })
    else if (!KEYS.some((key) => key in usage)) context.addIssue('needs inputTokens, outputTokens, tokens or cost')
  })
  .transform((usage) => {
    const first = (names: string[]): number | null =>
      names.map((key) => usage[key]).find((value) => typeof value === 'number') ?? null
    const inputTokens = CACHED.reduce((sum, key) => sum + (usage[key] ?? 0), first(NAMES.input) ?? 0)
    const outputTokens = first(NAMES.output) ?? 0
    return {
      inputTokens,
      outputTokens,
      tokens: first(NAMES.total) ?? inputTokens + outputTokens,
      cost: first(NAMES.cost),
    }
  })
