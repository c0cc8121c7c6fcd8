import type { PlanView, Status, Usage } from '../../../index.ts'
import { table } from './table.ts'
import { dim, type Text } from './text.ts'
import { brief, duration, plural } from './words.ts'

const MAX_STEPS = 20

function tokensOf(count: number): string {
  return count.toLocaleString('en')
}

/** A cost has no currency of its own: it is in whichever the prices were given in. */
function costOf(cost: number): string {
  return cost.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 4 })
}

/** A limit is shown as it could have been written, and never rounded. */
function exactly(ms: number): string {
  const [unit, size] = Object.entries({ h: 3_600_000, m: 60_000, s: 1000 }).find(([, size]) => ms % size === 0) ?? [
    'ms',
    1,
  ]
  return `${ms / size}${unit}`
}

export function used({ tokens, inputTokens, outputTokens, cost, durationMs }: Usage): string {
  const split = inputTokens + outputTokens > 0 ? ` (${tokensOf(inputTokens)} in, ${tokensOf(outputTokens)} out)` : ''
  const parts = [
    durationMs > 0 && duration(durationMs),
    tokens > 0 && `${tokensOf(tokens)} tokens${split}`,
    cost !== null && `cost ${costOf(cost)}`,
  ]
  return parts.filter(Boolean).join(', ')
}

export function allowed({ maxSteps, maxTokens, maxCost, maxDurationMs }: PlanView['budget']): string {
  const parts = [
    maxDurationMs !== undefined && exactly(maxDurationMs),
    maxTokens !== undefined && `${tokensOf(maxTokens)} tokens`,
    maxCost !== undefined && `cost ${costOf(maxCost)}`,
    maxSteps !== undefined && plural(maxSteps, 'step'),
  ]
  return parts.filter(Boolean).join(', ')
}

/** The latest steps. Where nothing was spent but time, that is the only column. */
export function usageTable(steps: Status['stepUsage']): Text[] {
  const shown = steps.slice(-MAX_STEPS)
  if (shown.length === 0) return []
  const isMetered = shown.some(({ tokens, cost }) => tokens > 0 || cost !== null)
  const rows = shown.map(({ index, name, tokens, cost, durationMs }) => [
    [dim(`${index + 1} `), brief(name, 40)],
    duration(durationMs),
    ...(isMetered ? [tokensOf(tokens), cost !== null && costOf(cost)] : []),
  ])
  return [
    ...table(['step', 'time', ...(isMetered ? ['tokens', 'cost'] : [])], rows, ''),
    steps.length > MAX_STEPS && dim('`plan steps --format json` has the earlier ones'),
  ]
}
