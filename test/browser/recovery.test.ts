import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { FAILS_UNTIL_FIXED, Shell, WAITS_UNTIL_FIXED } from '../cli/shell.ts'
import { BIN } from '../processes/built.ts'
import { until } from '../support/world.ts'
import { Tab } from './browser.ts'

function launch(...argv: string[]) {
  const child = spawn(process.execPath, [BIN, ...argv, '--format', 'json'], { stdio: ['ignore', 'pipe', 'ignore'] })
  const exited = once(child, 'exit')
  let stdout = ''
  child.stdout.on('data', (chunk) => (stdout += chunk))
  onTestFinished(async () => {
    child.kill()
    await exited
  })
  const data = async () => JSON.parse(await until(() => stdout.endsWith('\n}\n') && stdout)).data
  return { child, exited, data }
}

test('a plan that another process runs is watched, retried, rolled back from the timeline and applied', async () => {
  const shell = new Shell()
  const ui = launch('ui')
  const tab = await Tab.open((await ui.data()).url, 'desktop')
  const { page } = tab
  await tab.says('h1', 'Start your first plan')

  const waits = 'echo connecting; until test -e "$NOTES.go"; do sleep 0.02; done'
  const steps = [
    { name: 'greet', run: 'echo greet >> "$NOTES"; echo hi > greeting.txt' },
    { name: 'migrate', run: `${waits}; ${FAILS_UNTIL_FIXED} || { echo no table >&2; exit 1; }` },
    { name: 'count', run: 'echo count >> "$NOTES"; grep -c count "$NOTES" > count.txt' },
  ]
  const run = launch(...shell.job({ steps }))
  await page.locator('.plan-link').click()
  await tab.shows('execute/processing')
  await tab.says('[role=log]', 'connecting')
  await tab.offers(['Prompt', 'Cancel', 'Pause'])

  shell.write('notes.go', '', shell.root)
  await tab.shows('execute/errored')
  expect(await run.exited).toEqual([1, null])
  await tab.says('.failure.current', 'no table')
  await tab.says('.hint', 'planchart plan retry')
  await tab.offers(['Prompt', 'Cancel', 'Retry'])
  expect(await tab.texts('.event.legal')).toEqual(['RETRY', 'RESUME'])

  shell.fix()
  await tab.press('Retry')
  await tab.says('dialog', 'outside the sandbox may happen twice')
  await tab.confirm('Retry')
  await tab.shows('execute/complete')
  await tab.lists('.file > header code', ['count.txt', 'greeting.txt'])

  await page.getByRole('button', { name: /^greet step 1/ }).click()
  await tab.shows('execute/processing')
  await tab.lists('.file > header code', ['greeting.txt'])
  await tab.press('Roll back to here')
  await tab.says('dialog', 'migrate, count')
  expect(await tab.texts('dialog .files li')).toEqual(['count.txt removed'])
  await tab.confirm('Roll back')
  await tab.shows('execute/queued')
  await tab.says('li.superseded', 'count')

  await tab.press('Execute')
  await tab.shows('execute/complete')
  await tab.press('Apply')
  await tab.says('dialog [aria-label="count.txt"] .line.added', /^2$/)
  expect(shell.read('greeting.txt')).toBeNull()
  await tab.confirm('Apply')
  await tab.shows('apply/applied')
  expect([shell.read('greeting.txt'), shell.read('count.txt')]).toEqual(['hi\n', '2\n'])
  expect(shell.noted()).toEqual(['greet', 'count', 'count'])
  await tab.offers([])
})

test('a server that is frozen is told across the page within ten seconds, and the controls wait for it', async () => {
  const shell = new Shell()
  const id = await shell.unstarted({})
  const ui = launch('ui')
  const tab = await Tab.open(`${(await ui.data()).url}#/plans/${id}`)
  await tab.page.clock.install()
  await tab.page.reload()
  await tab.offers(['Prompt', 'Cancel', 'Execute'])

  ui.child.kill('SIGSTOP')
  onTestFinished(() => void ui.child.kill('SIGCONT'))
  await tab.page.clock.runFor(9000)
  expect(await tab.page.locator('.banner').boundingBox({ timeout: 1000 })).toMatchObject({ x: 0, width: 1366 })
  await tab.offers([])
  ui.child.kill('SIGCONT')
  await tab.offers(['Prompt', 'Cancel', 'Execute'])
  expect(await tab.texts('.banner')).toEqual([])
})

test('a plan whose process is killed shows as interrupted, and the page resumes it', async () => {
  const shell = new Shell()
  const tab = await Tab.on(shell.open())
  const run = launch(...shell.job({ steps: [{ name: 'wait', run: WAITS_UNTIL_FIXED }] }))
  await tab.page.locator('.plan-link').click()
  await tab.says('[role=log]', 'waiting')
  run.child.kill('SIGKILL')
  await tab.says('.failure.current', 'interrupted')
  shell.fix()
  expect(await tab.texts('.controls .primary')).toEqual(['Resume'])
  await tab.press('Resume')
  await tab.confirm('Resume')
  await tab.shows('execute/complete')
})
