import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { serveVisualizer, visualizerHandler } from '../../scripts/visualizer/index.ts'
import { at, latch, steps, World } from '../support/world.ts'
import { Tab } from './browser.ts'

const BARE = { projects: [] }

test('the list puts children under their parent, filters, and holds only the rows in sight', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  await runtime.actions.create({ name: 'part', description: 'A part' })
  await Promise.all(Array.from({ length: 200 }, () => runtime.plans.use('part')))
  const children = { plans: ['a', 'b'].map((name) => ({ name, action: 'part' })) }
  const parent = await world.plan(runtime, { steps: [{ name: 'all', children }] }, { ...BARE, labels: { team: 'red' } })
  await parent.execute()

  const tab = await Tab.on(runtime)
  await tab.says('.tally-line', '203 plans')
  expect((await tab.texts('nav li strong')).slice(0, 3)).toEqual(['A job', 'a: A part', 'b: A part'])
  expect(await tab.page.locator('nav li.child').count()).toBe(2)
  expect(await tab.page.locator('nav li').count()).toBeLessThan(40)
  await tab.page.getByLabel('State', { exact: true }).selectOption('applied')
  await tab.says('.tally-line', '2 of 203')
  await tab.page.getByLabel('State', { exact: true }).selectOption('')
  await tab.page.getByRole('searchbox').fill('TEAM=red job')
  await expect.poll(() => tab.texts('nav li strong')).toEqual(['A job'])
})

