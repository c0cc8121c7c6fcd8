/** The first letter of every key says what it holds. Changing any of this needs a new format version. */
export const SPACE = {
  /** Plan id → the plan's record. */
  plan: 'p',
  /** Plan id, sequence → the event. */
  event: 'e',
  /** Plan id, revision → the parts that came with it. */
  parts: 'o',
  /** Term, plan id. */
  term: 't',
  /** A plan's key → its id. */
  key: 'k',
  /** Plan id backwards. It also proves that a missing record should be there. */
  planSuffix: 's',
  /** Part id, plan id. */
  partPrefix: 'a',
  /** Part id backwards, plan id. */
  partSuffix: 'z',
  /** Collection, key → version and value. */
  document: 'd',
  /** Collection, key → version. It proves that a missing document should be there. */
  version: 'v',
  /** Slot → the number of the last batch that used it. With no slot, of the last batch of all. */
  batch: 'b',
} as const

export type Space = (typeof SPACE)[keyof typeof SPACE]

export interface Range {
  gte: string
  lt: string
}

/**
 * Any text becomes printable ASCII without spaces, keeping its order and its prefixes.
 * ASCII matters: `getSync` can cut a long key short in the middle of a wider character.
 */
function escape(text: string): string {
  if (!/[^"-}]/.test(text)) return text
  return text.replace(/[^"-}]/g, (unit) => (unit < '"' ? '!' : '~') + unit.charCodeAt(0).toString(16).padStart(4, '0'))
}

function unescape(text: string): string {
  return text.replace(/[!~]([0-9a-f]{4})/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)))
}

export function keyOf(space: Space, ...fields: string[]): string {
  let key: string = space
  for (const field of fields) key += ` ${escape(field)}`
  return key
}

export function fieldsOf(key: string): string[] {
  return key.split(' ').slice(1).map(unescape)
}

/** The keys with these fields, of which the last is only a beginning. */
export function startingWith(space: Space, ...fields: string[]): Range {
  const gte = keyOf(space, ...fields)
  return { gte, lt: `${gte}\x7f` }
}

/** A count as a field that sorts as the number does. */
export function ordinal(count: number): string {
  return String(count).padStart(10, '0')
}

export function eventKey(planId: string, sequence: number): string {
  return keyOf(SPACE.event, planId, ordinal(sequence))
}

export function backwards(text: string): string {
  return text.split('').reverse().join('')
}

export function partKeys(planId: string, part: string): string[] {
  return [keyOf(SPACE.partPrefix, part, planId), keyOf(SPACE.partSuffix, backwards(part), planId)]
}
