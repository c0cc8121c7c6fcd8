import type { VNode } from 'preact'
import type { Detail } from '../../protocol.ts'
import { duration } from '../words.ts'

const whole = (count: number): string => count.toLocaleString('en')
const money = (cost: number): string =>
  cost.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 4 })

export function UsagePanel({ detail: { view } }: { detail: Detail }): VNode {
  const { usage, budget, stepUsage } = view
  const figures = [
    ['Steps', view.lastCompletedStep + 1, budget.maxSteps, whole],
    ['Time at work', usage.durationMs, budget.maxDurationMs, duration],
    ['Tokens', usage.tokens, budget.maxTokens, whole],
    ['Cost', usage.cost, budget.maxCost, money],
  ] as const
  return (
    <>
      <dl class="figures">
        {figures.map(([name, used, limit, write]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <strong>{used === null ? '–' : write(used)}</strong>{' '}
              {limit !== undefined && <span class="muted">of {write(limit)}</span>}
              {limit !== undefined && <progress aria-label={`${name} used`} value={used ?? 0} max={limit} />}
            </dd>
          </div>
        ))}
      </dl>
      {stepUsage.length > 0 && (
        <table>
          <thead>
            <tr>
              {['Step', 'Time', 'Tokens in', 'Tokens out', 'Cost'].map((heading) => (
                <th key={heading}>{heading}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {stepUsage.map(({ index, name, durationMs, inputTokens, outputTokens, cost }) => (
              <tr key={index}>
                <td>{name}</td>
                <td>{duration(durationMs)}</td>
                <td>{inputTokens ? whole(inputTokens) : '–'}</td>
                <td>{outputTokens ? whole(outputTokens) : '–'}</td>
                <td>{cost === null ? '–' : money(cost)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </>
  )
}
