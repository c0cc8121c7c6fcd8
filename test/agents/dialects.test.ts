import { execSync } from 'node:child_process'
import { expect, test, vi } from 'vitest'
import type { ActionInput, ActorInput, UseOptions } from '../../index.ts'
import { at, until, World } from '../support/world.ts'
import { barePath, fake, logOf, prints } from './support.ts'

// The events are cut down from what the real programs printed under `npm run test:agents`.

async function planOf(output: string, action: Partial<ActionInput> = {}, actor = {}, options: UseOptions = {}) {
  const world = new World({ git: false })
  barePath(world)
  const runtime = world.open()
  const program = output.replace('-code', '')
  await runtime.actors.add({ name: 'mine', type: 'command', argv: [program], output, ...actor } as ActorInput)
  const job = { executionActor: 'mine', steps: [{ name: 'only' }], retry: { maxRetries: 0 }, ...action }
  const plan = await world.plan(runtime, job, { projects: [], ...options })
  return { world, runtime, plan, program: (script: string) => fake(world, program, script) }
}

const usage = { input_tokens: 200, cache_read_input_tokens: 800, output_tokens: 1 }
const claude = {
  says: (id: string, part: object) => ({ type: 'assistant', message: { id, content: [part], usage } }),
  runs: (command: string) => claude.says('m2', { type: 'tool_use', id: 't', name: 'Bash', input: { command } }),
  denied: { type: 'system', subtype: 'permission_denied', tool_use_id: 't' },
  retries: (status: number | null) => ({ type: 'system', subtype: 'api_retry', error_status: status, error: 'no' }),
}
const codexItem = (item: object) => ({ type: 'item.completed', item: { id: 'i', ...item } })
const TESTS = { validations: [{ name: 'tests', run: 'true && : *.js' }] }

test.each([
  {
    output: 'claude-code',
    flags: '--allowedTools=Bash(true && : \\*.js) --allowedTools=Bash(true) --allowedTools=Bash(: \\*.js)',
    script: prints(
      claude.says('m1', { type: 'text', text: 'Using sk-secret-0123456789' }),
      claude.retries(529),
      claude.runs('make'),
      claude.denied,
      { type: 'user', message: { content: [{ tool_use_id: 't', is_error: true, content: 'No\nleave' }] } },
      { type: 'result', usage, modelUsage: { own: { inputTokens: 900 }, subagent: { cacheReadInputTokens: 100 } } },
    ),
    lines: '! Trying again, since its provider answered 529 (no)\n→ Bash make\n✗ Bash make: No leave\n',
  },
  {
    output: 'codex',
    flags: '',
    script: prints(
      codexItem({ type: 'agent_message', text: 'Using sk-secret-0123456789' }),
      { type: 'error', message: 'Reconnecting... 1/5' },
      codexItem({
        type: 'command_execution',
        command: '/bin/bash -lc make',
        exit_code: 2,
        aggregated_output: 'listen EPERM',
      }),
      { type: 'turn.completed', usage: { input_tokens: 1000 } },
    ),
    lines: '! Reconnecting... 1/5\n→ Run make\n✗ Run make: exit code 2\n',
  },
  {
    output: 'gemini',
    flags: '--allowed-tools=run_shell_command(true)',
    script: prints(
      ...['Using sk-secret-', '0123456789'].map((content) => ({ type: 'message', role: 'assistant', content })),
      { type: 'tool_use', tool_id: 't', tool_name: 'run_shell_command', parameters: { command: 'make' } },
      { type: 'tool_result', tool_id: 't', error: { type: 'policy_violation', message: 'Denied' } },
      { type: 'result', stats: { models: { flash: { input_tokens: 1000, total_tokens: 1050 } } } },
    ),
    lines: '→ run_shell_command make\n✗ run_shell_command make: Denied\n',
  },
])('$output is told as lines and chunks, and a refusal is a warning', async ({ output, flags, script, lines }) => {
  const { world, plan, program } = await planOf(output, TESTS)
  vi.stubEnv('SOME_API_KEY', 'sk-secret-0123456789')
  program(`echo Noise >&2\n${script}`)
  const chunks: unknown[] = []
  const watching = (async () => {
    for await (const event of plan.watch()) {
      if (event.type === 'step.chunk') chunks.push(event.data)
      if (event.type === 'step.completed') return
    }
  })()
  const [{ warnings, usage: spent }] = await Promise.all([plan.execute(), watching])
  expect([await logOf(plan), spent.inputTokens]).toEqual([`Using ***\n${lines}`, 1000])
  expect(chunks).toMatchObject([
    { type: 'text', text: 'Using ***\n' },
    { type: 'tool', status: 'started' },
    { status: 'failed' },
  ])
  expect(warnings).toEqual([expect.stringMatching(/tried to run `make`. With `commands: checks`.*--commands all/)])
  expect(world.read('notes', world.root)).toContain(flags)
})

