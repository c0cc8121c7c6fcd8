import { existsSync } from 'node:fs'
import { generateText, stepCountIs, tool } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { durableModel, durableTools } from '../../actors/agents/models/public.ts'
import { eventsOf, latch, steps, until, World } from '../support/world.ts'
import { Tab } from './browser.ts'

const BARE = { projects: [] }
const note = (name: string) => ({ name, approval: true, run: `echo ${name} >> "$NOTES"` })

/** A model that writes two files, asks to publish, and is done. */
function scriptedModel() {
  const calls = [
    ['write', { path: 'one.txt' }],
    ['write', { path: 'two.txt' }],
    ['publish', { site: 'docs.example' }],
  ]
  return new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const turn = prompt.filter(({ role }) => role === 'tool').length
      const [toolName, input] = calls[turn] ?? []
      const call = { type: 'tool-call', toolCallId: `call_${turn}`, toolName, input: JSON.stringify(input) }
      return {
        content: [toolName ? call : { type: 'text', text: 'Done' }],
        finishReason: { unified: toolName ? 'tool-calls' : 'stop' },
        usage: { inputTokens: { total: 1 }, outputTokens: { total: 1 } },
        warnings: [],
      }
    },
  })
}

test("an agent's step opens into its calls, is approved, and is rolled back to one of them", async () => {
  const world = new World()
  const undone: string[] = []
  const agent = {
    async execute(_step, ctx) {
      const tools = {
        write: tool({
          inputSchema: z.object({ path: z.string() }),
          execute: ({ path }) => void world.write(path, `${path}\n`, ctx.cwd),
        }),
        publish: tool({ inputSchema: z.object({ site: z.string() }), needsApproval: true, execute: () => 'published' }),
      }
      const loop = {
        model: durableModel(scriptedModel(), ctx),
        tools: durableTools(tools, ctx),
        stopWhen: stepCountIs(5),
      }
      return (await generateText({ ...loop, prompt: 'Publish the manual' })).text
    },
    undo: (_step, ctx) => void undone.push(...ctx.calls.map(({ name }) => name)),
  }
  const runtime = world.open({ actors: { agent } })
  const plan = await world.plan(runtime, { executionActor: 'agent', steps: [{ name: 'manual' }] })
  const { sandboxPath } = await plan.execute()
  const tab = await Tab.on(runtime, plan.id)

  await tab.says('.card .details', /site\s*docs\.example/)
  await tab.press('Approve')
  await tab.shows('execute/complete')
  await tab.lists('.inside strong', [])
  await tab.press('Calls of manual')
  const calls = ['model', 'write one.txt', 'model', 'write two.txt', 'model', 'publish', 'Approved', 'publish', 'model']
  await tab.lists('.inside strong', calls)

  await tab.chooseMoment('write two.txt')
  await tab.lists('.line.added', ['two.txt'])
  await tab.chooseMoment('write one.txt')
  await tab.lists('.line.added', ['one.txt'])
  await tab.press('Roll back to here')
  await tab.says('dialog', /as they were at write one\.txt.*Runs 1 undo.*the undo of local\/agent.*two\.txt removed/)
  await tab.confirm('Roll back')
  await tab.offers(['Prompt', 'Cancel', 'Execute'])
  await tab.lists('.inside:not(.superseded) strong', ['model', 'write one.txt'])
  expect(['one.txt', 'two.txt'].map((file) => world.read(file, sandboxPath))).toEqual(['one.txt\n', null])
  expect(undone.filter((name) => /^call_\d$/.test(name))).toEqual(['call_2', 'call_1'])
})

test('a held step is shown whole, and a click counts only for the step that was shown', async () => {
  const world = new World({ git: false })
  const runtime = world.open({ actors: { bot: { execute() {} } } })
  await runtime.actions.create({ name: 'part', description: 'A part' })
  const run = Array.from({ length: 9 }, (_, line) => `echo line ${line + 1}`).join('\n')
  const held = [
    { name: 'key', run: 'printf k-27 > "$PLAN_OUTPUT"' },
    { name: 'long', approval: true, from: ['key'], run },
    ...['second', 'third'].map(note),
    { name: 'given', approval: true, actor: 'bot', input: { regions: ['north'] } },
    { name: 'spread', approval: true, children: { plans: [{ name: 'api', action: 'part' }] } },
  ]
  const plan = await world.plan(runtime, { steps: held }, BARE)
  await plan.execute()
  const tab = await Tab.on(runtime, plan.id)
  const { page } = tab

  await tab.says('.details', run)
  await tab.says('.details', 'fromkeyk-27')
  expect(await page.locator('.details').evaluate((each) => each.scrollHeight <= each.clientHeight)).toBe(true)
  const slow = latch()
  await page.route('**/approve', (route) => slow.opened.then(() => route.continue()), { times: 1 })
  await tab.button('Approve').dblclick()
  expect(await tab.button('Approve').isEnabled()).toBe(false)
  slow.open()
  await tab.says('.card h2', 'Step 3, second')
  expect(world.noted()).toEqual([])

  // Someone else is quicker.
  await page.route('**/approve', (route) => plan.approve().then(() => route.continue()), { times: 1 })
  await tab.press('Approve')
  await tab.says('.notice', 'is not waiting on request')
  await tab.says('.card h2', 'Step 4, third')
  await tab.press('Reject')
  await page.getByLabel('Why?').fill('Not today')
  await tab.confirm('Reject')
  await tab.says('.moment', 'Rejected by visualizer: Not today')
  expect(world.noted()).toEqual(['second'])

  await tab.press('Resume')
  await tab.says('.details', 'inputregions1north')
  await plan.approve()
  await tab.says('.details', /children.*nameapiactionlocal\/part/)
})

