import { attempt, classOf, get, isObject, isText } from './clues.ts'

const MAX_CAUSES = 8
const MAX_FIELDS = 12
/** Fields that may hold a prompt or credentials. */
const PRIVATE_FIELD = /request|body|prompt|input|payload|header|auth|key|token|secret|password/i

/** The vendors' clients leave `name` at "Error", so the class says more. */
export function typeOf(thrown: unknown): string {
  if (!isObject(thrown)) return thrown === null ? 'null' : typeof thrown
  const name = get(thrown, 'name')
  return [name === 'Error' ? undefined : name, classOf(thrown), name].find(isText) ?? 'Object'
}

/** With what its causes add, since "fetch failed" alone helps nobody. */
export function messageOf(thrown: unknown): string {
  let message = ownMessageOf(thrown) ?? `${describeValue(thrown)} was thrown, with no message`
  for (const cause of causesOf(thrown)) {
    const more = ownMessageOf(cause)
    if (more !== undefined && !message.includes(more)) message = `${message.replace(/[.:]\s*$/, '')}: ${more}`
  }
  return message
}

/** Empty if nothing has a stack. */
export function stackOf(thrown: unknown): string {
  const stacks = [thrown, ...causesOf(thrown)].map((error) => get(error, 'stack'))
  return stacks.filter(isText).join('\nCaused by: ')
}

function ownMessageOf(value: unknown): string | undefined {
  return [value, get(value, 'message'), get(get(value, 'error'), 'message')].find(isText)
}

function causesOf(thrown: unknown): unknown[] {
  const chain = new Set([thrown])
  for (const error of chain) {
    // The cause of this one quotes the whole prompt.
    if (chain.size > MAX_CAUSES || get(error, 'name') === 'AI_InvalidPromptError') break
    chain.add(get(error, 'lastError') ?? get(error, 'cause') ?? get(get(error, 'errors'), 0) ?? error)
  }
  return [...chain].slice(1)
}

/** Shows only an object's own plain fields: what lies deeper may be a whole request. */
function describeValue(value: unknown): string {
  if (typeof value === 'function') return 'A function'
  if (typeof value === 'string') return 'An empty string'
  if (!isObject(value)) return `The value ${String(value)}`
  const keys = (attempt(() => Object.keys(value)) ?? []).filter((key) => !PRIVATE_FIELD.test(key))
  const fields = keys.slice(0, MAX_FIELDS).map((key) => {
    const field = get(value, key)
    return `${key}: ${isObject(field) || typeof field === 'function' ? '…' : String(field)}`
  })
  return fields.length > 0 ? `${typeOf(value)} { ${fields.join(', ')} }` : typeOf(value)
}
