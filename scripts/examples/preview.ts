/** Makes a preview, waits for CI and a person, and can take it all back: `node preview.js CLOUD_DIR DATA_DIR [PORT]`. */

import { once } from 'node:events'
import { mkdir, rm, writeFile } from 'node:fs/promises'
import { createServer, type IncomingMessage } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { type Actor, createRuntime, PlanchartError, type PlanView } from 'planchart'

const [cloudDir, dataDir, port = '4200'] = process.argv.slice(2)
if (!cloudDir || !dataDir) throw new Error('Usage: preview.js CLOUD_DIR DATA_DIR [PORT]')

/** Stands in for a provider. A machine is a folder, named after the key of the request that made it. */
const cloud = {
  async create(key: string): Promise<string> {
    await mkdir(join(cloudDir, key), { recursive: true })
    console.log(`created ${key}`)
    return key
  },
  publish: (machine: string): Promise<void> => writeFile(join(cloudDir, machine, 'live'), ''),
  delete: (key: string): Promise<void> => rm(join(cloudDir, key), { recursive: true, force: true }),
}

const previewer: Actor = {
  async execute(_step, ctx) {
    const machine = await ctx.once('create', ({ idempotencyKey }) => cloud.create(idempotencyKey), { files: false })
    const ci = await ctx.waitFor<{ green?: boolean } | null>('ci', { timeout: '3d' })
    if (!ci.payload?.green) return { machine, live: false }
    const { approved } = await ctx.approval('go live', { machine, ci: ci.payload })
    if (approved) await ctx.once('publish', () => cloud.publish(machine), { files: false })
    return { machine, live: approved }
  },
  async undo(_step, ctx) {
    // A call that a crash cut short has no result, but it has its key.
    for (const { name, idempotencyKey } of ctx.calls) if (name === 'create') await cloud.delete(idempotencyKey)
  },
}

const runtime = await createRuntime({ dataDir, actors: { previewer } })
await runtime.actions.create(
  { name: 'preview', executionActor: 'previewer', steps: [{ name: 'preview' }] },
  { update: true },
)

async function answer(request: IncomingMessage): Promise<PlanView> {
  const { method, url = '', headers } = request
  // There is no login, so keep out the web pages that are open on this machine.
  if (headers.origin || headers.host !== host) throw new PlanchartError('INVALID_INPUT', `Use ${host}`)
  const [, name = '', hook = ''] = /^\/([\w-]+)(\/ci)?$/.exec(url) ?? []
  switch (name && method + hook) {
    case 'PUT':
      return (await runtime.plans.use('preview', { key: name })).carryOn()
    case 'POST/ci':
      return (await runtime.plans.get(name)).signal('ci', await json(request), { id: headers['delivery']?.toString() })
    case 'DELETE':
      return (await runtime.plans.get(name)).cancel()
    default:
      throw new PlanchartError('NOT_FOUND', 'There is no such route')
  }
}

const server = createServer((request, response) => {
  answer(request).then(
    ({ planId, state, waitingFor }) => response.end(`${JSON.stringify({ planId, state, waitingFor })}\n`),
    ({ code, message }: PlanchartError) => response.writeHead(400).end(`${JSON.stringify({ code, message })}\n`),
  )
})
await once(server.listen(Number(port), '127.0.0.1'), 'listening')
const host = `127.0.0.1:${(server.address() as AddressInfo).port}`
console.log(`http://${host}`)

const stop = new AbortController()
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort())

// Carries on each plan whose signal, verdict or timeout has come, and those that a crash interrupted.
await runtime.serve({ signal: stop.signal })
server.close()
await runtime.close()
