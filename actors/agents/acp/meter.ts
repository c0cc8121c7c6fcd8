import type { PromptResponse, UsageUpdate } from '@agentclientprotocol/sdk/unstable'
import type { Prices } from '../../../store/catalog/actor-types.ts'
import type { Context } from '../actor.ts'
import { at, listAt, sum } from '../dialects/dialect.ts'
import { priced } from '../prices.ts'

/** Claude's adapter leaves its subagents out of `usage`, and has them in its counts by model. */
function countsOf(response: unknown): Record<'totalTokens' | 'outputTokens' | 'cacheRead' | 'cacheWrite', number> {
  const own = [at(response, 'usage')]
  const byModel = listAt(response, '_meta.quota.model_usage').map((model) => at(model, 'token_count'))
  const counts = sum(byModel, 'totalTokens') > sum(own, 'totalTokens') ? byModel : own
  return {
    totalTokens: sum(counts, 'totalTokens'),
    outputTokens: sum(counts, 'outputTokens'),
    cacheRead: sum(counts, 'cachedReadTokens', 'cachedInputTokens'),
    cacheWrite: sum(counts, 'cachedWriteTokens'),
  }
}

/**
 * Counts what a session spends. An agent gives its tokens only when a turn ends well, so until then each model call is
 * taken to have used the context's size.
 */
export class Meter {
  readonly #ctx: Context
  readonly #prices: Prices | undefined
  /** The session's total, over all of its processes. */
  #cost = 0
  #hasCost = false
  /** The context's size, if a model call has been made since the last estimate. */
  #contextTokens = 0
  #estimatedTokens = 0

  constructor(ctx: Context, prices: Prices | undefined) {
    this.#ctx = ctx
    this.#prices = prices
  }

  get cost(): number {
    return this.#cost
  }

  /** For a session that is taken up, whose total will include this much that has been counted. */
  startAt(cost: number): void {
    this.#cost = cost
  }

  update({ used, cost }: UsageUpdate): void {
    if (!cost) return void (this.#contextTokens = used)
    // A total that has fallen has been started afresh. Rounding alone can also make it fall a little.
    const more = cost.amount < this.#cost - 1e-6 ? cost.amount : Math.max(0, cost.amount - this.#cost)
    this.#ctx.reportUsage({ cost: more })
    this.#cost = cost.amount
    this.#hasCost = true
  }

  /** Once a tool call has ended, so has the model call that asked for it. */
  estimate(): void {
    if (this.#contextTokens > 0) this.#ctx.reportUsage({ tokens: this.#contextTokens })
    this.#estimatedTokens += this.#contextTokens
    this.#contextTokens = 0
  }

  endTurn(response: PromptResponse | undefined): void {
    const { totalTokens, ...reported } = countsOf(response)
    if (totalTokens === 0) this.estimate()
    const total = totalTokens || this.#estimatedTokens
    // Agents differ in whether their own `inputTokens` includes the cached ones.
    const tokens = { ...reported, inputTokens: Math.max(0, total - reported.outputTokens) }
    const counted = priced(tokens, this.#hasCost ? undefined : this.#prices)
    if (total > 0) this.#ctx.reportUsage({ ...counted, tokens: Math.max(0, total - this.#estimatedTokens) })
    this.#estimatedTokens = 0
    this.#contextTokens = 0
  }
}
