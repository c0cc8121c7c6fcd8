/**
 * Runs an existing agent of the AI SDK inside a plan. The agent keeps its own loop and tools, and gains checkpoints,
 * budgets, and retries that do not pay twice. A scripted model stands in for a real one, so no key is needed.
 */

import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { ToolLoopAgent, type ToolSet, tool } from 'ai'
import { type Actor, createRuntime } from 'planchart'
import { durableModel, durableTools } from 'planchart/ai'
import { z } from 'zod'
import { answerCount, scriptedModel } from './ai-sdk-agent-model.ts'

/** The agent's tools as they were before. They know nothing of plans. */
function toolsIn(folder: string): ToolSet {
  const save = tool({
    description: 'Save a page',
    inputSchema: z.object({ name: z.string(), text: z.string() }),
    execute: ({ name, text }) => writeFile(join(folder, basename(name)), text).then(() => 'Saved'),
  })
  return { save }
}

/** All that it takes: a durable model, durable tools, and the sandbox as the agent's folder. */
const writer: Actor = {
  kind: 'llm',
  async execute(step, ctx) {
    const agent = new ToolLoopAgent({
      model: durableModel(scriptedModel, ctx, { prices: { input: 3, output: 15 } }),
      tools: durableTools(toolsIn(ctx.cwd), ctx),
      instructions: 'You write release pages.',
      maxRetries: 0,
    })
    const { text } = await agent.generate({ prompt: step.prompt ?? step.name })
    return { summary: text }
  },
}

const root = await mkdtemp(join(tmpdir(), 'planchart-agent-'))
const site = await mkdtemp(join(root, 'site-'))
const runtime = await createRuntime({ dataDir: join(root, 'data'), actors: { writer } })
try {
  await runtime.projects.create({ name: 'site', path: site })
  await runtime.actions.create({
    name: 'release',
    executionActor: 'writer',
    steps: [{ name: 'Write the notes' }, { name: 'Write the announcement' }],
    retry: { initialDelay: '10ms' },
    budget: { maxCost: 1 },
  })
  const plan = await runtime.plans.use('release', { projects: ['site'] })

  // The first step rides out an overloaded server. The second saves its page, and then the key is revoked.
  const stopped = await plan.execute()
  console.log(`${stopped.phase}/${stopped.state}: ${stopped.errorDetails?.errorCategory}`)

  // The reply and the save that it has had are replayed, so only the last answer is asked for.
  await plan.retry()
  const { phase, state, usage } = await plan.apply()
  console.log(`${phase}/${state}: ${answerCount()} answers, ${usage.tokens} tokens, cost ${usage.cost}`)
  console.log(await readFile(join(site, 'notes.md'), 'utf8'))
} finally {
  await runtime.close()
  await rm(root, { recursive: true, force: true })
}
