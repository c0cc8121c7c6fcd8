import { expect, test } from 'vitest'
import { World } from '../support/world.ts'
import { Tab } from './browser.ts'

test("a defined plan is on the page, and its gate lists the host's guards after the seven", async () => {
  const runtime = new World({ git: false }).open({ guards: { quota: () => true, freeze: () => 'Not <b>today</b>.' } })
  const plan = await (await runtime.define({ name: 'deploy', run() {} })).start()
  await plan.wait()
  const tab = await Tab.on(runtime, plan.id, 'desktop')
  await tab.shows('strategize/errored')
  await tab.page.getByRole('button', { name: 'Show the guards of strategize' }).press('Enter')
  await tab.says('.guards li', 'Not <b>today</b>.')
  expect(await tab.texts('.guards .verdict')).toEqual([...Array(8).fill('passed'), 'refused'])
})
