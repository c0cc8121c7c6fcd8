import type { VNode } from 'preact'
import type { Json } from '../../../../index.ts'

/** JSON for a person to read, with nothing left out: text keeps its lines, and each key has a row. */
export function Value({ value }: { value: Json }): VNode {
  const entries = typeof value === 'object' && value !== null ? Object.entries(value) : []
  if (entries.length === 0) return <pre>{typeof value === 'string' && value ? value : JSON.stringify(value)}</pre>
  return (
    <dl class="value">
      {entries.map(([key, inner]) => (
        <div key={key}>
          <dt>{Array.isArray(value) ? Number(key) + 1 : key}</dt>
          <dd>
            <Value value={inner as Json} />
          </dd>
        </div>
      ))}
    </dl>
  )
}
