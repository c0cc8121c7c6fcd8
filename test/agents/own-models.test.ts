import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { streamText, tool } from 'ai'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { meteredModel, modelActor } from '../../actors/agents/models/public.ts'
import type { Actor } from '../../index.ts'
import { World } from '../support/world.ts'
import { FAULTS, provider, send } from './provider.ts'
import { logOf } from './support.ts'

const modelAt = (url: string) => createOpenAICompatible({ name: 'mine', baseURL: `${url}/v1` })('m')

function planOf(mine: Actor) {
  const world = new World({ git: false })
  const action = { executionActor: 'mine', steps: [{ name: 'a', input: { ticket: 7 } }], retry: { initialDelay: 1 } }
  return world.plan(world.open({ actors: { mine } }), action, { projects: [] })
}

test("a host's model gets the host's tools", async () => {
  const { url, requests } = await provider([['ticket', { id: 7 }]], 'Done')
  const inputSchema = z.object({ id: z.number() })
  const plan = await planOf(
    modelActor({
      model: modelAt(url),
      tools: [],
      extraTools: (ctx) => ({
        ticket: tool({ inputSchema, execute: ({ id }) => `Ticket ${id} of ${ctx.action.name}` }),
      }),
    }),
  )
  await plan.execute()
  expect(requests[0]?.body.tools).toHaveLength(1)
  expect(requests[1]?.text).toMatch(/Input: \{\\"ticket\\":7\}.*Ticket 7 of local\/job/)
})

test("a host's model streams only if asked, and a tool's description may be a function, as in version 7", async () => {
  const { url, requests } = await provider('Done', 'Done')
  const extraTools = { ask: { inputSchema: z.object({}), description: () => 'Asks away' } }
  for (const stream of [undefined, true])
    await (await planOf(modelActor({ model: modelAt(url), extraTools, stream }))).execute()
  expect(requests.map(({ body, text }) => [body.stream, text.includes('Asks away')])).toEqual([
    [undefined, true],
    [true, true],
  ])
})

test('a call that nothing can answer fails the step', async () => {
  const { url } = await provider([['ask', {}]])
  const plan = await planOf(
    modelActor({ model: modelAt(url), extraTools: { ask: tool({ inputSchema: z.object({}) }) } }),
  )
  expect((await plan.execute()).errorMessage).toContain('no execute function')
})

test('bad options are refused at once', () => {
  expect(() => modelActor({ model: 'openai/gpt' as never })).toThrow('options.model must be a model of the AI SDK')
  expect(() => modelActor({ model: modelAt(''), maxTurn: 1 } as never)).toThrow('Did you mean "maxTurns"?')
})

test('a metered stream is retried, emitted, logged and counted', async () => {
  const call = { index: 0, id: 'call', function: { name: 'note', arguments: '{}' } }
  const events = [
    ...[{ content: 'Hel' }, { content: 'lo' }, { tool_calls: [call] }].map((delta) => ({ choices: [{ delta }] })),
    { choices: [{ delta: {}, finish_reason: 'tool_calls' }], usage: { prompt_tokens: 100, completion_tokens: 10 } },
  ]
  const body = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')
  const { url } = await provider(FAULTS.overloaded, (response) => send(response, 200, body))
  const emitted: unknown[] = []
  const plan = await planOf({
    async execute(_step, ctx) {
      const watched = { ...ctx, emit: (data: unknown) => emitted.push(data) }
      const model = meteredModel(modelAt(url), watched, { prices: { input: 1000, output: 1000 } })
      const tools = { note: tool({ inputSchema: z.object({}), execute: () => 'noted' }) }
      return streamText({ model, prompt: 'Hi', tools, maxRetries: 0 }).text
    },
  })
  expect(await plan.execute()).toMatchObject({ state: 'complete', usage: { tokens: 110, cost: 0.11 } })
  expect(emitted).toEqual(['Hel', 'lo'].map((text) => ({ type: 'text', text })))
  expect(await logOf(plan)).toBe('→ note {}\n')
})
