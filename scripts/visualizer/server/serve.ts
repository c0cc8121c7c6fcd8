import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { PlanchartError, type Runtime } from '../../../index.ts'
import { readBuilt } from '../built.ts'
import { checkSource, checkToken, HEADERS } from './access.ts'
import { HttpError, readObject, sendError, sendJson, sendLines } from './http.ts'
import { move } from './moves.ts'
import { changes, detail, logs, rows } from './reads.ts'

export interface VisualizerOptions {
  /** Default: any that is free. */
  port?: number
}

export interface Visualizer {
  /** The page's address. It holds the token, so whoever has it can read and move every plan. */
  readonly url: string
  /** Stops serving. The runtime stays open, and plans that the page started go on. */
  close(): Promise<void>
}

/** The same for everyone, and free of plan data, so they need no token. */
const FILES = new Map([
  ['/', { name: 'index.html', type: 'text/html; charset=utf-8' }],
  ['/page.js', { name: 'page.js', type: 'text/javascript; charset=utf-8' }],
  ['/page.css', { name: 'page.css', type: 'text/css; charset=utf-8' }],
  ['/page.svg', { name: 'page.svg', type: 'image/svg+xml' }],
])

async function answer(
  runtime: Runtime,
  token: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  response.setHeaders(HEADERS)
  checkSource(request)
  const { pathname, searchParams } = new URL(`http://localhost${request.url}`)
  const isRead = request.method === 'GET'
  const file = isRead && FILES.get(pathname)
  if (file) return void response.setHeader('content-type', file.type).end(await readBuilt(file.name))

  checkToken(request, token)
  if (isRead && pathname === '/api/plans') return sendLines(response, (signal) => rows(runtime, signal))
  if (isRead && pathname === '/api/start') return sendJson(response, runtime.commandLine('run', 'hello.yaml'))
  const [, id, part] = /^\/api\/plans\/(\w+)(?:\/(\w+))?$/.exec(pathname) ?? []
  if (id) {
    const plan = await runtime.plans.get(id)
    if (isRead && !part) return sendJson(response, await detail(plan, Number(searchParams.get('after'))))
    if (isRead && part === 'diff') return sendJson(response, await changes(plan, searchParams))
    if (isRead && part === 'logs') return sendLines(response, (signal) => logs(plan, signal))
    if (request.method === 'POST' && part) return sendJson(response, await move(plan, part, await readObject(request)))
  }
  throw new HttpError(404, `There is nothing to ${request.method} at ${pathname}.`)
}

/**
 * Serves the page for a runtime, on the loopback address only. Plans that the page starts run in this process,
 * with this runtime's actors.
 *
 * @example console.log((await serveVisualizer(runtime)).url)
 */
export async function serveVisualizer(runtime: Runtime, { port = 0 }: VisualizerOptions = {}): Promise<Visualizer> {
  if (!Number.isInteger(port) || port < 0 || port > 65_535) {
    throw new PlanchartError('INVALID_INPUT', 'options.port must be a whole number from 0 to 65535')
  }
  const token = randomBytes(24).toString('base64url')
  const server = createServer((request, response) => {
    answer(runtime, token, request, response).catch((error) => sendError(response, error))
  })
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === 'EADDRINUSE' ? 'another program has it' : cause.message
    throw new PlanchartError('IO_ERROR', `Port ${port} cannot be used: ${why}. Choose another, or none.`, { cause })
  })
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  }
}
