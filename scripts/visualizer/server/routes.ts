import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Runtime } from '../../../index.ts'
import { readBuilt } from '../built.ts'
import { detail } from './detail.ts'
import { HttpError, readObject, sendJson, sendLines } from './http.ts'
import { rows, withHeartbeat } from './list.ts'
import { move } from './moves.ts'
import { changes, logs } from './reads.ts'
import { steps } from './steps.ts'

export interface Exchange {
  request: IncomingMessage
  response: ServerResponse
  /** Its path starts at the page, wherever that is mounted. */
  url: URL
}

const FILES = new Map([
  ['/', { name: 'index.html', type: 'text/html; charset=utf-8' }],
  ['/page.js', { name: 'page.js', type: 'text/javascript; charset=utf-8' }],
  ['/page.css', { name: 'page.css', type: 'text/css; charset=utf-8' }],
  ['/page.svg', { name: 'page.svg', type: 'image/svg+xml' }],
])

/** Answers if the request is for one of the page's files, which are the same for everyone and hold no plan data. */
export async function sendFile({ request, response, url }: Exchange): Promise<boolean> {
  const file = request.method === 'GET' && FILES.get(url.pathname)
  if (file) response.setHeader('content-type', file.type).end(await readBuilt(file.name))
  return Boolean(file)
}

/** `by` is whom the journal names for an approval. */
export async function sendApi(
  runtime: Runtime,
  { request, response, url }: Exchange,
  by = 'visualizer',
): Promise<void> {
  const { pathname, searchParams } = url
  const isRead = request.method === 'GET'
  if (isRead && pathname === '/api/plans') {
    const beats = searchParams.has('heartbeat')
    return sendLines(response, (signal) => (beats ? withHeartbeat(rows(runtime, signal)) : rows(runtime, signal)))
  }
  if (isRead && pathname === '/api/start') return sendJson(response, runtime.commandLine('run', 'hello.yaml'))
  const [, id, part] = /^\/api\/plans\/(\w+)(?:\/(\w+))?$/.exec(pathname) ?? []
  if (id) {
    const plan = await runtime.plans.get(id)
    if (isRead && !part) return sendJson(response, await detail(runtime, plan, Number(searchParams.get('after'))))
    if (isRead && part === 'diff') return sendJson(response, await changes(plan, searchParams))
    if (isRead && part === 'review') return sendJson(response, await plan.review())
    if (isRead && part === 'steps') return sendJson(response, await steps(plan))
    if (isRead && part === 'logs') return sendLines(response, (signal) => logs(plan, signal))
    if (request.method === 'POST' && part) {
      return sendJson(response, await move(plan, part, await readObject(request), by))
    }
  }
  throw new HttpError(404, `There is nothing to ${request.method} at ${pathname}.`)
}
