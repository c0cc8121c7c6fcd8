import { chmodSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import type { ActionInput, ActorInput, PlanHandle, UseOptions } from '../../index.ts'
import { at, checkpointOf, until, World } from '../support/world.ts'
import { barePath, logOf } from './support.ts'

const AGENT = join(import.meta.dirname, 'acp-agent.mjs')
const stepsNamed = (...names: string[]) => names.map((name) => ({ name, prompt: `Do ${name}` }))

async function planOf(action: Partial<ActionInput> = {}, actor: Partial<ActorInput> = {}, options: UseOptions = {}) {
  const world = new World({ git: !options.projects })
  const runtime = world.open()
  await runtime.actors.add({ name: 'mine', type: 'acp', argv: [process.execPath, AGENT], ...actor } as ActorInput)
  const job = { executionActor: 'mine', steps: stepsNamed('only'), retry: { maxRetries: 0 }, ...action }
  const heard = (method: RegExp) =>
    world
      .noted()
      .map((line) => JSON.parse(line))
      .filter((request) => method.test(request.method))
  return {
    world,
    runtime,
    plan: await world.plan(runtime, job, options),
    will: (...turns: object[][]) => world.write('turns.json', JSON.stringify(turns), world.root),
    heard,
    sessions: () => heard(/new|load/).map(({ method }) => method.replace('session/', '')),
    prompts: () => heard(/prompt/).map(({ prompt }): string => prompt[0].text),
  }
}

const NO_PROJECT = { projects: [] }

async function callsOf(plan: PlanHandle) {
  return (await plan.checkpoints()).checkpoints.filter(({ kind, superseded }) => kind === 'call' && !superseded)
}

test('each tool call that changed files has a checkpoint, and a rollback to one starts a new session', async () => {
  const steps = stepsNamed('first', 'second')
  const { plan, world, will, sessions, prompts } = await planOf({ steps }, { commands: 'all' })
  const read = { tool: { kind: 'read', locations: [{ path: 'README.md' }] } }
  will(
    [{ say: 'Lo' }, { say: 'oking' }, read, { write: 'a' }, { say: 'Wrote a' }],
    [{ run: 'echo > b' }, { run: 'true' }, { write: 'c' }],
  )
  await plan.execute()
  const calls = await callsOf(plan)
  expect(calls.map(({ label }) => label)).toEqual(['Edit a', 'Run echo > b', 'Edit c'])
  expect(await logOf(plan)).toBe('Looking\n→ Read README.md\n→ Edit a\nWrote a\n→ Run echo > b\n→ Run true\n→ Edit c\n')
  expect((await plan.steps()).steps[0]?.output).toEqual({ summary: 'Wrote a' })

  await plan.rollback(String(calls[1]?.checkpointId))
  await plan.execute()
  await plan.apply()
  expect(sessions()).toEqual(['new', 'load', 'new'])
  expect(prompts()[2]).toMatch(/these tool calls:\n- Run echo > b$/)
  expect(world.git('ls-files')).toBe('README.md\na\nb')
})

test('neither a fork, a rollback to a step nor a fresh retry takes up the session', async () => {
  const { plan, runtime, will, sessions } = await planOf({ steps: stepsNamed('first', 'second') })
  const failing = [{ write: 'a' }, { error: { code: -32_603, message: 'Broken' } }]
  will([], failing, failing, failing, failing)
  await plan.execute()
  await plan.retry({ fresh: true })
  await (await runtime.plans.get((await plan.fork()).planId)).execute()
  await plan.rollback(await checkpointOf(plan, 0))
  await plan.execute()
  expect(sessions()).toEqual(['new', 'load', 'new', 'new', 'new'])
})

test('a pause cancels its turn, and its cost is counted once', async () => {
  const { plan, will, sessions, prompts } = await planOf({ steps: stepsNamed('first', 'second') })
  will([{ cost: 1 }], [{ write: 'a' }, { hang: true }], [{ cost: 2 }])
  const running = plan.execute()
  await until(async () => (await callsOf(plan)).length === 1)
  await plan.pause({ now: true })
  expect((await running).usage.cost).toBe(1.5)
  expect((await plan.resume()).usage.cost).toBe(3.5)
  expect(sessions()).toEqual(['new', 'load', 'load'])
  expect(prompts()[2]).toMatch(/- Edit a\n\nA tool call that was cut short/)
})

test('a session that the agent has lost is replaced, and reading earns no more retries', async () => {
  const retry = { maxRetries: 1, initialDelay: '1ms' }
  const { plan, world, will, heard, sessions } = await planOf({ retry }, {}, NO_PROJECT)
  const busy = [{ tool: { kind: 'search' } }, { error: { code: 503, message: 'Unavailable' } }]
  will(busy, busy)
  expect((await plan.execute()).errorDetails?.errorCategory).toBe('transient')
  rmSync(join(world.root, heard(/load/)[0].sessionId))
  await plan.retry()
  expect([at(await plan.execute()), sessions()]).toEqual(['execute/complete', ['new', 'load', 'load', 'new']])
  expect(await logOf(plan)).toContain('could not take up its session')
})

test('calls that overlap leave no checkpoint with half of one', async () => {
  const { plan, will } = await planOf()
  will([{ run: 'echo > late', unasked: true, overlapping: { write: 'early', unasked: true } }])
  await plan.execute()
  const [call, ...others] = await callsOf(plan)
  expect([(await plan.diff({ to: call?.checkpointId })).files.length, others]).toEqual([2, []])
})

test("by default it may run the plan's checks and edit the plan's files, and is sent on after a refusal", async () => {
  const validations = [{ name: 'tests', run: 'echo tested' }]
  const { plan, world, will, prompts } = await planOf({ validations })
  symlinkSync(world.root, join(world.project, 'out'))
  const refused = [
    { run: 'echo tested; echo > more' },
    { write: join(world.project, 'leak') },
    { write: 'out/leak' },
    { write: '.git/config' },
    { tool: { kind: 'fetch', title: 'Fetch a page' } },
  ]
  will([{ run: 'echo tested 2>&1 | tail -n 5' }, ...refused])
  const { warnings, sandboxPath } = await plan.execute()
  expect(warnings.flatMap((text) => /tried to (.*)\. With `commands: checks`/.exec(text)?.[1] ?? [])).toEqual([
    'run `echo tested; echo > more`',
    `use Edit ${world.project}/leak`,
    'use Edit out/leak',
    'use Edit .git/config',
    'use Fetch a page',
  ])
  expect([world.read('more', sandboxPath), world.read('leak'), world.read('leak', world.root)]).toEqual([
    null,
    null,
    null,
  ])
  expect(prompts()).toEqual([
    expect.stringContaining('exactly so:\n- echo tested\n'),
    expect.stringContaining('refused'),
  ])
})

test('under `ask` an approval is for one run of the command that was shown', async () => {
  const { plan, world, will, prompts } = await planOf({}, { commands: 'all' }, { commands: 'ask' })
  const add = { run: 'echo once >> count' }
  will([{ write: 'a' }, add], [add, add], [add, { say: 'Left it' }])
  expect((await plan.execute()).waitingFor).toMatchObject({ reason: 'approval', details: { command: add.run } })
  expect(await logOf(plan)).toBe(`→ Edit a\n→ Run ${add.run}\n`)
  expect((await plan.approve()).waitingFor).toMatchObject({ details: { command: add.run } })
  const { sandboxPath, state, warnings } = await plan.reject({ reason: 'enough' })
  expect([state, warnings]).toEqual(['complete', []])
  expect([world.read('a', sandboxPath), world.read('count', sandboxPath)]).toEqual(['written\n', 'once\n'])
  expect(prompts()[1]).toContain('approved your request to run `echo once >> count`')
  expect(prompts()[2]).toContain('rejected your request to run `echo once >> count` (enough)')
})

test.each([
  [{ error: { code: -32_000, message: 'Authentication required' } }, 'authentication', 'Authentication required'],
  [
    { error: { code: -32_603, message: 'Internal error', data: { details: 'fetch failed' } } },
    'transient',
    ': fetch failed',
  ],
  [{ error: { code: -32_603, message: 'Reached maximum budget ($1)' } }, 'budget', 'max_cost'],
  [{ stopReason: 'max_tokens' }, 'provider', 'cut short'],
  [{ exit: 3 }, 'execution', 'exited with code 3'],
])('%j fails as %s', async (move, errorCategory, words) => {
  const { plan, will } = await planOf({}, {}, NO_PROJECT)
  will([move])
  expect(await plan.execute()).toMatchObject({
    errorDetails: { errorCategory },
    errorMessage: expect.stringContaining(words),
  })
})

test('silence is transient, and a program that cannot start says so', async () => {
  const { plan, runtime, will } = await planOf({}, { idleTimeout: '300ms' }, NO_PROJECT)
  will([{ hang: true }])
  expect((await plan.execute()).errorMessage).toBe('Actor local/mine failed: it made no progress for 300 ms')
  await runtime.actors.add({ name: 'mine', type: 'acp', argv: ['./absent'] }, { update: true })
  expect((await plan.retry()).errorMessage).toContain('"./absent" could not be started')
})

test('its tokens are estimated as it goes, priced at the end of its turn, and stop it at a budget', async () => {
  const prices = { input: 1000, output: 2000, cachedInput: 0 }
  const action = { steps: stepsNamed('first', 'second'), budget: { maxTokens: 3000, maxCost: 9 } }
  const { plan, world, will } = await planOf(action, { prices }, NO_PROJECT)
  const used = (tokens: number) => ({ update: { sessionUpdate: 'usage_update', used: tokens, size: 9000 } })
  const usage = { totalTokens: 2100, inputTokens: 1000, cachedReadTokens: 1000, outputTokens: 100 }
  const notice = { update: { sessionUpdate: 'notice', severity: 'warning', title: 'Slow' } }
  will(
    [used(1), used(1000), { write: 'a' }, notice, { stopReason: 'end_turn', usage }],
    [used(1000), { write: 'b' }, { write: 'c' }],
  )
  const ended = await plan.execute()
  expect(ended).toMatchObject({ errorDetails: { errorCategory: 'budget' }, usage: { tokens: 3100, cost: 2.2 } })
  expect([world.read('c', ended.sandboxPath), await logOf(plan)]).toEqual([null, expect.stringContaining('! Slow\n')])
})

test('it signs in with a key, plans with one repair in the same session, and reviews', async () => {
  vi.stubEnv('AGENT_NEEDS_KEY', 'api-key')
  const { plan, will, heard } = await planOf({ strategyActor: 'mine', steps: [], reviewActor: 'mine' })
  const review = [
    { say: 'Hm.', messageId: 'a' },
    { say: '{"verdict":"pass","reasons":[]}', messageId: 'b' },
  ]
  will([{ say: 'No plan' }], [{ say: JSON.stringify({ steps: stepsNamed('planned') }) }], [{ write: 'a' }], review)
  expect(await plan.execute()).toMatchObject({ state: 'complete', validated: true })
  expect([heard(/authenticate/).length, heard(/prompt/).length]).toEqual([3, 4])
})

test('a missing adapter is refused at the gate, with the command that installs it', async () => {
  const { plan, world, will, heard } = await planOf(
    { executionActor: 'acp/claude', budget: { maxCost: 2 } },
    {},
    NO_PROJECT,
  )
  barePath(world)
  expect((await plan.execute()).errorMessage).toBe(
    'tools: claude-agent-acp is not on the PATH; install it with `npm install --global @agentclientprotocol/claude-agent-acp@latest`.',
  )
  symlinkSync(process.execPath, join(world.root, 'bin/node'))
  chmodSync(world.write('bin/claude-agent-acp', `#!/bin/sh\nexec node '${AGENT}'\n`, world.root), 0o755)
  will()
  await plan.retry()
  expect(at(await plan.execute())).toBe('execute/complete')
  expect(heard(/new|mode/)).toMatchObject([
    { _meta: { claudeCode: { options: { maxBudgetUsd: 2 } } } },
    { modeId: 'default' },
  ])
})

async function codexPlan(options: UseOptions = {}) {
  const { plan, world, runtime, will } = await planOf({}, {}, { ...NO_PROJECT, ...options })
  const program = world.write('codex-acp', `#!/bin/sh\nexec '${process.execPath}' '${AGENT}'\n`, world.root)
  chmodSync(program, 0o755)
  await runtime.actors.add({ name: 'mine', type: 'acp', argv: [program] }, { update: true })
  return { plan, will }
}

test("a command that Codex's own sandbox stops shows why, and is a warning", async () => {
  const { plan, will } = await codexPlan()
  const told = (fields: object) => ({ update: { sessionUpdate: 'tool_call_update', toolCallId: 'a', ...fields } })
  const printed = ['Read-only ', 'file system'].map((data) => told({ _meta: { terminal_output_delta: { data } } }))
  will([told({ kind: 'execute', title: 'make' }), ...printed, told({ status: 'failed' })])
  expect((await plan.execute()).warnings).toEqual([expect.stringMatching(/tried to run `make`.*--commands all/)])
  expect(await logOf(plan)).toBe('→ Run make\n✗ Run make: Read-only file system\n')
})

test('Codex has no sandbox of its own in a confined plan, and so cannot ask', async () => {
  // A confined command has a /dev of its own, so it cannot work in /dev/shm.
  vi.stubEnv('TMPDIR', '/tmp')
  const { plan } = await codexPlan({ confine: true, commands: 'ask' })
  expect((await plan.execute()).errorMessage).toContain('cannot ask before it runs a command in a confined plan')
})

test("Codex's adapter gives a failure as a reply, and that is no finished step", async () => {
  const { plan, will } = await codexPlan()
  const news = (codex: object) => ({ update: { sessionUpdate: 'session_info_update', _meta: { codex } } })
  const failing = [news({ error: { message: 'Reconnecting' } }), news({ threadStatus: { type: 'systemError' } })]
  will([{ say: 'Looking' }, ...failing, { say: 'We have high demand' }])
  expect(await plan.execute()).toMatchObject({
    errorMessage: 'Actor local/mine failed: We have high demand',
    errorDetails: { errorCategory: 'transient' },
  })
  expect(await logOf(plan)).toBe('Looking\n! Reconnecting\nWe have high demand\n')
})

test('a command that is too long to show is refused, and not asked about', async () => {
  const { plan, will } = await planOf({}, { commands: 'ask' }, NO_PROJECT)
  will([{ run: `echo ${'long '.repeat(20_000)}` }, { say: 'Left it' }])
  expect(await plan.execute()).toMatchObject({ state: 'complete', warnings: [expect.stringContaining('was refused')] })
})
