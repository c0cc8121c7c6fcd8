import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer, type ServerResponse } from 'node:http'
import { expect, inject, onTestFinished, test } from 'vitest'
import { until } from '../support/world.ts'
import { App } from './app.ts'

const LOGIN = { authorization: `Basic ${btoa('editor:open sesame')}` }

/** Saves the TypeScript of a page of the installed manual, as a reader would, and gives the file's name. */
function copyOut(app: App, page: string, index = 0) {
  const text = String(app.world.read(`node_modules/planchart/docs/${page}.md`, app.folder))
  app.write(`${page}-${index}.mts`, [...text.matchAll(/```ts\n([^]*?)```/g)][index][1])
  return `${page}-${index}.mts`
}

async function listen(server = createServer()) {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return server.address().port
}

/** A model whose replies stay open, for the test to write. */
async function model() {
  const replies: ServerResponse[] = []
  const server = createServer((_request, response) => replies.push(response.writeHead(200)))
  onTestFinished(() => (server.close(), server.closeAllConnections()))
  const say = (content: string, finish_reason: string | null = null) =>
    replies.at(-1)?.write(`data: ${JSON.stringify({ choices: [{ delta: { content }, finish_reason }] })}\n\n`)
  return { url: `http://127.0.0.1:${await listen(server)}`, replies, say }
}

async function serve(app: App, file: string, modelUrl: string) {
  const free = createServer()
  const port = await listen(free)
  await once(free.close(), 'close')
  const env = { PATH: app.path, PASSWORD: 'open sesame', MODEL_URL: modelUrl, MODEL: 'mock', PORT: `${port}` }
  const server = spawn('node', [file], { cwd: app.folder, env, stdio: ['ignore', 'pipe', 'inherit'] })
  const closed = once(server, 'close')
  const end = async (signal: NodeJS.Signals) => (server.kill(signal), (await closed)[0])
  onTestFinished(() => end('SIGKILL'))
  await Promise.race([once(server.stdout, 'data'), closed])
  const get = (path: string, init = {}) => fetch(`http://127.0.0.1:${port}${path}`, { headers: LOGIN, ...init })
  const call = async (method: string, path: string, body?: unknown) =>
    (await get(path, { method, body: JSON.stringify(body) })).json()
  return { end, get, call }
}

async function readUntil({ body }: Response, wanted: string) {
  let text = ''
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) if ((text += chunk).includes(wanted)) return
  throw new Error(`The stream ended without ${wanted}: ${text}`)
}

test("the manual's programs compile and run, and its agent server outlives a kill and a deploy", async () => {
  const app = new App({ node24: true })
  app.install('pnpm', inject('tarball'), 'zod@4', 'ai@6', '@ai-sdk/openai-compatible@2')
  const file = copyOut(app, 'agent-server')
  const [first, ...tests] = [copyOut(app, 'library'), copyOut(app, 'testing'), copyOut(app, 'testing', 1)]
  app.checkTypes(file, first, ...tests)
  expect(app.world.read(file, app.folder)).not.toMatch(/ as \w|: any\b|@ts-/)
  for (const each of tests) app.run('node', each)
  const greeting = app.run('node', first)
  expect([greeting, app.run('node', first)]).toEqual([expect.stringMatching(/^Hello, world.*\d/), greeting])

  const { url, replies, say } = await model()
  const killed = await serve(app, file, url)
  const id = await killed.call('PUT', '/bees', { topic: 'bees' })
  await until(() => replies.length === 1)
  await killed.end('SIGKILL')

  const replaced = await serve(app, file, url)
  await until(() => replies.length === 2)
  const events = await replaced.get(`/${id}/events`)
  say('Bees')
  await readUntil(events, '"data":"Bees"')
  const draining = replaced.end('SIGTERM')
  await until(() => replaced.get('/').then(() => false, Boolean))
  say(' dance.', 'stop')
  replies[1].end('data: [DONE]\n\n')
  expect(await draining).toBe(0)

  const { call, get, end } = await serve(app, file, url)
  const result = call('GET', `/${id}/result`)
  expect(await call('PUT', '/bees', { topic: 'bees' })).toBe(id)
  await call('POST', `/${id}/facts`, { sound: true })
  const requestId = await until(async () => (await call('GET', `/${id}`)).waitingFor?.requestId)
  expect((await get('/plans/', { headers: {} })).status).toBe(401)
  expect(await (await get('/plans/')).text()).toContain('<title>Planchart')
  await call('POST', `/${id}/approve`, requestId)
  expect([await result, replies.length]).toEqual([{ text: 'Bees dance.', editor: 'editor' }, 2])
  expect(await end('SIGTERM')).toBe(0)
})
