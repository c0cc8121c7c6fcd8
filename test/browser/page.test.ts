import { expect, onTestFinished, test } from 'vitest'
import { serveVisualizer } from '../../scripts/visualizer/index.ts'
import { at, latch, steps, World } from '../support/world.ts'
import { Tab } from './browser.ts'

const BARE = { projects: [] }

test('at 1440×900 the whole chart is in sight and legible, and no label lies on another or on a state', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: steps('false') }, BARE)
  await plan.execute()
  const tab = await Tab.on(runtime)

  async function faults() {
    const rectsOf = (selector: string) =>
      tab.page
        .locator(selector)
        .evaluateAll((all) => all.map((each) => ({ text: each.textContent, ...each.getBoundingClientRect().toJSON() })))
    const [texts, bodies, events] = await Promise.all(
      ['.chart text', '.state .body', '.chart > .event text'].map(rectsOf),
    )
    expect(texts.length).toBeGreaterThan(80)
    const overlaps = (these, those) =>
      these.flatMap((a) =>
        those
          .filter(
            (b) => a !== b && a.left < b.right && b.left < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom,
          )
          .map((b) => `${a.text} lies on ${b.text}`),
      )
    const lost = texts.filter(({ right, bottom, height }) => right > 1440 || bottom > 900 || height < 10.5)
    return [...overlaps(texts, texts), ...overlaps(bodies, bodies), ...overlaps(events, bodies), ...lost]
  }

  await tab.says('[data-state="execute/errored"] .tally', '1')
  expect(await faults()).toEqual([])
  await tab.page.keyboard.press('j')
  await tab.shows('execute/errored')
  expect(await faults()).toEqual([])
  expect(await tab.page.locator('.arrow.taken').count()).toBe(7)
})

test('the simulator takes clicks and keys through the real chart, and the gate opens to show its verdicts', async () => {
  const tab = await Tab.on(new World({ git: false }).open())
  await tab.press('START Start the phase')
  await tab.page.getByRole('button', { name: 'Send ADMIT' }).press('Enter')
  await tab.shows('strategize/gate')
  await tab.press('CHECKED A tool is missing')
  await tab.shows('strategize/errored')

  await tab.page.getByRole('button', { name: 'Show the guards of strategize' }).press('Enter')
  await tab.says('.guards li', 'make is not on the PATH')
  expect(await tab.texts('.guards .verdict')).toEqual(['passed', 'passed', 'refused', ...Array(4).fill('passed')])
  await tab.page.keyboard.press('Escape')
  await tab.press('Send CANCEL')
  await tab.shows('strategize/cancelled')
  await tab.press('Undo')
  await tab.shows('strategize/errored')
})

test('the simulator lights each activity in turn', async () => {
  const tab = await Tab.on(new World({ git: false }).open())
  const gate = ['slot is free', 'Every guard passes']
  const step = ['A step starts', 'The step finishes']
  const journey: [string, string[]][] = [
    ['strategizing', ['Start the phase', ...gate]],
    ['preparing', ['Two steps', 'next phase', ...gate]],
    ['stepping', ['A step starts']],
    ['validating', ['The step finishes', ...step]],
    ['locking', ['validations pass', 'next phase', ...gate]],
    ['merging', ['No other plan']],
    ['validating', ['merge cleanly']],
  ]
  for (const [activity, stories] of journey) {
    for (const story of stories) await tab.page.locator('.choices button', { hasText: story }).click()
    await tab.says('[aria-label="Simulator"] .badge', activity)
    expect(await tab.texts('.activity.current')).toEqual([activity])
  }
})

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
  expect((await tab.texts('nav li strong')).slice(0, 3)).toEqual(['job', 'part', 'part'])
  expect(await tab.page.locator('nav li.child').count()).toBe(2)
  expect(await tab.page.locator('nav li').count()).toBeLessThan(40)
  await tab.page.getByLabel('State', { exact: true }).selectOption('applied')
  await tab.says('.tally-line', '2 of 203')
  await tab.page.getByLabel('State', { exact: true }).selectOption('')
  await tab.page.getByRole('searchbox').fill('TEAM=red job')
  await expect.poll(() => tab.texts('nav li strong')).toEqual(['job'])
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
  await tab.says('.notice', 'Step 1, draft, waits for your approval')
  await tab.press('Approve')
  await tab.says('.moment', 'draft')
  await tab.says('[data-state="execute/processing"] .activity.current', 'stepping')
  await tab.says('.title .badge', 'execute/processing · stepping')
  await tab.press('Pause')
  await tab.says('.controls button', 'Stop now')
  finish.open()
  await tab.shows('execute/paused')
  expect(await tab.texts('.activity.current')).toEqual([])
  await tab.press('Resume')
  await tab.says('.notice', 'It asks: Which tone?')
  await tab.press('Answer')
  await tab.page.getByLabel('Which tone?').fill('Just keep it plain')
  await tab.press('Send')
  await tab.shows('execute/complete')

  await tab.page.getByRole('tab', { name: 'Decisions' }).click()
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
  await tab.says('.facts', markup)
  await tab.says('.moment', markup)
  for (const name of ['Errors', 'Changes', 'Logs', 'Decisions']) {
    await tab.page.getByRole('tab', { name }).click()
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
  await tab.says('.connection', 'Reconnecting')
  await plan.execute()
  await tab.page.context().setOffline(false)
  await tab.shows('execute/complete')

  await first.close()
  await tab.says('.connection', 'Reconnecting')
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
