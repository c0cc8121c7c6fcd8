import type { Prices, RegisteredAgent, RegisteredModel } from '../../store/catalog/actor-types.ts'
import { builtinActor } from '../../store/catalog/builtin-actors.ts'
import type { UsageInput } from './actor.ts'

const PRICES_LINE =
  'prices: { input: 3, output: 15, cached_input: 0.3, cache_write: 3.75 }   # put in your own, for a million tokens'

/** `inputTokens` includes the two cached counts. */
export interface CachedUsage extends UsageInput {
  cacheRead?: number
  cacheWrite?: number
}

/** A cost that was reported beats one that is worked out. */
export function priced(
  { cacheRead = 0, cacheWrite = 0, ...usage }: CachedUsage,
  prices: Prices | undefined,
): UsageInput {
  if (!prices || usage.cost !== undefined) return usage
  const { inputTokens = 0, outputTokens = 0 } = usage
  const { input, output, cachedInput = input, cacheWrite: writing = input } = prices
  const uncached = Math.max(0, inputTokens - cacheRead - cacheWrite)
  const cost = uncached * input + cacheRead * cachedInput + cacheWrite * writing + outputTokens * output
  return { ...usage, cost: cost / 1_000_000 }
}

/** How to give an actor prices. One that needs no file is given the whole of one. */
export function pricesAdvice(actor: RegisteredModel | RegisteredAgent): string {
  const { name, type } = actor
  const hasFile = JSON.stringify(actor) !== JSON.stringify(builtinActor(name))
  const program = [
    ...(actor.type === 'llm' ? [] : [`argv: ${JSON.stringify(actor.argv)}`]),
    ...(actor.type === 'command'
      ? [`prompt_via: ${actor.promptVia}`, `output: ${actor.output}`, 'idle_timeout: 10m']
      : []),
  ]
  const lines = hasFile ? [PRICES_LINE] : [`name: ${name}`, `type: ${type}`, ...program, PRICES_LINE]
  const what = hasFile ? 'Add this line to its file' : 'Put these lines in a file'
  const then = 'run `planchart actor add --config FILE --update`, and retry'
  return `Actor ${name} has no prices. ${what}, ${then}:\n${lines.map((line) => `  ${line}\n`).join('')}`
}
