import { execFile } from 'node:child_process'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test, vi } from 'vitest'
import { Shell } from '../cli/shell.ts'
import { KEY, provider, strategy } from './provider.ts'

const DIST = join(import.meta.dirname, '../../dist')
const WRONG_KEY = 'sk-wrong-9876543210'

function node(script: string, ...args: string[]) {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(process.execPath, [join(DIST, script), ...args], (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    )
  })
}

async function planchart(exitCode: number, ...args: string[]) {
  const { code, stdout, stderr } = await node('scripts/cli/bin.js', ...args, '--format', 'json')
  expect(code, stderr).toBe(exitCode)
  return JSON.parse(stdout).data
}

test('a wrong key stops a plan after one request, and the right one carries it through a fix to apply', async () => {
  const shell = new Shell()
  const { requests } = await provider(
    [['read', { path: 'README.md' }]],
    strategy('greet'),
    [['edit', { path: 'README.md', old_text: 'hello', new_text: 'hello wrold' }]],
    `Greeted, and saw ${KEY}`,
    [['edit', { path: 'README.md', old_text: 'wrold', new_text: 'world' }]],
    'Mended the spelling',
  )
  const actors = { strategy_actor: 'anthropic/new-model', execution_actor: 'anthropic/new-model' }
  const validations = [{ name: 'spelling', run: 'env; grep world README.md' }]
  await shell.json(0, 'action', 'create', '--config', shell.actionFile({ ...actors, validations }))
  await shell.json(0, 'project', 'create', 'app', '--path', shell.project)
  const { plan_id } = (await shell.json(0, 'plan', 'use', 'job', 'app')).data

  vi.stubEnv('ANTHROPIC_API_KEY', WRONG_KEY)
  expect(await planchart(1, 'plan', 'execute', plan_id)).toMatchObject({
    phase: 'strategize',
    state: 'errored',
    error_details: { error_category: 'authentication' },
  })
  expect(requests).toHaveLength(1)

  vi.stubEnv('ANTHROPIC_API_KEY', KEY)
  expect(await planchart(0, 'plan', 'retry', plan_id)).toMatchObject({ plan_id, state: 'complete' })
  expect(await planchart(0, 'plan', 'execute', plan_id)).toMatchObject({ total_steps: 2, usage: { tokens: 660 } })
  expect(await planchart(0, 'plan', 'apply', plan_id, '--yes')).toMatchObject({ state: 'applied' })
  expect(shell.git('show', 'HEAD:README.md')).toBe('hello world')

  // The database compresses what it holds, so the records are searched as well as the files.
  const files = readdirSync(shell.dataDir, { recursive: true, encoding: 'utf8' }).map((name) =>
    join(shell.dataDir, name),
  )
  const stored = files.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file, 'latin1'))
  for (const report of ['events', 'errors', 'steps', 'logs']) {
    stored.push(JSON.stringify(await shell.json(0, 'plan', report, plan_id)))
  }
  expect(stored.filter((text) => text.includes(KEY) || text.includes(WRONG_KEY))).toEqual([])
})

test("a module's own copy of planchart/ai keeps the category of its errors", async () => {
  const shell = new Shell()
  const module = `import { modelActor } from '${pathToFileURL(join(DIST, 'actors/agents/models/public.js')).href}'
    const usage = { inputTokens: {}, outputTokens: {} }
    const doGenerate = async () => ({ content: [], finishReason: { unified: 'stop' }, usage, warnings: [] })
    export default modelActor({ model: { specificationVersion: 'v3', supportedUrls: {}, doGenerate } })`
  await shell.open().actors.add({ name: 'mine', type: 'module', path: shell.write('mine.mjs', module) })
  const id = await shell.unstarted({ strategy_actor: 'mine' })
  expect((await planchart(1, 'plan', 'execute', id)).error_details.error_category).toBe('provider')
})

test('the example wraps an agent of the AI SDK', async () => {
  const { code, stdout, stderr } = await node('scripts/examples/ai-sdk-agent.js')
  expect(code, stderr).toBe(0)
  expect(stdout).toMatch(/execute\/errored: authentication[^]*apply\/applied[^]*# 1.2.0/)
  expect(stdout).toContain('4 answers, 480 tokens')
})
