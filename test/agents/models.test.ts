import { describe, expect, test, vi } from 'vitest'
import { manualClock } from '../../actors/testing.ts'
import type { ActionInput, ActorInput, RuntimeOptions } from '../../index.ts'
import { at, eventsOf, World } from '../support/world.ts'
import { type Body, FAULTS, KEY, PROTOCOLS, provider, reply, send, strategy, type Turn } from './provider.ts'
import { logOf } from './support.ts'

type Setting = { actor?: Partial<ActorInput>; action?: Partial<ActionInput>; options?: RuntimeOptions }

/** A plan with no project, whose one step is for the model. */
async function planOf(name: string, { actor, action, options }: Setting = {}) {
  const world = new World({ git: false })
  const runtime = world.open(options)
  if (actor) await runtime.actors.add({ name, type: 'llm', ...actor } as ActorInput)
  const job = { executionActor: name, steps: [{ name: 'only' }], retry: { initialDelay: 1 }, ...action }
  return { world, runtime, plan: await world.plan(runtime, job, { projects: [] }) }
}

const toolsOf = (body?: Body) => body?.tools.map((tool) => tool.name ?? tool.function?.name)

describe.each(PROTOCOLS)('%s', (protocol) => {
  const name = `${protocol}/org/model:8b`

  test('a model plans, edits with tools, and leaves decisions, outputs, a log and its usage', async () => {
    const { requests } = await provider(
      [
        ['read', { path: 'README.md' }],
        ['write', { path: 'no', content: '' }],
      ],
      `Here it is:\n\`\`\`json\n${strategy('greet', 'tidy')}\n\`\`\``,
      [
        ['edit', { path: 'README.md', old_text: 'hello', new_text: 'hi $&' }],
        ['edit', { path: 'README.md', old_text: 'hi', new_text: 'hey' }],
        ['write', { path: 'docs/new.md', content: 'new' }],
        ['read', { path: '../outside' }],
        ['shell', { command: 'touch shell' }],
      ],
      `Greeted, with ${KEY}.`,
      [
        ['list', {}],
        ['search', { pattern: 'he[y]' }],
      ],
      '',
    )
    const stdout = vi.spyOn(console, 'info')
    const world = new World()
    const action = {
      strategyActor: name,
      executionActor: name,
      invariants: [{ text: 'Be brief', protect: ['*.lock'] }],
    }
    const plan = await world.plan(world.open(), action)
    await plan.prompt('Say hey')
    expect(await plan.execute()).toMatchObject({ state: 'complete', usage: { tokens: 660, cost: null } })
    await plan.apply()
    expect(['README.md', 'docs/new.md', 'no', 'shell'].map((file) => world.read(file))).toEqual([
      'hey $&\n',
      'new',
      null,
      null,
    ])

    expect(requests[0]?.body.model).toBe('org/model:8b')
    expect(toolsOf(requests[0]?.body)).toEqual(['list', 'search', 'read'])
    expect(toolsOf(requests[2]?.body)).toEqual(['list', 'search', 'read', 'write', 'edit', 'delete', 'rename'])
    expect(requests[0]?.text).toMatch(/A job.*Be brief \(leave alone: \*.lock\).*Say hey/)
    expect(requests[4]?.text).toMatch(/Be brief.*Say hey.*greet \(finished\).*Greeted.*Do tidy/)
    expect(requests[5]?.text).toMatch(/README.md\\ndocs\/new.md.*README.md:1: hey/)
    expect((await plan.steps()).steps.map(({ output }) => output)).toEqual([
      { summary: 'Greeted, with ***.' },
      { summary: 'It gave no summary.' },
    ])
    const { decisions } = await plan.tree()
    expect(decisions.filter(({ decisionType }) => /^(strategy|implementation)_/.test(decisionType))).toMatchObject([
      { rationale: 'It is the shortest way', alternatives: ['Do nothing'], confidence: 0.8 },
      { chosenOption: 'Greeted, with ***.' },
      { decisionType: 'implementation_choice' },
    ])
    expect(await logOf(plan)).toMatch(/→ edit \{"path":"README.md"[^]*✗ read: ..\/outside is outside the project/)
    const labels = (await plan.checkpoints()).checkpoints.map(({ label }) => label)
    expect(labels).toContainEqual(expect.stringMatching(/^edit README\.md \(.+\)$/))
    expect(stdout).not.toHaveBeenCalled()
  })

  test('a transient failure of the tenth call repeats that call alone', async () => {
    const nine = Array.from({ length: 9 }, (): Turn => [['shell', { command: 'echo ran >> "$NOTES"' }]])
    const { requests } = await provider(...nine, FAULTS.overloaded, FAULTS.dropped, 'Done')
    const { world, plan } = await planOf(name, { actor: { tools: ['shell'] } })
    expect([at(await plan.execute()), world.noted().length, requests.length]).toEqual(['execute/complete', 9, 12])
    expect(requests[11]?.text).toBe(requests[9]?.text)
    expect((await eventsOf(plan, 'retry.scheduled')).map(({ retryCount }) => retryCount)).toEqual([1, 2])
  })

  test.each([
    ['quota', 'provider', 1],
    ['brokenJson', 'provider', 1],
    ['overloaded', 'transient', 2],
  ] as const)('%s ends as %s after %i requests, and a retry is told of it', async (fault, errorCategory, count) => {
    const { requests } = await provider(...Array.from({ length: count }, () => FAULTS[fault]), 'Done')
    const { plan } = await planOf(name, { action: { retry: { maxRetries: 1, initialDelay: 1 } } })
    expect((await plan.execute()).errorDetails).toMatchObject({ errorCategory, mode: 'llm', retryCount: count - 1 })
    expect(requests).toHaveLength(count)
    expect(at(await plan.retry())).toBe('execute/complete')
    expect(requests.at(-1)?.text).toContain('The last try failed')
  })

  test('a call that hangs passes its timeout, and is transient', async () => {
    await provider(FAULTS.hang)
    const { plan } = await planOf(name, { actor: { timeout: '30ms' }, action: { retry: { maxRetries: 0 } } })
    expect((await plan.execute()).errorDetails).toMatchObject({
      errorCategory: 'transient',
      message: 'The model gave no answer in 30 ms',
    })
  })

  test('a reply that was cut short is not taken for a finished step', async () => {
    await provider((response) => send(response, 200, reply(protocol, 'I will', true)))
    expect((await (await planOf(name)).plan.execute()).errorMessage).toBe("The model's reply was cut short (length)")
  })
})

test('Retry-After is obeyed', async () => {
  await provider(FAULTS.rateLimit, 'Done')
  const clock = manualClock()
  const { plan } = await planOf('openai/m', { options: { clock } })
  const running = plan.execute()
  for await (const { type } of plan.watch()) if (type === 'retry.scheduled') break
  expect(await eventsOf(plan, 'retry.scheduled')).toMatchObject([{ delayMs: 7000 }])
  await clock.advance(7000)
  expect(at(await running)).toBe('execute/complete')
})

test('pausing hangs up on the model', async () => {
  const hungUp = vi.fn()
  const { requests } = await provider((response) => void response.on('close', hungUp))
  const { plan } = await planOf('openai/m')
  const running = plan.execute()
  await vi.waitUntil(() => requests.length, 30_000)
  await plan.pause({ now: true })
  expect(at(await running)).toBe('execute/paused')
  await vi.waitUntil(() => hungUp.mock.calls.length, 30_000)
})

test('the environment is read on each try, and what is wrong with it is named', async () => {
  const { url, requests } = await provider('Done', 'Done')
  const { plan } = await planOf('anthropic/m', { action: { steps: [{ name: 'a' }, { name: 'b', actor: 'openai/m' }] } })
  vi.stubEnv('ANTHROPIC_API_KEY', '')
  vi.stubEnv('OPENAI_API_KEY', undefined)
  expect((await plan.execute()).errorDetails).toMatchObject({
    errorCategory: 'authentication',
    recoveryHint: 'Set ANTHROPIC_API_KEY, then retry.',
  })
  vi.stubEnv('ANTHROPIC_API_KEY', `${KEY}\n`)
  vi.stubEnv('ANTHROPIC_BASE_URL', url.replace('http://', ''))
  expect((await plan.retry()).errorMessage).toContain('ANTHROPIC_BASE_URL is not an http')
  vi.stubEnv('ANTHROPIC_BASE_URL', `${url}/v1/`)
  expect(at(await plan.retry())).toBe('execute/complete')
  expect(requests.map(({ key }) => key)).toEqual([KEY, undefined])
})

test('the tool loop is bounded, and the system prompt is sent', async () => {
  const { requests } = await provider([['list', {}]], [['list', {}]], 'Never asked for')
  const { plan } = await planOf('coder', { actor: { model: 'openai/m', maxTurns: 2, systemPrompt: 'Use tabs' } })
  expect((await plan.execute()).errorMessage).toBe('The model was still calling tools after 2 turns')
  expect(requests.map(({ text }) => text.includes('Use tabs'))).toEqual([true, true])
})

test('tokens cost what the prices say, and no call is made once the budget is spent', async () => {
  const { requests } = await provider([['list', {}]], [['list', {}]], 'Never asked for')
  const actor = { prices: { input: 1000, output: 5000 } }
  const { plan } = await planOf('openai/m', { actor, action: { budget: { maxCost: 0.2 } } })
  expect(await plan.execute()).toMatchObject({ usage: { cost: 0.3 }, errorDetails: { errorCategory: 'budget' } })
  expect(requests).toHaveLength(2)
})

test('a server that reports no usage is noted in the log', async () => {
  await provider((response) => send(response, 200, { ...reply('openai', 'Done'), usage: undefined }))
  const { plan } = await planOf('openai/m')
  await plan.execute()
  expect(await logOf(plan)).toContain('reported no usage')
})

describe('a strategist', () => {
  const action = { strategyActor: 'openai/m', steps: [] }
  const withStep = (step: object) => JSON.stringify({ steps: [{ name: 'a', ...step }] })

  test.each([
    ['I would rather not.', 'no valid JSON'],
    ['{"steps": [{"name": "a"}', 'no valid JSON'],
    ['{"steps": []}', 'steps must not be empty'],
    [strategy('a', 'a'), 'must be unique'],
    [withStep({ run: 'touch x' }), 'has no shell'],
    [withStep({ actor: 'builtin/codex' }), 'steps[0].actor'],
    [withStep({ children: { plans: [] } }), 'steps[0].children'],
  ])('that replies %s gets one repair, then a provider error', async (bad, problem) => {
    const { requests } = await provider(bad, bad, bad, strategy('a'))
    const { plan } = await planOf('openai/m', { action })
    expect((await plan.strategize()).errorDetails).toMatchObject({
      errorCategory: 'provider',
      message: expect.stringContaining(problem),
    })
    expect(requests.map(({ body }) => body.messages.length)).toEqual([2, 4])
    expect(requests[1]?.text).toContain(problem)
    expect(await plan.retry()).toMatchObject({ state: 'complete', totalSteps: 1 })
  })

  test('whose file allows a shell may plan a command, but not run one', async () => {
    const { requests } = await provider(withStep({ run: 'echo ran > "$NOTES"' }))
    const { world, plan } = await planOf('openai/m', { action, actor: { tools: ['read', 'shell'] } })
    await plan.execute()
    expect([world.noted(), toolsOf(requests[0]?.body)]).toEqual([['ran'], ['read']])
  })

  test('is told the guidance and the steps so far after a correction', async () => {
    const { requests } = await provider(strategy('first'), 'Used tabs', strategy('second'), 'Used spaces')
    const { plan } = await planOf('openai/m', { action })
    await plan.execute()
    const choice = (await plan.tree()).decisions.find(({ chosenOption }) => chosenOption === 'Used tabs')
    await plan.correct(String(choice?.decisionId), { mode: 'append', guidance: 'Spaces, please' })
    expect(await plan.execute()).toMatchObject({ state: 'complete', totalSteps: 2 })
    expect(requests[2]?.text).toMatch(/Spaces, please.*first \(finished\)/)
  })
})
