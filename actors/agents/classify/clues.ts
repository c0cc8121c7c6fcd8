/** What a thrown value, and everything that it wraps, says about itself. */
export interface Clues {
  /** Class names, `name`s, `code`s and `type`s, since every library picks another of them. */
  tags: string[]
  /** The outermost HTTP error status. */
  status: number | undefined
  exitCodes: unknown[]
  messages: string
  stacks: string
  header: (name: string) => string | undefined
  has: (key: string) => boolean
}

/** Where libraries keep the error, or the response, behind their own. None of these leads to a request. */
const WRAPPED = ['lastError', 'cause', 'error', 'data', 'response']
const MAX_LAYERS = 16
const MAX_MESSAGE_LENGTH = 2000
const MAX_BODY_LENGTH = 64 * 1024

export function cluesOf(thrown: unknown): Clues {
  const layers = layersOf(thrown)
  const all = (...keys: string[]): unknown[] => layers.flatMap((layer) => keys.map((key) => get(layer, key)))
  const messages = all('message').filter(isText)
  return {
    tags: [...all('name', 'code', 'type'), ...layers.map(classOf)].filter(isText),
    status: all('status', 'statusCode').find(isErrorStatus),
    exitCodes: all('exitCode', 'status', 'code'),
    messages: messages.map((message) => message.slice(0, MAX_MESSAGE_LENGTH)).join('\n'),
    stacks: all('stack').filter(isText).join('\n'),
    header: (name) =>
      all('responseHeaders', 'headers')
        .map((headers) => headerOf(headers, name))
        .find(isText),
    has: (key) => layers.some((layer) => attempt(() => Object.hasOwn(layer, key))),
  }
}

/** Anything can be thrown, also a revoked proxy or an object whose getters throw. */
export function attempt<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch {
    return undefined
  }
}

export function get(value: unknown, key: string | number): unknown {
  return attempt(() => (value as Record<string, unknown> | undefined)?.[key])
}

export function classOf(value: unknown): unknown {
  return get(get(value, 'constructor'), 'name')
}

export function isText(value: unknown): value is string {
  return typeof value === 'string' && value.trim() !== ''
}

export function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null
}

function layersOf(thrown: unknown): object[] {
  const layers = new Set([thrown].filter(isObject))
  for (const layer of layers) {
    // The list of a retry error holds the earlier tries too, and only the last one counts.
    const listed = get(layer, 'lastError') ?? get(get(layer, 'errors'), 0)
    const inner = [...WRAPPED.map((key) => get(layer, key)), listed, parseBody(get(layer, 'responseBody'))]
    for (const value of inner) if (isObject(value) && layers.size < MAX_LAYERS) layers.add(value)
  }
  return [...layers]
}

function parseBody(body: unknown): unknown {
  return isText(body) && body.length <= MAX_BODY_LENGTH ? attempt((): unknown => JSON.parse(body)) : undefined
}

function isErrorStatus(value: unknown): value is number {
  return typeof value === 'number' && value >= 400 && value <= 599
}

/** Headers come as a `Headers`, or as a plain object in any letter case. */
function headerOf(headers: unknown, name: string): string | undefined {
  if (!isObject(headers)) return undefined
  return attempt(() => {
    const entries = Symbol.iterator in headers ? [...(headers as Iterable<[string, unknown]>)] : Object.entries(headers)
    const found = entries.find(([key]) => key.toLowerCase() === name)
    return found && String(found[1])
  })
}
