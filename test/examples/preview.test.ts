import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { Shell } from '../cli/shell.ts'

const SERVER = join(import.meta.dirname, '../../dist/scripts/examples/preview.js')

test('a preview outlives a kill, waits for its webhook and a person, and is undone', async () => {
  const shell = new Shell()
  const cloud = join(shell.root, 'cloud')
  let printed = ''

  async function serve() {
    const server = spawn(process.execPath, [SERVER, cloud, shell.dataDir, '0'], {
      stdio: ['ignore', 'pipe', 'inherit'],
    })
    const closed = once(server, 'close')
    const end = async (signal: NodeJS.Signals) => (server.kill(signal), (await closed)[0])
    onTestFinished(() => end('SIGKILL'))
    server.stdout.on('data', (text) => (printed += text))
    const url = String((await once(server.stdout, 'data'))[0]).trim()
    const call = async (path: string, init: RequestInit) => JSON.parse(await (await fetch(url + path, init)).text())
    return { end, call }
  }

  const first = await serve()
  const { planId, waitingFor } = await first.call('/pr-42', { method: 'PUT' })
  expect(waitingFor).toMatchObject({ reason: 'signal', signal: 'ci' })
  const [machine] = readdirSync(cloud)
  await first.end('SIGKILL')

  const { call, end } = await serve()
  const status = async () => (await shell.json(0, 'plan', 'status', planId)).data
  const webhook = { method: 'POST', headers: { delivery: '81' }, body: '{"green":true}' }
  await call(`/${planId}/ci`, webhook)
  await call(`/${planId}/ci`, webhook)
  await expect.poll(async () => (await status()).waiting_for?.reason, { timeout: 20_000 }).toBe('approval')
  const { request_id: request, details } = (await status()).waiting_for
  expect([details, readdirSync(join(cloud, machine))]).toEqual([{ machine, ci: { green: true } }, []])

  await shell.run('plan', 'approve', planId, '--request', request)
  await expect.poll(async () => (await status()).state, { timeout: 20_000 }).toBe('complete')
  expect(readdirSync(join(cloud, machine))).toEqual(['live'])
  expect((await shell.text('plan', 'events', planId)).match(/signal\.received/g)).toHaveLength(1)

  expect((await shell.json(4, 'plan', 'cancel', planId)).messages[0].text).toContain('--no-undo')
  expect(await call(`/${planId}`, { method: 'DELETE' })).toMatchObject({ state: 'cancelled' })
  expect([readdirSync(cloud), await end('SIGTERM'), printed.match(/created/g)]).toEqual([[], 0, ['created']])
})
