import { rmSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Shell } from '../cli/shell.ts'
import { at, World } from '../support/world.ts'

const CODER = `name: coder
type: llm
model: openai/qwen3:8b
system_prompt: Use tabs
tools: [read, shell]
max_turns: 5
timeout: 2m
prices: { input: 1, output: 2 }
`

test('actors are added, listed, shown and removed', async () => {
  const shell = new Shell()
  const add = ['actor', 'add', '--config', shell.write('coder.yaml', CODER)]
  expect(await shell.text(...add)).toContain('local/coder')
  await shell.json(4, ...add)
  expect((await shell.json(0, ...add, '--update')).data).toMatchObject({ max_turns: 5, timeout_ms: 120_000 })
  expect(await shell.text('actor', 'list')).toMatch(/local\/coder +llm +openai\/qwen3:8b\nbuiltin\/claude-code/)
  expect(await shell.text('actor', 'show', 'coder')).toMatch(/Use tabs[^]*read, shell[^]*1 in and 2 out/)
  expect(await shell.text('actor', 'show', 'builtin/aider')).toMatch(/Prompt via +argument/)
  expect((await shell.json(0, 'actor', 'show', 'anthropic/any')).data.model).toBe('anthropic/any')
  await shell.json(2, 'actor', 'remove', 'builtin/aider')
  expect((await shell.json(3, 'actor', 'show', 'codr')).messages[0].text).toContain('Did you mean local/coder?')
  await shell.text('actor', 'remove', 'coder')
  await shell.json(3, 'actor', 'remove', 'coder')
})

test.each([
  ['name: a', 'type must be llm, command, acp or module'],
  ['name: a\ntype: llm', 'model is required'],
  ['name: a\ntype: llm\nmodel: gpt-5', 'model must be anthropic/<model> or openai/<model>'],
  ['name: openai/m\ntype: llm\nmax_turn: 3', 'Did you mean "max_turns"?'],
  ['name: openai/m\ntype: llm\ntools: [bash]', 'tools[0] must be list'],
  ['name: openai/m\ntype: llm\nargv: [a]', 'argv does not go with'],
  ['name: builtin/shell\ntype: command\nargv: [a]', 'builtin is reserved'],
  ['name: a\ntype: command\nargv: agent --yes', 'argv must be a list'],
  ['name: a\ntype: command\nargv: [a]\nprices: { input: 1, output: 1 }', 'prices needs an "output"'],
  ['name: a\ntype: module\npath: absent.js', 'absent.js, is not a file'],
])('the file %j is refused', async (text, message) => {
  const world = new World({ git: false })
  await expect(world.open().actors.load(world.write('actor.yaml', text))).rejects.toMatchObject({
    code: 'INVALID_INPUT',
    message: expect.stringContaining(message),
  })
})

test('a module that cannot be loaded is named at the gate, and is read again once mended', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  let version = 0
  const write = (code: string) => utimesSync(world.write('actor.mjs', code), ++version, version)
  write('throw new Error("half written")')
  await runtime.actors.load(world.write('actor.yaml', 'name: mine\ntype: module\npath: actor.mjs'))
  const plan = await world.plan(runtime, { executionActor: 'mine', steps: [{ name: 'a' }] }, { projects: [] })
  expect((await plan.execute()).errorMessage).toMatch(/^actors: Actor local\/mine cannot be loaded from .*half written/)
  write('export const execute = () => {}')
  expect((await plan.retry()).errorMessage).toContain('its default export has no')
  write('export default new (class { #answer = 42; execute() { return this.#answer } })()')
  await plan.retry()
  await plan.execute()
  expect((await plan.steps()).steps[0]?.output).toBe(42)
})

test("the host's actor comes before a registered one", async () => {
  const world = new World({ git: false })
  const runtime = world.open({ actors: { mine: { execute: () => 'hosted' } } })
  await runtime.actors.add({ name: 'mine', type: 'command', argv: ['false'] })
  const plan = await world.plan(runtime, { executionActor: 'mine', steps: [{ name: 'a' }] }, { projects: [] })
  expect(at(await plan.execute())).toBe('execute/complete')
})

test('an archive carries the actors and profiles that its plans need, and no others', async () => {
  const world = new World({ git: false })
  const here = world.open()
  const module = world.write('actor.mjs', 'export default { execute() {} }')
  for (const name of ['used', 'unused', 'clash']) await here.actors.add({ name, type: 'command', argv: ['cat'] })
  await here.actors.add({ name: 'openai/m', type: 'llm', maxTurns: 1 })
  await here.actors.add({ name: 'code', type: 'module', path: module })
  for (const name of ['eager', 'unused']) await here.automationProfiles.add({ name, execute: 'auto' })
  const options = { projects: [], automationProfile: 'eager' }
  const plan = await world.plan(here, { steps: [{ name: 'a', actor: 'used' }] }, options)
  const others = { name: 'other', strategyActor: 'openai/m', executionActor: 'clash', fixActor: 'code' }
  await world.plan(here, others, { projects: [] })
  const { file } = await here.export(join(world.root, 'all.planchart'))
  rmSync(module)

  const there = world.open({ dataDir: join(world.root, 'there') })
  await there.actors.add({ name: 'clash', type: 'command', argv: ['true'] })
  const { added, warnings } = await there.import(file)
  expect([added.actors.sort(), added.automationProfiles]).toEqual([['local/code', 'local/used', 'openai/m'], ['eager']])
  expect(warnings.join('\n')).toMatch(/openai\/m now stands for[^]*local\/clash differs here[^]*actor.mjs, is not here/)
  expect(at(await (await there.plans.get(plan.id)).execute())).toBe('execute/complete')
})

test('an actor keeps its description, and an ACP actor has an idle timeout unless it sets its own', async () => {
  const world = new World({ git: false })
  const file = (more: string) => world.write('actor.yaml', `name: a\ntype: acp\nargv: [x]\ndescription: Mine\n${more}`)
  const { actors } = world.open()
  expect(await actors.load(file(''))).toMatchObject({ description: 'Mine', idleTimeoutMs: 600_000 })
  expect(await actors.load(file('idle_timeout: 1h'), { update: true })).toMatchObject({ idleTimeoutMs: 3_600_000 })
})
