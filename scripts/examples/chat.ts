/** A chat server whose every turn is durable and can be undone: `node chat.js PROJECT DATA_DIR [PORT]`. */

import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { createRuntime, PlanchartError, type PlanHandle } from 'planchart'
import { scribe } from './chat-agent.ts'

const [path = '.', dataDir, port = '4100'] = process.argv.slice(2)

const runtime = await createRuntime({
  dataDir,
  actors: { scribe: scribe(Number(process.env.CHAT_PACE_MS ?? 300)) },
  // Commands get this and nothing more, so they cannot read the server's secrets from their environment.
  env: () => ({ PATH: process.env.PATH }),
})
const project = await runtime.projects.at(path)
await runtime.actions.create(
  {
    name: 'chat',
    description: 'Take notes',
    executionActor: 'scribe',
    validations: [{ name: 'tests', run: 'test -s NOTES.md' }],
    validateAt: 'apply',
  },
  { update: true },
)

async function read(chat: PlanHandle): Promise<object> {
  const { state, lastCheckpointId: checkpoint } = await chat.status()
  const turns = (await chat.steps()).steps.map(({ prompt, output }) => ({ prompt, reply: output }))
  return { state, turns, checkpoint, patch: (await chat.diff({ to: checkpoint ?? undefined })).patch }
}

async function undo(chat: PlanHandle): Promise<object> {
  const [{ steps }, { checkpoints }] = await Promise.all([chat.steps(), chat.checkpoints()])
  const before = steps.at(-2) ?? checkpoints.find(({ kind }) => kind === 'base')
  if (!before?.checkpointId) throw new PlanchartError('ILLEGAL_STATE', 'There is no turn to undo')
  await chat.rollback(before.checkpointId)
  // No step is left to run. This takes the chat to where it can be merged.
  return chat.execute()
}

const ROUTES: Record<string, (chat: PlanHandle, body: string) => Promise<object>> = {
  'GET ': read,
  'POST turn': (chat, message) => chat.prompt(message, { run: true }),
  'POST stop': (chat) => chat.pause({ now: true, keep: true }),
  'POST undo': undo,
  'POST merge': (chat, reviewed) => chat.apply({ expectCheckpoint: reviewed }),
}

/** Server-sent events. A client that reconnects names the last one that it saw, and misses nothing durable. */
async function stream(chat: PlanHandle, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const gone = new AbortController()
  const { signal } = gone
  response.on('close', () => gone.abort())
  response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders()
  for await (const event of chat.watch({ after: Number(request.headers['last-event-id'] ?? 0), signal })) {
    const id = 'sequence' in event ? `id: ${event.sequence}\n` : ''
    if (!response.write(`${id}data: ${JSON.stringify(event)}\n\n`)) await once(response, 'drain', { signal })
  }
}

async function serve(request: IncomingMessage, response: ServerResponse): Promise<object | void> {
  // There is no login, so keep out the web pages that are open on this machine.
  if (request.headers.origin || request.headers.host !== host) throw new PlanchartError('INVALID_INPUT', `Use ${host}`)
  const [, key, verb = ''] = /^\/([\w-]+)(?:\/(\w+))?$/.exec(request.url ?? '') ?? []
  const route = ROUTES[`${request.method} ${verb}`]
  if (!key || !(route || verb === 'events')) throw new PlanchartError('NOT_FOUND', 'There is no such route')
  // The chat's name is its plan's key, so the server needs no table of its own.
  const chat = await runtime.plans.use('chat', { projects: [project.name], key })
  return route ? route(chat, await text(request)) : stream(chat, request, response)
}

const STATUS: Record<string, number> = { INVALID_INPUT: 400, NOT_FOUND: 404, ILLEGAL_STATE: 409, PLAN_OWNED: 409 }

const server = createServer((request, response) => {
  serve(request, response).then(
    (result) => response.end(result && JSON.stringify(result)),
    ({ code, message }: PlanchartError) => {
      if (response.headersSent) response.destroy()
      else response.writeHead(STATUS[code] ?? 500).end(JSON.stringify({ code, message }))
    },
  )
})
await once(server.listen(Number(port), '127.0.0.1'), 'listening')
const host = `127.0.0.1:${(server.address() as AddressInfo).port}`
console.log(`http://${host}`)

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void runtime.close().then(() => process.exit()))

// Finishes the turns that the last run of the server left half done.
await runtime.recover()
