import type { VNode } from 'preact'
import type { ErrorReport } from '../../../../index.ts'
import type { Detail } from '../../protocol.ts'
import { Empty } from '../parts/empty.tsx'
import { Icon } from '../parts/icon.tsx'
import { Snippet } from '../parts/snippet.tsx'
import { clock } from '../words.ts'
import { withoutEscapes } from './logs.tsx'

function Failure({ error, isCurrent }: { error: ErrorReport; isCurrent: boolean }): VNode {
  const { message, traceback, errorCategory, errorPhase, attempt, retryCount, maxRetries, at } = error
  return (
    <details class={isCurrent ? 'failure current' : 'failure'} open={isCurrent}>
      <summary>
        <Icon name="errored" />
        <strong>{message}</strong>
        <span class="facts">
          <span>{errorCategory.replace('_', ' ')}</span>
          <span>in {errorPhase}</span>
          <span>attempt {attempt}</span>
          {retryCount > 0 && <span>{`automatic retry ${retryCount} of ${maxRetries}`}</span>}
          <time>{clock(at)}</time>
        </span>
      </summary>
      {traceback !== message && <pre>{withoutEscapes(traceback)}</pre>}
    </details>
  )
}

export function ErrorsPanel({ detail: { view, errors, recoveryHints } }: { detail: Detail }): VNode {
  if (errors.length === 0) return <Empty title="Nothing has gone wrong">Every failed try would be kept here.</Empty>
  const current = view.errorMessage === null ? undefined : errors.at(-1)
  const earlier = errors.filter((error) => error !== current).reverse()
  return (
    <div class="prose">
      {current && <Failure error={current} isCurrent />}
      {recoveryHints.map(({ message, cliCommand }) => (
        <div key={cliCommand} class="hint">
          <p>{message}</p>
          <Snippet text={cliCommand} />
        </div>
      ))}
      {earlier.length > 0 && <h3>Earlier</h3>}
      {earlier.map((error) => (
        <Failure key={error.at} error={error} isCurrent={false} />
      ))}
    </div>
  )
}
