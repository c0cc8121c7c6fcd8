import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import { json } from 'node:stream/consumers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { visualizerHandler, type VisualizerHandlerOptions } from '../../scripts/visualizer/index.ts'
import { World } from '../support/world.ts'
import { clientOf } from './client.ts'

const IN = { cookie: 'session=ops', 'content-type': 'application/json' }
const authorize = async ({ headers }) => (headers.cookie === IN.cookie ? { name: 'ops' } : undefined)

async function listen(listener: (...exchange: Parameters<RequestListener>) => unknown) {
  const server = createServer(listener).listen(0, '127.0.0.1')
  onTestFinished(() => server.close().closeAllConnections())
  await once(server, 'listening')
  return clientOf(`http://127.0.0.1:${server.address().port}`).send
}

async function mounted(options: Partial<VisualizerHandlerOptions> = {}) {
  const world = new World()
  const runtime = world.open({ actors: { bot: { execute: (_step, ctx) => ctx.approval('go') } } })
  const plan = await world.plan(runtime, { executionActor: 'bot', steps: [{ name: 'ask' }] }, { projects: [] })
  const page = visualizerHandler(runtime, { basePath: '/admin/plans/', authorize, ...options })
  const send = await listen((request, response) => page(request, response, () => response.end('the host')))
  return { runtime, plan, page, send, api: `/admin/plans/api/plans/${plan.id}` }
}

test('the page is under its path and behind the login, and the journal names who approved', async () => {
  const { plan, page, send, api } = await mounted()
  for (const path of ['/', '/admin/plansfoo', '/api/plans']) expect((await send(path, IN)).text).toBe('the host')
  expect(await (await listen(page))('/', IN)).toMatchObject({ status: 404 })
  expect(await send('/admin/plans?a=b', IN)).toMatchObject({ status: 308, headers: { location: '/admin/plans/?a=b' } })
  for (const path of ['/admin/plans/', '/admin/plans/page.js', api]) {
    expect((await send(path, {})).status).toBe(401)
    expect(await send(path, IN)).toMatchObject({ status: 200, headers: { 'x-content-type-options': 'nosniff' } })
  }

  await plan.execute()
  expect((await send(`${api}/approve`, { ...IN, cookie: '' }, '{}')).status).toBe(401)
  expect((await send(`${api}/approve`, IN, '{"by":"someone else"}')).status).toBe(200)
  expect((await plan.wait()).state).toBe('complete')
  expect((await plan.events()).events.flatMap((event) => event.by ?? [])).toEqual(['ops'])
})

test('another Origin or name is refused even with the login, unless it is the proxy that was named', async () => {
  const { plan, send, api } = await mounted({ origins: ['https://ops.example/'] })
  const origins = ['http://site.example', 'null', 'http://127.0.0.1:1'].map((origin) => ({ origin }))
  for (const stranger of [
    ...origins,
    { host: 'site.example' },
    { host: 'ops.example', origin: 'http://ops.example' },
  ]) {
    expect((await send(`${api}/cancel`, { ...IN, ...stranger }, '{}')).status).toBe(403)
  }
  expect((await plan.status()).state).toBe('queued')
  const origin = 'https://ops.example'
  for (const ours of [{ origin }, { origin, host: 'ops.example' }, { origin: 'http://localhost', host: 'localhost' }]) {
    expect((await send(api, { ...IN, ...ours })).status).toBe(200)
  }
})

test('only true or a named user lets a request in, and the login may answer for itself', async () => {
  let decide: VisualizerHandlerOptions['authorize']
  const { send, api } = await mounted({ authorize: (request, response) => decide(request, response) })
  for (const verdict of [false, null, 'not an admin', 1, {}, { name: '' }]) {
    decide = () => verdict
    expect((await send(api, IN)).status).toBe(401)
  }
  decide = () => true
  expect((await send(api, {})).status).toBe(200)
  decide = (_request, response) => void response.writeHead(302, { location: '/login' }).end()
  expect(await send(api, IN)).toMatchObject({ status: 302, text: '' })

  const warn = vi.spyOn(process, 'emitWarning').mockImplementationOnce(() => {})
  decide = () => Promise.reject(new Error('the sessions table is gone'))
  expect(await send(api, IN)).toMatchObject({ status: 500, text: '{"message":"The login could not be checked."}' })
  expect(warn).toHaveBeenCalledWith(expect.stringContaining('the sessions table is gone'))
})

test('it works after middleware that has cut the path and read the body', async () => {
  const { plan, page, api } = await mounted()
  const send = await listen(async (request, response) => {
    const [originalUrl, url] = [request.url, request.url?.replace('/admin/plans', '')]
    page(Object.assign(request, { originalUrl, url, body: await json(request) }), response)
  })
  expect((await send(`${api}/cancel`, IN, '{}')).status).toBe(200)
  expect((await plan.status()).state).toBe('cancelled')
})

test.each([
  [undefined, 'authorize must be a function'],
  [{ basePath: '/plans' }, 'authorize must be a function'],
  [{ authorize, basePath: 'plans' }, 'basePath must be a path'],
  [{ authorize, origins: ['ops.example'] }, 'origins must be a list of addresses'],
])('the options %o are refused', (options, cause) => {
  expect(() => visualizerHandler(new World().open(), options)).toThrow(cause)
})