test.each([
  ['claude-code', '--allowedTools=Bash --allowedTools=WebFetch --allowedTools=WebSearch --max-budget-usd=2'],
  ['codex', '--config=sandbox_workspace_write.network_access=true'],
  ['gemini', '--allowed-tools=run_shell_command'],
])('%s gets the flags for `all`, and for a budget that it can keep', async (output, flags) => {
  const actor = { prices: { input: 1, output: 1 } }
  const { world, plan, program } = await planOf(output, { budget: { maxCost: 2 } }, actor, { commands: 'all' })
  program('')
  await plan.execute()
  expect(world.noted()).toEqual([flags])
})

const WAITS = '\nexec sleep 600'

test.each([
  ['claude-code', prints(claude.retries(401)) + WAITS, 'authentication'],
  ['claude-code', prints({ type: 'result', is_error: true, api_error_status: 500, result: 'Oh' }), 'transient'],
  ['claude-code', prints({ type: 'result', is_error: true, result: 'Unable to reach it (ECONNREFUSED)' }), 'transient'],
  ['claude-code', prints({ type: 'result', is_error: true, subtype: 'error_max_budget_usd' }), 'budget'],
  [
    'codex',
    prints({ type: 'error', message: 'Reconnecting... 1/5 (unexpected status 401)' }) + WAITS,
    'authentication',
  ],
  [
    'codex',
    prints({ type: 'turn.failed', error: { message: 'We’re currently experiencing high demand' } }),
    'transient',
  ],
  ['codex', prints({ type: 'turn.failed', error: { message: 'unexpected status 404 Not Found' } }), 'provider'],
  [
    'gemini',
    `echo 'Attempt 1 failed with status 500.' >&2\n${prints({ type: 'result', error: { message: 'Oh' } })}`,
    'transient',
  ],
  [
    'gemini',
    prints({ type: 'result', error: { message: 'You exceeded your quota. Please retry in 0.2s.' } }),
    'transient',
  ],
  ['gemini', prints({ type: 'result', error: { message: 'You exceeded your quota.' } }), 'provider'],
  ['gemini', prints({ type: 'result', error: { message: 'TypeError: fetch failed' } }), 'transient'],
])('the failure of %s, number %#, is classified', async (output, script, errorCategory) => {
  const { plan, program } = await planOf(output)
  program(script)
  expect((await plan.execute()).errorDetails).toMatchObject({ errorCategory })
})

test('trying to reconnect is no progress, and what Codex had spent is read from its own record', async () => {
  const { world, plan, program } = await planOf('codex', {}, { idleTimeout: '1s' })
  const count = (input_tokens: number) => JSON.stringify({ payload: { info: { total_token_usage: { input_tokens } } } })
  world.write('.codex/sessions/2026/rollout-abc.jsonl', `${count(10)}\n${count(30)}\n`, world.root)
  const reconnecting = prints({ type: 'error', message: 'Reconnecting...' })
  program(
    `${prints({ type: 'thread.started', thread_id: 'abc' })}\ntrap exit INT; while sleep 0.1; do ${reconnecting}\ndone`,
  )
  expect(await plan.execute()).toMatchObject({ errorDetails: { errorCategory: 'transient' }, usage: { tokens: 30 } })
})

