import type { IncomingMessage, ServerResponse } from 'node:http'
import { PlanchartError, type Runtime } from '../../../index.ts'
import { checkMountedSource, HEADERS } from './access.ts'
import { HttpError, sendError } from './http.ts'
import { sendApi, sendFile } from './routes.ts'

/** `true` lets the request in, and so does a user, whom the journal then names for approvals. Nothing else does. */
export type Authorization = boolean | { name: string } | null | undefined

export interface VisualizerHandlerOptions<Request = IncomingMessage, Response = ServerResponse> {
  /** Where the page is, such as `/admin/plans`. Default: the root. */
  basePath?: string
  /** Asked for every request. It may answer one that it refuses itself, as with a redirect to the login. */
  authorize(this: void, request: Request, response: Response): Authorization | Promise<Authorization>
  /** The addresses that people use, such as `https://ops.example.com`, when a proxy stands before the server. */
  origins?: string[]
}

/** A request outside `basePath` goes to `next`, or is answered with 404 if there is none. */
export type VisualizerHandler<Request = IncomingMessage, Response = ServerResponse> = (
  request: Request,
  response: Response,
  next?: () => void,
) => void

function checkOptions({
  basePath = '/',
  authorize,
  origins = [],
}: Partial<VisualizerHandlerOptions<never, never>>): void {
  const refuse = (problem: string): never => {
    throw new PlanchartError('INVALID_INPUT', `options.${problem}`)
  }
  if (typeof authorize !== 'function') refuse('authorize must be a function, because the page can start commands')
  if (typeof basePath !== 'string' || !/^\/(?!\/)[^?#\\]*$/.test(basePath)) {
    refuse('basePath must be a path that starts with one slash, such as /admin/plans')
  }
  if (!Array.isArray(origins) || !origins.every((origin) => URL.canParse(origin) && /^https?:/.test(origin))) {
    refuse('origins must be a list of addresses, such as https://ops.example.com')
  }
}

/** Express takes the path that it mounted a handler at out of `url`, and keeps the whole in `originalUrl`. */
function addressOf(request: IncomingMessage & { originalUrl?: string }): URL | undefined {
  const address = `http://localhost${request.originalUrl ?? request.url}`
  return URL.canParse(address) ? new URL(address) : undefined
}

/**
 * The page, as a request handler for a server of your own and behind its login.
 *
 * @example createServer(visualizerHandler(runtime, { basePath: '/plans', authorize: (request) => userOf(request) }))
 */
export function visualizerHandler<
  Request extends IncomingMessage = IncomingMessage,
  Response extends ServerResponse = ServerResponse,
>(runtime: Runtime, options: VisualizerHandlerOptions<Request, Response>): VisualizerHandler<Request, Response> {
  checkOptions({ ...options })
  const { authorize } = options
  const base = new URL(`http://localhost${options.basePath ?? '/'}`).pathname.replace(/\/+$/, '')
  const origins = (options.origins ?? []).map((origin) => new URL(origin))

  async function answer(request: Request, response: Response, url: URL): Promise<void> {
    checkMountedSource(request, origins)
    const verdict = await Promise.resolve()
      .then(() => authorize(request, response))
      .catch((cause: unknown) => {
        // What the host's login threw is not for someone who has not logged in.
        process.emitWarning(`The visualizer's authorize() threw: ${String(cause)}`)
        throw new HttpError(500, 'The login could not be checked.')
      })
    if (response.headersSent) return
    const by = typeof verdict === 'object' && typeof verdict?.name === 'string' ? verdict.name : undefined
    if (verdict !== true && !by) throw new HttpError(401, 'You are not logged in. Log in, and load this page again.')

    response.setHeaders(HEADERS)
    // The page finds its files and routes by relative addresses.
    if (url.pathname === base) return void response.writeHead(308, { location: `${base}/${url.search}` }).end()
    url.pathname = url.pathname.slice(base.length)
    const exchange = { request, response, url }
    if (!(await sendFile(exchange))) await sendApi(runtime, exchange, by)
  }

  return (request, response, next) => {
    const url = addressOf(request)
    if (url && `${url.pathname}/`.startsWith(`${base}/`)) {
      answer(request, response, url).catch((error) => sendError(response, error))
    } else if (next) next()
    else sendError(response, new HttpError(404, `The page is at ${base}/.`))
  }
}
