import { expect, test } from 'vitest'
import { steps, World } from '../support/world.ts'
import { SCREENS, Tab } from './browser.ts'

const BARE = { projects: [] }

test('at 1440×900 the whole chart is in sight and legible, and no label lies on another or on a state', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: steps('false') }, BARE)
  await plan.execute()
  const tab = await Tab.on(runtime, '/', 'desktop')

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
  const tab = await Tab.on(new World({ git: false }).open(), '/simulator')
  await tab.press('START Start the phase')
  await tab.page.getByRole('button', { name: 'Send ADMIT to gate' }).press('Enter')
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

test('Enter alone walks the simulator through each activity to applied, and an arrow does what it shows', async () => {
  const tab = await Tab.on(new World({ git: false }).open(), '/simulator')
  const lit: string[] = []
  await tab.shows('strategize/queued')
  for (let presses = 0; presses < 30 && (await tab.texts('.choices :focus')).length > 0; presses++) {
    await tab.page.keyboard.press('Enter')
    lit.push(...(await tab.texts('.activity.current')).filter((activity) => activity !== lit.at(-1)))
  }
  await tab.shows('apply/applied')
  expect(lit.join(' ')).toBe('strategizing preparing stepping preparing stepping validating locking merging validating')
  expect(await tab.texts(':focus')).toEqual(['Reset'])

  await tab.press('Undo')
  await tab.press('Undo')
  for (const state of ['constrained', 'errored']) {
    await tab.press(`Send FAILED to ${state}`)
    await tab.shows(`apply/${state}`)
    expect(await tab.texts(':focus')).toEqual(['RETRY Try again'])
    await tab.press('Undo')
  }
})

test('on a laptop and a phone the chart is a strip, the diff gets the page, and the choice is remembered', async () => {
  const world = new World()
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: steps('seq 100 > numbers') })
  await plan.execute()
  const tab = await Tab.on(runtime, plan.id, 'laptop')
  const { page } = tab
  const rectOf = (selector: string) => page.locator(selector).evaluate((each) => each.getBoundingClientRect().toJSON())
  async function expectStateInView({ width, height }) {
    const { left, right, bottom } = await rectOf('[data-state="execute/complete"][aria-current]')
    expect([left >= 0, right <= width, bottom <= height]).toEqual([true, true, true])
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width)
  }

  await tab.says('.line.added', '100')
  for (const screen of [SCREENS.laptop, SCREENS.phone]) {
    await page.setViewportSize(screen)
    await expectStateInView(screen)
    expect((await rectOf('.diffs')).height).toBeGreaterThan(0.6 * screen.height)
  }
  await tab.press('Show the chart')
  await page.reload()
  await page.getByRole('group', { name: 'Statechart' }).waitFor()
  await expectStateInView(SCREENS.phone)
})
