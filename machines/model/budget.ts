export interface Budget {
  maxSteps?: number
  maxTokens?: number
  maxCost?: number
  /** Only time in `processing` counts. */
  maxDurationMs?: number
}

/** What has been spent. A rollback gives none of it back. */
export interface Usage {
  inputTokens: number
  outputTokens: number
  tokens: number
  /** Null until some actor has reported one. */
  cost: number | null
  durationMs: number
}

/** A budget, and what the plan that has it and all of its descendants have drawn on it. */
export interface Pool {
  planId: string
  budget: Budget
  usage: Usage
  steps: number
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, tokens: 0, cost: null, durationMs: 0 }

export function addUsage(usage: Usage, more: Partial<Usage>): Usage {
  const { inputTokens = 0, outputTokens = 0, tokens = 0, cost = null, durationMs = 0 } = more
  return {
    inputTokens: usage.inputTokens + inputTokens,
    outputTokens: usage.outputTokens + outputTokens,
    tokens: usage.tokens + tokens,
    // Rounded, or ten calls at 0.1 would fall just short of a limit of 1.
    cost: cost === null ? usage.cost : Number(((usage.cost ?? 0) + cost).toFixed(10)),
    durationMs: usage.durationMs + durationMs,
  }
}

/** Names the first limit that leaves no room for more work, if there is one. */
export function exhaustion(pools: Pool[], planId: string): string | undefined {
  for (const { planId: holder, budget, usage, steps } of pools) {
    const limits = [
      ['max_steps', budget.maxSteps, steps, ''],
      ['max_tokens', budget.maxTokens, usage.tokens, ''],
      ['max_cost', budget.maxCost, usage.cost ?? 0, ''],
      ['max_duration', budget.maxDurationMs, usage.durationMs, ' ms'],
    ] as const
    const whose = holder === planId ? 'The budget' : `The budget of plan ${holder}`
    for (const [key, limit, used, unit] of limits) {
      if (limit === undefined || used < limit) continue
      return `${whose} is spent: ${key} is ${limit}${unit}, and the plan has used ${used}${unit}.`
    }
  }
  return undefined
}
