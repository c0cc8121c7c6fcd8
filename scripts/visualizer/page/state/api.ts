import type { Refusal } from '../../protocol.ts'

export const token = new URLSearchParams(location.search).get('token')
/** On a host's server there is no token, and the browser sends the host's own login. */
const login: Record<string, string> = token === null ? {} : { authorization: `Bearer ${token}` }

export class Refused extends Error {
  readonly status: number

  constructor(status: number, { message }: Refusal) {
    super(message)
    this.status = status
  }
}

async function request(path: string, init: RequestInit): Promise<Response> {
  const response = await fetch(`api/${path}`, {
    ...init,
    headers: { ...login, 'content-type': 'application/json' },
  })
  if (response.ok) return response
  // A host's proxy or login answers in its own way.
  const refusal: Partial<Refusal> | null = await response.json().catch(() => null)
  throw new Refused(response.status, { message: refusal?.message ?? `The server answered with ${response.status}.` })
}

export async function get<Value>(path: string, signal?: AbortSignal): Promise<Value> {
  return (await request(path, { signal })).json()
}

export async function post<Value>(path: string, body: object): Promise<Value> {
  return (await request(path, { method: 'POST', body: JSON.stringify(body) })).json()
}

/** Gives a stream's values as they arrive, those that arrive together at once. */
export async function stream<Value>(path: string, signal: AbortSignal, take: (values: Value[]) => void): Promise<void> {
  const reader = (await request(path, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader()
  let unfinished = ''
  for (let piece = await reader?.read(); piece?.value; piece = await reader?.read()) {
    const lines = (unfinished + piece.value).split('\n')
    unfinished = lines.pop() ?? ''
    if (lines.length > 0) take(lines.map((line) => JSON.parse(line)))
  }
}

/** A refusal of the page's own, as of something that was typed. */
export class Mistake extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Refused || error instanceof Mistake
    ? error.message
    : 'The server does not answer. Is it still running?'
}
