import { expect, test } from 'vitest'
import { serveVisualizer } from '../../scripts/visualizer/index.ts'
import { served } from './client.ts'

async function withPlan() {
  const server = await served()
  const plan = await server.world.plan(server.runtime, {}, { projects: [] })
  return { ...server, plan, cancel: `/api/plans/${plan.id}/cancel` }
}

test('the address is on the loopback, with a long token that is new each time', async () => {
  const { url, runtime } = await served()
  const other = await serveVisualizer(runtime)
  await other.close()
  expect(url.href).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{32}$/)
  expect(new URL(other.url).search).not.toBe(url.search)
})

test('without the token nothing is told of a plan, not even that it exists, and nothing is done to one', async () => {
  const { plan, send, own, cancel } = await withPlan()
  const paths = [
    'start',
    'plans',
    'plans/NONE',
    ...['', '/diff', '/logs', '/review', '/steps'].map((part) => `plans/${plan.id}${part}`),
  ]
  for (const headers of [{}, { authorization: 'Bearer ' }, { authorization: `Bearer ${'a'.repeat(32)}` }]) {
    for (const path of paths) expect(await send(`/api/${path}`, headers)).toMatchObject({ status: 401 })
    expect((await send(cancel, { 'content-type': own['content-type'], ...headers }, '{}')).status).toBe(401)
  }
  expect((await plan.status()).state).toBe('queued')
})

test('another Host or Origin is refused, even with the token', async () => {
  const { plan, send, own, url, cancel } = await withPlan()
  const strangers = [{ host: `site.example:${url.port}` }, { origin: 'http://site.example' }, { origin: 'null' }]
  for (const stranger of [...strangers, { origin: 'http://127.0.0.1:1' }]) {
    expect((await send('/', { ...own, ...stranger })).status).toBe(403)
    expect((await send(cancel, { ...own, ...stranger }, '{}')).status).toBe(403)
  }
  expect((await plan.status()).state).toBe('queued')
  const host = `localhost:${url.port}`
  expect((await send(cancel, { ...own, host, origin: `http://${host}` }, '{}')).status).toBe(200)
})

test('a body must be a small JSON object, and reading never moves a plan', async () => {
  const { plan, send, own, cancel } = await withPlan()
  const large = JSON.stringify({ reason: 'a'.repeat(70_000) })
  expect(await send(cancel, own, large)).toMatchObject({ status: 413, text: expect.stringContaining('64 KiB') })
  for (const body of ['', '{', '[]', 'null']) expect((await send(cancel, own, body)).status).toBe(400)
  expect((await send(cancel, { ...own, 'content-type': 'text/plain' }, '{}')).status).toBe(415)
  expect((await send(cancel, own)).status).toBe(404)
  expect((await plan.status()).state).toBe('queued')
})

test('the page is served under a strict policy, and no other file is', async () => {
  const { send, own } = await served()
  const page = await send('/', {})
  expect(page.headers).toMatchObject({ 'referrer-policy': 'no-referrer', 'x-content-type-options': 'nosniff' })
  expect(page.headers['content-security-policy']).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  )
  expect(page.headers['content-security-policy']).not.toContain('unsafe')
  const linked = [...page.text.matchAll(/(?:src|href)="\.(.+?)"/g)].map(([, path]) => path)
  expect(new Set(linked)).toEqual(new Set(['/page.css', '/page.js', '/page.svg']))
  for (const path of linked) expect((await send(path, {})).status).toBe(200)
  for (const path of ['/chart.json', '/..%2findex.js']) expect((await send(path, own)).status).toBe(404)
})

test('a port that is taken, or is none, is refused with the reason', async () => {
  const { runtime, url } = await served()
  await expect(serveVisualizer(runtime, { port: Number(url.port) })).rejects.toThrow('another program has it')
  await expect(serveVisualizer(runtime, { port: 70_000 })).rejects.toMatchObject({ code: 'INVALID_INPUT' })
})
