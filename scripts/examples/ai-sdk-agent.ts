/**
 * Runs an existing agent of the AI SDK inside a plan. The agent keeps its own loop and tools, and gains checkpoints,
 * budgets, and retries that do not pay twice. A scripted model stands in for a real one, so no key is needed.
 */

import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { type LanguageModel, ToolLoopAgent, tool } from 'ai'
import { type Actor, createRuntime } from 'planchart'
import { meteredModel } from 'planchart/ai'
import { z } from 'zod'
import { answerCount, scriptedModel } from './ai-sdk-agent-model.ts'

/** The agent as it was before. It knows nothing of plans. */
function createWriter(model: LanguageModel, folder: string) {
  const save = tool({
    description: 'Save a page',
    inputSchema: z.object({ name: z.string(), text: z.string() }),
    execute: ({ name, text }) => writeFile(join(folder, basename(name)), text).then(() => 'Saved'),
  })
  return new ToolLoopAgent({ model, instructions: 'You write release pages.', tools: { save }, maxRetries: 0 })
}

/** All that it takes: a metered model, and the sandbox as the agent's folder. */
const writer: Actor = {
  kind: 'llm',
  async execute(step, ctx) {
    const model = meteredModel(scriptedModel, ctx, { prices: { input: 3, output: 15 } })
    const { text } = await createWriter(model, ctx.cwd).generate({ prompt: step.prompt ?? step.name })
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

  // The first step rides out an overloaded server. The second finds that the key has been revoked.
  const stopped = await plan.execute()
  console.log(`${stopped.phase}/${stopped.state}: ${stopped.errorDetails?.errorCategory}`)

  await plan.retry()
  const { phase, state, usage } = await plan.apply()
  console.log(`${phase}/${state}: ${answerCount()} answers, ${usage.tokens} tokens, cost ${usage.cost}`)
  console.log(await readFile(join(site, 'notes.md'), 'utf8'))
} finally {
  await runtime.close()
  await rm(root, { recursive: true, force: true })
}
