// A host with an AI SDK agent. It takes one plan from wherever it stands to `applied`, and notes each call that it makes.
import { createHash } from 'node:crypto'
import { appendFileSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { simulateReadableStream, stepCountIs, ToolLoopAgent, tool } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { createRuntime } from 'planchart'
import { durableModel, durableTools } from 'planchart/ai'
import { z } from 'zod'

const [planId, mode] = process.argv.slice(2)
const TOOL_CALLS = 30
const usage = { inputTokens: { total: 100 }, outputTokens: { total: 10 } }
const note = (callId) => appendFileSync(process.env.NOTES, `${callId}\n`)

/** Asks for one or two calls. What they write depends on every result so far, so a wrong replay shows in the files. */
function answer(prompt) {
  const results = prompt.filter(({ role }) => role === 'tool').flatMap(({ content }) => content)
  const turn = prompt.filter(({ role }) => role === 'assistant').length
  note(`model#${turn}`)
  const seen = JSON.stringify(results.map(({ output }) => output))
  const text = createHash('sha256').update(seen).digest('hex').slice(0, 8)
  const numbers = [results.length, results.length + 1].slice(0, 1 + (turn % 2)).filter((n) => n < TOOL_CALLS)
  const content = numbers.map((n) => ({
    type: 'tool-call',
    toolCallId: `call-${n}`,
    toolName: n === 17 ? 'remove' : n % 7 === 6 ? 'archive' : 'append',
    input: JSON.stringify({ file: n === 17 ? 'README.md' : `page-${n % 3}`, text: `${n} ${text}` }),
  }))
  return { content, finishReason: { unified: content.length > 0 ? 'tool-calls' : 'stop' }, usage, warnings: [] }
}

const scripted = new MockLanguageModelV3({
  doGenerate: ({ prompt }) => delay(5, answer(prompt)),
  async doStream({ prompt }) {
    const { content, finishReason } = answer(prompt)
    const chunks = [...content, { type: 'finish', finishReason, usage }]
    return { stream: simulateReadableStream({ chunks, chunkDelayInMs: 3 }) }
  },
})

/** None of these can be run twice, or stopped half way, without leaving a trace. */
function toolsIn(folder) {
  const edit = (change, more) =>
    tool({
      ...more,
      inputSchema: z.object({ file: z.string(), text: z.string() }),
      async execute({ file, text }, { toolCallId }) {
        note(`${toolCallId}#0`)
        appendFileSync(join(folder, 'history'), `${text} begun`)
        await delay(10)
        change(join(folder, file), text)
        appendFileSync(join(folder, 'history'), ' and ended\n')
        return { length: readFileSync(join(folder, 'history')).length, at: new Date(0) }
      },
    })
  return {
    append: edit((path, text) => appendFileSync(path, `${text}\n`)),
    archive: edit((path, text) => (renameSync(path, `${path} before ${text}`), writeFileSync(path, ''))),
    remove: edit((path) => rmSync(path), { needsApproval: true }),
  }
}

async function execute(step, ctx) {
  const [model, tools] = [durableModel(scripted, ctx), durableTools(toolsIn(ctx.cwd), ctx)]
  const agent = new ToolLoopAgent({ model, tools, stopWhen: stepCountIs(50), maxRetries: 0 })
  const { steps } = await agent[mode]({ prompt: step.name })
  return (await steps).flatMap(({ toolResults }) => toolResults).length
}

const runtime = await createRuntime({ actors: { agent: { execute } } })
const plan = await runtime.plans.get(planId)
console.log('ready')
for (let view = await plan.status(), moves = 0; view.state !== 'applied'; moves++) {
  if (moves === 10) throw new Error(`Stuck in ${view.phase}/${view.state}: ${view.errorMessage}`)
  if (view.state === 'errored') view = await plan.retry()
  else if (view.waitingFor?.details) view = await plan.approve({ request: view.waitingFor.requestId })
  else if (view.phase === 'apply' || (view.phase === 'execute' && view.state === 'complete')) view = await plan.apply()
  else view = await plan.execute()
}
await runtime.close()
