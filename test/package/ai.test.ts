import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, inject, test } from 'vitest'
import { reply } from '../agents/provider.ts'
import { eventsFor } from '../agents/streams.ts'
import { App } from './app.ts'

const step = [[['note', { text: 'ab' }]], [['note', { text: '!' }]], 'Done']

const REPLIES = [...step, ...step, ...step, '{"verdict": "pass"}'].map((turn) => {
  const whole = reply('anthropic', turn)
  const events = [{ type: 'ping' }, ...eventsFor('anthropic', whole)]
  return {
    whole: JSON.stringify(whole),
    streamed: events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''),
  }
})

test("planchart/ai compiles and runs with the host's AI SDK, be it version 6 or 7", () => {
  const app = new App({ node24: true })
  app.write('replies.json', JSON.stringify(REPLIES))
  app.write('host.mts', readFileSync(join(import.meta.dirname, 'ai-host.mts'), 'utf8'))
  const versions = {
    v3: [inject('tarball'), 'ai@6', '@ai-sdk/anthropic@3', 'zod@4'],
    v4: ['ai@7', '@ai-sdk/anthropic@4'],
  }
  for (const [specification, packages] of Object.entries(versions)) {
    app.install('npm', ...packages)
    app.checkTypes('host.mts')
    expect(app.run('node', 'host.mts')).toBe(specification)
  }
})
