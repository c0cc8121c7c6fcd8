import { once } from 'node:events'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { type ErrorCode, PlanchartError } from '../../../index.ts'
import type { Refusal } from '../protocol.ts'

const MAX_BODY_BYTES = 64 * 1024

const STATUSES: Partial<Record<ErrorCode, number>> = {
  INVALID_INPUT: 400,
  NOT_FOUND: 404,
  ALREADY_EXISTS: 409,
  ILLEGAL_STATE: 409,
  PLAN_OWNED: 409,
  LIMIT_EXCEEDED: 413,
  STORE_BUSY: 503,
  CLOSED: 503,
}

/** A request that is refused before the runtime hears of it. */
export class HttpError extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

export function sendJson(response: ServerResponse, value: unknown, status = 200): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value))
}

export function sendError(response: ServerResponse, error: unknown): void {
  if (response.headersSent) return void response.destroy()
  const known = error instanceof PlanchartError ? STATUSES[error.code] : undefined
  const refusal: Refusal = { message: error instanceof Error ? error.message : String(error) }
  // The rest of a refused body is never read, so the connection cannot be used again.
  response.setHeader('connection', 'close')
  sendJson(response, refusal, error instanceof HttpError ? error.status : (known ?? 500))
}

/** One JSON value a line, for as long as there are any and someone listens. A slow reader slows the source. */
export async function sendLines(
  response: ServerResponse,
  source: (signal: AbortSignal) => AsyncIterable<unknown>,
): Promise<void> {
  const gone = new AbortController()
  response.once('close', () => gone.abort())
  response.setHeader('content-type', 'application/x-ndjson')
  for await (const value of source(gone.signal)) {
    if (!response.write(`${JSON.stringify(value)}\n`)) await once(response, 'drain', { signal: gone.signal })
  }
  response.end()
}

async function readText(request: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = []
  let bytes = 0
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    bytes += chunk.length
    if (bytes > MAX_BODY_BYTES) throw new HttpError(413, `The body is over the limit of ${MAX_BODY_BYTES / 1024} KiB.`)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks).toString()
}

export async function readObject(request: IncomingMessage & { body?: unknown }): Promise<Record<string, unknown>> {
  if (request.headers['content-type']?.split(';')[0] !== 'application/json') {
    throw new HttpError(415, 'The body must be sent as application/json.')
  }
  // A host's body parser, such as `express.json()`, may have read it already.
  const body = request.readableEnded ? request.body : parse(await readText(request))
  if (typeof body === 'object' && body !== null && !Array.isArray(body)) return body as Record<string, unknown>
  throw new HttpError(400, 'The body must be a JSON object.')
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}
