import { once } from 'node:events'
import { type OutgoingHttpHeaders, request } from 'node:http'
import { createInterface } from 'node:readline'
import { Readable } from 'node:stream'
import { onTestFinished } from 'vitest'
import type { RuntimeOptions } from '../../index.ts'
import { serveVisualizer } from '../../scripts/visualizer/index.ts'
import { World } from '../support/world.ts'

/** A server on a world of its own, with a client. */
export async function served({ git = false, ...options }: RuntimeOptions & { git?: boolean } = {}) {
  const world = new World({ git })
  const runtime = world.open(options)
  const visualizer = await serveVisualizer(runtime)
  onTestFinished(() => visualizer.close())
  return { world, runtime, visualizer, ...clientOf(visualizer.url) }
}

/** The page's ways of talking to a server. */
export function clientOf(address: string) {
  const url = new URL(address)
  const own = { authorization: `Bearer ${url.searchParams.get('token')}`, 'content-type': 'application/json' }

  /** `fetch` will not send a Host of the caller's choosing. */
  async function send(path: string, headers: OutgoingHttpHeaders, body?: string) {
    const method = body === undefined ? 'GET' : 'POST'
    const [response] = await once(request(new URL(path, url), { method, headers }).end(body), 'response')
    return { status: response.statusCode, headers: response.headers, text: (await response.toArray()).join('') }
  }

  async function api(path: string, body?: object) {
    const { status, text } = await send(`/api/${path}`, own, body && JSON.stringify(body))
    return { status, ...JSON.parse(text) }
  }

  /** Gives a function that reads the next value, or undefined at the end. */
  async function follow(path: string) {
    const { body } = await fetch(new URL(`/api/${path}`, url), { headers: own })
    const lines = createInterface({ input: Readable.fromWeb(body) }).on('error', () => {})
    const iterator = lines[Symbol.asyncIterator]()
    return () => iterator.next().then(({ value }) => value && JSON.parse(value))
  }

  return { url, own, send, api, follow }
}
