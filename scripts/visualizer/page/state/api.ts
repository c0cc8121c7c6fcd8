import type { Refusal } from '../../protocol.ts'

const token = new URLSearchParams(location.search).get('token')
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
  if (!response.ok) throw new Refused(response.status, await response.json())
  return response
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

export function messageOf(error: unknown): string {
  return error instanceof Refused ? error.message : 'The server does not answer. Is it still running?'
}
