import { expect, test } from 'vitest'
import type { ActionInput, ActorInput } from '../../index.ts'
import { at, World } from '../support/world.ts'
import { strategy } from './provider.ts'
import { barePath, fake, prints } from './support.ts'

async function planOf(name: string, action: Partial<ActionInput> = {}, actor?: Partial<ActorInput>) {
  const world = new World({ git: false })
  barePath(world)
  const runtime = world.open()
  if (actor) await runtime.actors.add({ name, type: 'command', argv: ['agent'], ...actor } as ActorInput)
  const job = { executionActor: name, steps: [{ name: 'only', prompt: '--help $(exit 1)' }], retry: { maxRetries: 0 } }
  return { world, runtime, plan: await world.plan(runtime, { ...job, ...action }, { projects: [] }) }
}

const CODEX = prints(
  { type: 'item.completed', item: { type: 'agent_message', text: 'Looking' } },
  { type: 'error', message: 'Reconnecting' },
  { type: 'item.completed', item: { type: 'agent_message', text: 'Did it' } },
  { type: 'turn.completed', usage: { input_tokens: 1500, cached_input_tokens: 9, output_tokens: 20 } },
)

test.each([
  {
    name: 'claude-code',
    program: 'claude',
    flags: '--print --output-format stream-json --verbose',
    script: prints({
      type: 'result',
      is_error: false,
      result: 'Did it',
      total_cost_usd: 0.25,
      usage: { input_tokens: 100, cache_creation_input_tokens: 400, cache_read_input_tokens: 1000, output_tokens: 20 },
    }),
    cost: 0.25,
  },
  { name: 'codex', flags: 'exec --json --sandbox workspace-write --skip-git-repo-check -', script: CODEX },
  {
    name: 'gemini',
    flags: '--output-format stream-json --approval-mode auto_edit --skip-trust',
    script: prints('Loaded credentials.', {
      response: 'Did it',
      stats: {
        models: { pro: { tokens: { prompt: 1000, candidates: 15, thoughts: 5 } }, flash: { tokens: { prompt: 500 } } },
      },
    }),
  },
  {
    name: 'aider',
    flags: '--yes-always --no-auto-commits',
    script: `mkdir .aider.tags.cache.v4\n${prints(
      'Tokens: 1.2k sent, 1k cache hit, 5 received.\nCost: $0.05 message, $0.05 session.',
      'Did it\nTokens: 300 sent, 15 received. Cost: $0.20 message, $0.25 session.',
    )}`,
    cost: 0.25,
  },
])('$name waits at the gate until it is installed, then reports its reply and usage', async (agent) => {
  const { name, program = name, flags, script, cost = null } = agent
  const { world, plan } = await planOf(`builtin/${name}`)
  expect((await plan.execute()).errorMessage).toBe(`tools: ${program} is not on the PATH; install it.`)
  fake(world, program, script)
  await plan.retry()
  const { usage, sandboxPath } = await plan.execute()
  expect(usage).toMatchObject({ inputTokens: 1500, outputTokens: 20, cost })
  expect((await plan.steps()).steps[0]?.output).toEqual({ summary: expect.stringMatching(/^Did it$/m) })
  expect(world.noted()[0]).toContain(flags)
  expect(world.read(name === 'aider' ? 'notes' : 'prompt', world.root)).toContain('--help $(exit 1)')
  expect(world.read('.aider.tags.cache.v4', sandboxPath)).toBeNull()
})

test.each([
  [
    'claude-code',
    prints({ type: 'result', is_error: true, result: 'Not logged in · Please run /login' }),
    'authentication',
  ],
  ['claude-code', prints({ type: 'result', is_error: true, subtype: 'error_max_turns' }), 'execution'],
  ['claude-code', 'echo "unknown option"; exit 1', 'execution'],
  ['codex', prints({ type: 'turn.failed', error: { message: '429: You have hit your usage limit' } }), 'provider'],
  ['gemini', `{ ${prints({ error: { message: 'The model is overloaded' } })}\n} >&2; exit 1`, 'transient'],
  ['aider', prints('litellm.AuthenticationError: invalid x-api-key'), 'authentication'],
  ['text', 'exit 75', 'transient'],
  ['text', 'echo "test 401 failed"; kill $$', 'execution'],
] as const)('with output %s, failure %# is classified', async (output, script, errorCategory) => {
  const { world, plan } = await planOf('mine', {}, { output })
  fake(world, 'agent', script)
  expect((await plan.execute()).errorDetails).toMatchObject({ errorCategory, mode: 'command' })
})

test("an actor's timeout stops its program", async () => {
  const { world, plan } = await planOf('mine', {}, { timeout: '50ms' })
  fake(world, 'agent', 'sleep 600')
  expect((await plan.execute()).errorMessage).toBe('Step "only" passed its timeout of 50 ms')
})

test('as a strategist it prints steps, gets one repair, and its changes are discarded', async () => {
  const world = new World()
  barePath(world)
  const runtime = world.open()
  await runtime.actors.add({ name: 'mine', type: 'command', argv: ['agent'] })
  const planning = `echo spoiled > README.md
    if grep -q 'has no shell' "$HOME/prompt"; then ${prints('Sure: {"unclosed', strategy('real'))}
    else ${prints({ steps: [{ name: 'sly', run: 'true' }] })}
    fi`
  fake(world, 'agent', `if [ -z "$PLAN_STEP" ]; then ${planning}; else cat README.md > seen; fi`)
  const plan = await world.plan(runtime, { strategyActor: 'mine', executionActor: 'mine' })
  await plan.execute()
  await plan.apply()
  expect([(await plan.steps()).steps.map(({ name }) => name), world.read('seen')]).toEqual([['real'], 'hello\n'])
})

test('with allowRun it may print commands, also as a bare list', async () => {
  const { world, plan } = await planOf('mine', { strategyActor: 'mine' }, { allowRun: true })
  fake(world, 'agent', prints([{ name: 'a', run: 'echo "ran \\"}" > "$NOTES"' }]))
  expect([at(await plan.execute()), world.noted()]).toEqual(['execute/complete', ['ran "}']])
})

test('the lines that the gate gives for max_cost make a working actor file', async () => {
  const { world, runtime, plan } = await planOf('builtin/codex', { budget: { maxCost: 1 } })
  fake(world, 'codex', CODEX)
  const [, ...lines] = String((await plan.execute()).errorMessage).split('\n')
  await runtime.actors.load(world.write('codex.yaml', lines.join('\n')))
  await plan.retry()
  // 1,491 tokens at 3 a million, 9 cached at 0.3, and 20 of output at 15.
  expect((await plan.execute()).usage.cost).toBe(0.0047757)
})

test.each([
  ['text', 'reports no usage'],
  ['gemini', 'Add this line to its file'],
] as const)('max_cost is refused for output %s', async (output, advice) => {
  const { plan } = await planOf('mine', { budget: { maxCost: 1 } }, { output })
  expect((await plan.execute()).errorMessage).toContain(advice)
})
