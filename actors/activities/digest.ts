import { hash } from 'node:crypto'

function sorted(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
}

/** Equal for equal JSON, whatever the order of its keys. */
export function digestOf(...values: unknown[]): string {
  return hash('sha256', JSON.stringify(values, sorted)).slice(0, 32)
}