test("a wait says what it is for and until when, and a child's is ended from its parent's page", async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const waits = [
    { name: 'settle', sleep: '2d' },
    { name: 'ci', waitFor: { signal: 'green', timeout: '3d' } },
    note('ship'),
  ]
  await runtime.actions.create({ name: 'part', description: 'A part', steps: waits })
  const plan = await world.plan(
    runtime,
    { steps: [{ name: 'all', children: { plans: [{ name: 'api', action: 'part' }] } }] },
    BARE,
  )
  const child = await runtime.plans.get((await plan.execute()).childPlans[0].planId)
  const tab = await Tab.on(runtime, plan.id)

  await tab.says('.card', /api.*Step 1, settle, sleepsUntil .*, in 2 days/)
  await tab.press('Wake now')
  await tab.says('.card', /waits for the signal “green”Until .*, in 3 days/)
  await tab.press('Send the signal')
  await tab.page.getByLabel('Its payload').fill('{ build: 7 }')
  await tab.press('Send')
  await tab.says('dialog .notice', 'The payload is not JSON')
  await tab.page.getByLabel('Its payload').fill('{ "build": [12345678901234567890] }')
  await tab.press('Send')
  await tab.says('dialog .notice', 'would lose digits')
  await tab.page.getByLabel('Its payload').fill('{ "build": 7 }')
  await tab.confirm('Send')
  await tab.press('Approve')
  await tab.lists('.children a', ['api merged'])
  await tab.press('Resume')
  await tab.shows('execute/complete')
  expect([(await child.steps()).steps[1].output, world.noted()]).toEqual([{ build: 7 }, ['ship']])
})

test('a prompt or an edit that is refused keeps what was typed, and edited steps are the ones that run', async () => {
  const world = new World({ git: false })
  const runtime = world.open({ actors: { asker: { execute: (_step, ctx) => ctx.requestInput('Which tone?') } } })
  const plan = await world.plan(
    runtime,
    { steps: [{ name: 'ask', actor: 'asker' }, ...steps('echo old >> "$NOTES"')] },
    BARE,
  )
  await plan.execute()
  const tab = await Tab.on(runtime, plan.id)
  const typed = tab.page.locator('dialog textarea')

  await tab.press('Answer')
  await typed.fill('A long and careful answer')
  await typed.press('Escape')
  await plan.prompt('Plain')
  await tab.lists('.card', [])
  await tab.press('Send')
  await tab.says('dialog .notice', 'is not waiting on request')
  expect(await typed.inputValue()).toBe('A long and careful answer')
  await tab.press('Not now')

  await tab.press('Edit the steps')
  const edited = (await typed.inputValue()).replace('old', 'new')
  await typed.fill(edited.replace('run:', 'rnu:'))
  await tab.press('Save')
  await tab.says('dialog .notice', 'rnu')
  await typed.fill((await typed.inputValue()).replace('rnu:', 'run:'))
  await tab.confirm('Save')
  await tab.says('.steps', 'echo new')
  await tab.page.locator('.controls .primary').click()
  await tab.shows('execute/complete')
  expect([world.noted(), (await eventsOf(plan, 'plan.prompted')).length]).toEqual([['new'], 1])

  await tab.chooseMoment('Before the first step')
  await tab.press('Roll back to here')
  await tab.says('dialog .caution', 'That edit is set aside')
})

test("an agent's words and tool calls stream in, and a rollback names the running step, or the steps that come back", async () => {
  const world = new World()
  const more = latch()
  const agent = {
    async execute(_step, ctx) {
      ctx.log('I will start with the notes.')
      await more.opened
      ctx.log('→ Write half.txt')
      world.write('half.txt', 'half\n', ctx.cwd)
      await new Promise((resolve) => ctx.signal.addEventListener('abort', resolve))
    },
  }
  const runtime = world.open({ actors: { agent } })
  const plan = await world.plan(runtime, { steps: [...steps('touch a', 'touch b'), { name: 'draft', actor: 'agent' }] })
  const tab = await Tab.on(runtime, plan.id)
  await tab.press('Execute')
  await tab.lists('.log .text', ['I will start with the notes.'])
  more.open()
  await tab.lists('.log .tool-call', ['Write half.txt'])
  await until(async () => existsSync(`${(await plan.status()).sandboxPath}/half.txt`))

  await tab.chooseMoment('step-0')
  await tab.press('Roll back to here')
  await tab.says('dialog .caution', 'The step draft is running')
  expect(await tab.texts('dialog .files li')).toEqual(['b removed', 'half.txt removed'])
  await tab.confirm('Roll back')
  await tab.says('li.superseded', 'step-1')

  await tab.chooseMoment('step-1')
  await tab.press('Roll forward to here')
  await tab.says('dialog', /Brings back 1 stepstep-1.*b recreated/)
  await tab.confirm('Roll forward')
  await tab.says('.facts', '2 of 3 steps')
})
