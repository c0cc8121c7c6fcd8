import { describe, expect, test } from 'vitest'
import { actors, rig } from './rig.ts'

describe.for(actors())('%s', (actor) => {
  test('stops at a wrong key, without trying it for minutes', async () => {
    const { cli, job, model } = await rig()
    model.will({ status: 401 })
    expect((await cli(...job(actor))).data.error_details.error_category).toBe('authentication')
    expect(model.requests.length).toBeLessThan(8)
  })

  test('that is paused in mid-run has its spending counted', async () => {
    const { start, job, model, untilHanging } = await rig()
    model.will({ write: 'one.txt' }, { hang: true })
    const { child, result } = start(...job(actor))
    await untilHanging()
    child.kill('SIGINT')
    const { state, usage } = (await result).data
    expect(state).toBe('paused')
    if (actor !== 'acp/opencode') expect(usage.tokens).toBeGreaterThanOrEqual(1050)
    if (/claude|opencode/.test(actor)) expect(usage.cost).toBeGreaterThan(0)
  })
})

// opencode never gives up on its provider, so only its silence ends it.
const outages = actors(/claude|codex|gemini/).flatMap((actor) =>
  (actor.includes('gemini') ? ([429, 500] as const) : ([500] as const)).map((status) => ({ actor, status })),
)

test.for(outages)('$actor fails as transient at a $status, with its spending counted', async ({ actor, status }) => {
  const { cli, job, model, env } = await rig()
  env.CLAUDE_CODE_MAX_RETRIES = '0'
  model.will({ write: 'one.txt' }, { status })
  const { error_details, usage } = (await cli(...job(actor))).data
  expect(error_details.error_category).toBe('transient')
  expect(usage.tokens).toBeGreaterThanOrEqual(1050)
})

test.for(actors())('%s fails as transient when the server is gone', async (actor) => {
  const { cli, job, model, env, amend } = await rig()
  env.CLAUDE_CODE_MAX_RETRIES = '0'
  if (/codex|opencode/.test(actor)) await amend(actor, { idle_timeout: '20s' })
  model.close()
  expect((await cli(...job(actor))).data.error_details.error_category).toBe('transient')
})

describe.for(actors(/claude/))('%s', (actor) => {
  test('is given what is left of max_cost, and its stop is `budget`', async () => {
    const { cli, job, model } = await rig()
    model.will(...['a', 'b', 'c', 'd', 'e', 'f'].map((name) => ({ write: name })))
    const { error_details, usage } = (await cli(...job(actor, { budget: { max_cost: 0.005 } }))).data
    expect([error_details.error_category, usage.cost >= 0.005]).toEqual(['budget', true])
    expect(model.requests.length).toBeLessThan(4)
  })

  test("has its subagents' tokens counted", async () => {
    const { cli, job, model } = await rig()
    model.will({ delegate: 'Write a file' }, { write: 'sub.txt' }, { say: 'Written' })
    expect((await cli(...job(actor))).data.usage.tokens).toBeGreaterThanOrEqual(4 * 1050)
  })
})
