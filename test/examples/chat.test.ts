import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { until, World } from '../support/world.ts'

const SERVER = join(import.meta.dirname, '../../dist/scripts/examples/chat.js')
/** At this pace a turn never gets past its first word. */
const STUCK = 600_000

async function serve(world: World, paceMs: number) {
  const env = { ...process.env, CHAT_PACE_MS: String(paceMs) }
  const server = spawn(process.execPath, [SERVER, world.project, world.dataDir, '0'], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const closed = once(server, 'close')
  const end = async (signal: NodeJS.Signals) => (server.kill(signal), (await closed)[0])
  onTestFinished(() => end('SIGKILL'))
  const url = `${String((await once(server.stdout, 'data'))[0]).trim()}/notes`

  async function call(path: string, init: RequestInit = {}) {
    const response = await fetch(url + path, init)
    return { status: response.status, ...JSON.parse(await response.text()) }
  }

  async function listen(after = 0) {
    const events: Record<string, unknown>[] = []
    const { body } = await fetch(`${url}/events`, { headers: { 'last-event-id': String(after) } })
    let rest = ''
    const write = (text: string) => {
      const messages = (rest + text).split('\n\n')
      rest = messages.pop() ?? ''
      events.push(...messages.map((message) => JSON.parse(message.slice(message.indexOf('data: ') + 6))))
    }
    body
      ?.pipeThrough(new TextDecoderStream())
      .pipeTo(new WritableStream({ write }))
      .catch(() => {})
    return { events, hears: (word: string) => until(() => events.some(({ data }) => data === word)) }
  }

  return { end, call, listen, post: (verb: string, body = '') => call(`/${verb}`, { method: 'POST', body }) }
}

test('the chat server streams, outlives a kill in mid-turn, undoes a turn and merges what was approved', async () => {
  const world = new World()
  const first = await serve(world, STUCK)
  const heard = await first.listen()
  expect(await first.post('turn', 'Milk')).toMatchObject({ status: 200, state: 'complete' })
  const cutOff = first.post('turn', 'Rye bread').catch(() => 'cut off')
  await heard.hears('Rye')
  await first.end('SIGKILL')
  expect(await cutOff).toBe('cut off')

  const second = await serve(world, 0)
  const { events, hears } = await second.listen(Number(heard.events.findLast(({ sequence }) => sequence)?.sequence))
  await until(() => events.some(({ to }) => to === 'execute/complete'))
  expect(events.filter(({ type }) => /^step\.(started|discarded|completed)/.test(String(type)))).toMatchObject([
    { type: 'step.discarded', stepIndex: 1, try: 1 },
    { type: 'step.started', stepIndex: 1, try: 2 },
    { type: 'step.completed', stepIndex: 1, output: 'That is note 2.' },
  ])

  await until(async () => (await second.post('turn', 'Nails')).status === 200)
  await hears('Nails')
  const stale = await second.call('')
  await second.post('undo')
  const reviewed = await second.call('')
  expect(reviewed.turns).toEqual([
    { prompt: 'Milk', reply: 'That is note 1.' },
    { prompt: 'Rye bread', reply: 'That is note 2.' },
  ])
  expect(reviewed.patch).toMatch(/\n\+Milk\n\+Rye bread\n$/)

  expect(await second.post('merge', stale.checkpoint)).toMatchObject({ status: 409, code: 'ILLEGAL_STATE' })
  expect((await second.post('merge')).status).toBe(400)
  expect(world.read('NOTES.md')).toBeNull()
  expect(await second.post('merge', reviewed.checkpoint)).toMatchObject({ state: 'applied' })
  expect(world.git('show', 'HEAD:NOTES.md')).toBe('Milk\nRye bread')
  expect(await second.end('SIGTERM')).toBe(0)
})

test('Stop keeps what the user has watched, Undo takes it back, and web pages are kept out', async () => {
  const world = new World()
  const server = await serve(world, STUCK)
  expect((await server.post('undo')).status).toBe(409)
  expect((await server.post('dance')).status).toBe(404)
  expect((await server.call('', { headers: { origin: 'https://example.com' } })).status).toBe(400)

  const { hears } = await server.listen()
  const turn = server.post('turn', 'Half done')
  await hears('Half')
  await server.post('stop')
  expect((await turn).state).toBe('paused')
  expect((await server.call('')).patch).toContain('+Half')
  await server.post('undo')
  expect(await server.call('')).toMatchObject({ state: 'complete', turns: [], patch: '' })
})
