/** A host's program that uses all of `planchart/ai`. It is the same for versions 6 and 7 of the AI SDK. */

import { deepStrictEqual, match } from 'node:assert'
import { appendFile, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { createAnthropic } from '@ai-sdk/anthropic'
import { generateText, ToolLoopAgent, tool } from 'ai'
import { type Actor, type Context, createRuntime } from 'planchart'
import { durableModel, durableTools, meteredModel, modelActor } from 'planchart/ai'
import { z } from 'zod'

const replies: { whole: string; streamed: string }[] = JSON.parse(await readFile('replies.json', 'utf8'))
const requests: string[] = []

const model = createAnthropic({
  apiKey: 'made-up',
  async fetch(_url, init) {
    const body = init?.body as string
    const reply = replies[requests.push(body) - 1]
    return new Response(JSON.parse(body).stream ? reply?.streamed : reply?.whole)
  },
})('claude-sonnet-4-5')

const toolsOf = ({ cwd }: Context) => ({
  note: tool({
    inputSchema: z.object({ text: z.string() }),
    needsApproval: ({ text }) => text === '!',
    execute: ({ text }) => appendFile(join(cwd, 'notes'), text).then(() => text.length),
  }),
})

const picture = { type: 'file', mediaType: 'image/png', data: Buffer.from('picture') } as const

const own: Actor = {
  async execute({ name }, ctx) {
    const tools = durableTools(toolsOf(ctx), ctx)
    const agent = new ToolLoopAgent({ model: durableModel(model, ctx), tools, maxRetries: 0 })
    const call = { messages: [{ role: 'user' as const, content: [picture] }] }
    const result = name === 'stream' ? await agent.stream(call) : await agent.generate(call)
    const lengths: number[] = (await result.steps).flatMap((step) => step.staticToolResults.map(({ output }) => output))
    return [await result.text, ...lengths]
  },
  review: async ({ prompt }, ctx) => (await generateText({ model: meteredModel(model, ctx), prompt })).text,
}

const coder = modelActor({
  model,
  stream: true,
  extraTools: (ctx) => ({
    ...toolsOf(ctx),
    idle: tool({ inputSchema: z.object({ id: z.int() }), execute: ({ id }) => id + 1 }),
  }),
})

const runtime = await createRuntime({ dataDir: 'plans', actors: { own, coder } })
const steps = [{ name: 'generate' }, { name: 'stream' }, { name: 'ours', actor: 'coder' }]
await runtime.actions.create({ name: 'job', executionActor: 'own', steps, reviewActor: 'own' }, { update: true })
const plan = await runtime.plans.use('job')
let status = await plan.execute()
let approvals = 0
for (; status.state === 'paused'; approvals++) status = await plan.approve()

deepStrictEqual([status.errorMessage, status.validated, approvals], [null, true, 3])
deepStrictEqual([requests.length, status.usage.tokens], [replies.length, replies.length * 110])
deepStrictEqual(await readFile(join(String(status.sandboxPath), 'notes'), 'utf8'), 'ab!ab!ab!')
deepStrictEqual(
  (await plan.steps()).steps.map(({ output }) => output),
  [['Done', 2, 1], ['Done', 2, 1], { summary: 'Done' }],
)
match(String(requests[0]), new RegExp(`"data":"${picture.data.toString('base64')}"`))
await runtime.close()
console.log(model.specificationVersion)
