import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { PlanchartError, type Runtime } from '../../../index.ts'
import { checkSource, checkToken, HEADERS } from './access.ts'
import { sendError } from './http.ts'
import { sendApi, sendFile } from './routes.ts'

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

async function answer(
  runtime: Runtime,
  token: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  response.setHeaders(HEADERS)
  checkSource(request)
  const exchange = { request, response, url: new URL(`http://localhost${request.url}`) }
  if (await sendFile(exchange)) return
  checkToken(request, token)
  await sendApi(runtime, exchange)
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
    close: () =>
      new Promise((resolve) => {
        // Under Bun, `close` does not return the server, and no connection can be closed after it.
        server.closeAllConnections()
        server.close(() => resolve())
      }),
  }
}