test.each([
  ['exit', { tokens: 1050, cost: null }],
  [`echo '${JSON.stringify({ type: 'result', usage, total_cost_usd: 0.5 })}'; exit`, { tokens: 1001, cost: 0.5 }],
])('a run that is paused has its spending counted, whether or not it sums up: %#', async (onInterrupt, spent) => {
  const { plan, program } = await planOf('claude-code')
  const delta = { type: 'stream_event', api_message_id: 'm2', event: { usage: { output_tokens: 50 } } }
  program(
    `stop() { ${onInterrupt}; }; trap stop INT\n${prints(claude.runs('make'), delta)}\nwhile sleep 0.05; do :; done`,
  )
  const running = plan.execute()
  await until(() => logOf(plan))
  await plan.pause({ now: true })
  expect((await running).usage).toMatchObject(spent)
})

test('under `ask` it is stopped at a refusal, and run again with the command allowed', async () => {
  const { world, plan, program } = await planOf('claude-code', {}, { commands: 'ask' })
  program(`case "$*" in *'Bash(make)'*) exit;; esac\n${prints(claude.runs('make'), claude.denied)}${WAITS}`)
  expect((await plan.execute()).waitingFor?.details).toEqual({ command: 'make', until: 'the end of this step' })
  expect(at(await plan.approve())).toBe('execute/complete')
  expect(world.read('prompt', world.root)).toContain('approved your request to run `make`')
})

test('a command that a person has rejected gives no warning', async () => {
  const { plan, program } = await planOf('claude-code', {}, { commands: 'ask' })
  program(prints(claude.runs('make'), claude.denied))
  await plan.execute()
  const rejected = await plan.reject()
  expect([at(rejected), rejected.warnings]).toEqual(['execute/complete', []])
})

test("Claude Code's hook allows the very text of a check, and never displaces the actor's own settings", async () => {
  const run = `: *.js "$(echo 'é\\')"`
  const settingsOf = async (argv: string[]) => {
    const { world, plan, program } = await planOf('claude-code', { validations: [{ name: 'odd', run }] }, { argv })
    program('for word; do :; done; printf %s "$word" > "$HOME/last"')
    await plan.execute()
    return /^--settings=(.*)/.exec(world.read('last', world.root) ?? '')?.[1]
  }
  const [hook] = JSON.parse((await settingsOf(['claude'])) ?? '').hooks.PreToolUse[0].hooks
  const allows = (input: object) => execSync(hook.command, { input: JSON.stringify(input) }).includes('"allow"')
  const inputs = [{ command: run }, { command: `${run}; rm a` }, { description: JSON.stringify({ command: run }) }]
  expect(inputs.map(allows)).toEqual([true, false, false])
  expect(await settingsOf(['claude', '--settings', 'mine.json'])).toBeUndefined()
})

test('`commands` is refused where it could not be kept', async () => {
  const { runtime, plan, program } = await planOf('codex', {}, {}, { commands: 'ask' })
  program('')
  expect((await plan.execute()).errorMessage).toBe('Actor local/mine cannot ask before it runs a command')
  const actor = { name: 'other', type: 'command', argv: ['x'], commands: 'ask' } as const
  await expect(runtime.actors.add(actor)).rejects.toThrow('needs an "output" of claude-code')
  await expect(runtime.actors.add({ ...actor, output: 'codex' })).rejects.toThrow('Use acp/codex')
})

test('what Gemini had spent when it was killed is read from its own record', async () => {
  const { world, plan, program } = await planOf('gemini')
  const lines = ['a', 'a', 'b'].map((id) => JSON.stringify({ id, tokens: { input: 1000, total: 1050 } }))
  world.write('.gemini/tmp/app/chats/session-2026-12345678.jsonl', lines.join('\n'), world.root)
  program(`${prints({ type: 'init', session_id: '12345678-abcd' })}\nkill $$`)
  expect((await plan.execute()).usage).toMatchObject({ inputTokens: 2000, outputTokens: 100 })
})