test('the inbox has what waits for a person, and the filter matches exactly and lives in the address', async () => {
  const world = new World({ git: false })
  const runtime = world.open({ actors: { asker: { execute: (_step, ctx) => ctx.requestInput('Which tone?') } } })
  for (const name of ['web', 'web-admin']) await runtime.projects.create({ name, path: world.project })
  const actions = {
    Ready: { steps: steps('true') },
    Failed: { steps: steps('false') },
    Asking: { executionActor: 'asker', steps: [{ name: 'ask' }] },
    Held: { steps: [{ name: 'deploy', run: 'true', approval: true }] },
    Asleep: { steps: [{ name: 'nap', sleep: '1d' }] },
  }
  const plans = []
  for (const [description, action] of Object.entries(actions)) {
    plans.push(await world.plan(runtime, { description, ...action }, BARE))
    await plans.at(-1).execute()
  }
  await world.plan(runtime, { description: 'Site' }, { projects: ['web'], labels: { ticket: 'T-1' } })
  await world.plan(runtime, { description: 'Admin' }, { projects: ['web-admin'], labels: { ticket: 'T-14' } })
  const tab = await Tab.on(runtime)
  const { page } = tab

  await tab.lists('.inbox strong', ['Held', 'Asking', 'Failed', 'Ready'])
  expect(await tab.texts('.inbox .badge')).toEqual(['Approval', 'Question', 'Failed', 'Ready to apply'])
  await tab.says('.inbox .note', 'Which tone?')
  await expect.poll(() => page.title()).toBe('(4) Planchart')
  await plans[0].apply()
  await expect.poll(() => page.title()).toBe('(3) Planchart')
  await plans[1].rollback('base')
  await tab.lists('.inbox .badge', ['Approval', 'Question', 'Ready to run'])

  await tab.press('List the plans in execute/paused')
  await tab.lists('nav li strong', ['Asleep', 'Held', 'Asking'])
  await page.getByRole('searchbox').fill('web')
  await tab.lists('nav li span', ['web-admin · queued', 'web · queued'])
  await page.getByRole('searchbox').fill('project:web')
  await tab.lists('nav li strong', ['Site'])
  await page.getByRole('searchbox').fill('ticket=T-1')
  await page.getByRole('link', { name: /^Site/ }).click()
  expect(page.url()).toMatch(/#\/plans\/\w+\?q=ticket=T-1$/)
  await page.reload()
  await tab.lists('nav li strong', ['Site'])
})

test("a host's actors run from the page, which approves, pauses, answers, reports and cancels", async () => {
  const world = new World({ git: false })
  const finish = latch()
  const runtime = world.open({
    actors: {
      'local/writer': {
        async execute({ name }, ctx) {
          if (name === 'draft') await finish.opened
          else ctx.requestInput('Which tone?')
          ctx.reportUsage({ inputTokens: 1000, outputTokens: 200 })
          ctx.decide({ question: 'How long?', choice: 'One page' })
        },
      },
    },
  })
  const action = { executionActor: 'local/writer', steps: [{ name: 'draft', approval: true }, { name: 'ask' }] }
  const plan = await world.plan(runtime, action, BARE)
  const tab = await Tab.on(runtime, plan.id)

  await tab.press('Execute')
  await tab.says('.card', 'Step 1, draft, waits for your approval')
  await tab.press('Approve')
  await tab.says('.moment', 'draft')
  await tab.says('.strip [aria-current]', 'processing · stepping')
  await tab.says('.title .badge', 'execute/processing · stepping')
  await tab.press('Pause')
  await tab.says('.controls button', 'Stop now')
  finish.open()
  await tab.shows('execute/paused')
  await tab.press('Resume')
  await tab.says('.card', 'Which tone?')
  await tab.press('Answer')
  await tab.page.getByLabel('Which tone?').fill('Just keep it plain')
  await tab.confirm('Send')
  await tab.shows('execute/complete')

  await tab.openPanel('Decisions')
  await tab.says('.tree .tree', 'How long? One page')
  await tab.page.keyboard.press('ArrowRight')
  await tab.says('.figures', '2,400')
  await tab.page.getByRole('slider').press('Home')
  await tab.shows('strategize/queued')

  await tab.press('Cancel')
  expect(at(await plan.status())).toBe('execute/complete')
  await tab.press('Cancel the plan')
  await tab.shows('execute/cancelled')
})

test('names, logs, errors and diffs that hold markup are shown as text', async () => {
  const world = new World()
  const runtime = world.open()
  const markup = '<img id=loose src=x>'
  const script = `echo '${markup}' | tee '${markup}'`
  const action = { description: markup, steps: [{ name: markup, run: script }, ...steps(`${script}; false`)] }
  const plan = await world.plan(runtime, action, { labels: { note: markup } })
  await plan.execute()
  const tab = await Tab.on(runtime, plan.id)
  for (const selector of ['h1', '.facts', 'nav']) await tab.says(selector, markup)
  await tab.says('.moment', markup)
  for (const name of ['Errors', 'Changes', 'Steps', 'Logs', 'Decisions']) {
    await tab.openPanel(name)
    await tab.says(`.panel-${name.toLowerCase()}`, markup)
    expect(await tab.page.locator('#loose').count()).toBe(0)
  }
})

test('it reconnects by itself and catches up, and says so when its token no longer holds', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const plan = await world.plan(runtime, {}, BARE)
  const first = await serveVisualizer(runtime)
  const tab = await Tab.open(`${first.url}#/plans/${plan.id}`)
  await tab.shows('strategize/queued')

  // A tab that is hidden drops its connection, as a laptop that sleeps does.
  const hide = (hidden: boolean) =>
    tab.page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true })
      document.dispatchEvent(new Event('visibilitychange'))
    }, hidden)
  await hide(true)
  await tab.page.context().setOffline(true)
  await hide(false)
  await tab.says('.banner', 'The server does not answer')
  await tab.offers([])
  await plan.execute()
  await tab.page.context().setOffline(false)
  await tab.shows('execute/complete')

  await first.close()
  await tab.says('.banner', 'The server does not answer')
  const second = await serveVisualizer(runtime, { port: Number(new URL(first.url).port) })
  onTestFinished(() => second.close())
  await tab.says('.empty', 'This address no longer opens the page')
})

test("it follows the system's theme until told otherwise", async () => {
  const { page } = await Tab.on(new World({ git: false }).open())
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor)
  await page.emulateMedia({ colorScheme: 'dark' })
  expect(await background()).toBe('rgb(17, 19, 24)')
  await page.getByRole('button', { name: 'Switch between light and dark' }).click()
  await page.reload()
  expect(await background()).toBe('rgb(255, 255, 255)')
})

test("under a host's path and behind its login, the page works with no token", async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: [{ name: 'deploy', run: 'true', approval: true }] }, BARE)
  await plan.execute()
  const page = visualizerHandler(runtime, {
    basePath: '/admin/plans',
    authorize: ({ headers }) => headers.cookie === 'user=ops' && { name: 'ops' },
  })
  const server = createServer((request, response) =>
    page(request, response, () =>
      response.writeHead(302, { 'set-cookie': 'user=ops', location: '/admin/plans' }).end(),
    ),
  )
  onTestFinished(() => server.close().closeAllConnections())
  await once(server.listen(0, '127.0.0.1'), 'listening')

  const tab = await Tab.open(`http://127.0.0.1:${server.address().port}/login`)
  await tab.page.locator('.inbox a').click()
  await tab.press('Approve')
  await tab.says('.moment', 'Approved by ops')
})
