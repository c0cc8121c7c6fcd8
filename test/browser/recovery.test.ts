import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { FAILS_UNTIL_FIXED, Shell, WAITS_UNTIL_FIXED } from '../cli/shell.ts'
import { until } from '../support/world.ts'
import { Tab } from './browser.ts'

const BIN = join(import.meta.dirname, '../../dist/scripts/cli/bin.js')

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
  const tab = await Tab.open((await launch('ui').data()).url)
  const { page } = tab
  await tab.says('h2', 'Start your first plan')

  const waits = 'echo connecting; until test -e "$NOTES.go"; do sleep 0.02; done'
  const steps = [
    { name: 'greet', run: 'echo greet >> "$NOTES"; echo hi > greeting.txt' },
    { name: 'migrate', run: `${waits}; ${FAILS_UNTIL_FIXED} || { echo no table >&2; exit 1; }` },
    { name: 'count', run: 'echo count >> "$NOTES"; grep -c count "$NOTES" > count.txt' },
  ]
  const run = launch(...shell.job({ steps }))
  await page.getByRole('link', { name: /^job/ }).click()
  await tab.shows('execute/processing')
  await tab.says('[role=log]', 'connecting')
  await expect.poll(() => tab.enabled()).toEqual(['Prompt', 'Cancel', 'Pause'])

  shell.write('notes.go', '', shell.root)
  await tab.shows('execute/errored')
  expect(await run.exited).toEqual([1, null])
  await tab.says('.failure.current', 'no table')
  await tab.says('.hint', 'planchart plan retry')
  await expect.poll(() => tab.enabled()).toEqual(['Prompt', 'Cancel', 'Resume', 'Retry'])
  expect(await tab.texts('.event.legal')).toEqual(['RETRY', 'RESUME'])

  shell.fix()
  await tab.press('Retry')
  await tab.says('dialog', 'outside the sandbox may happen twice')
  await tab.press('Retry')
  await tab.shows('execute/complete')
  await expect.poll(() => tab.texts('.patch summary code')).toEqual(['count.txt', 'greeting.txt'])

  await page.getByRole('button', { name: /^greet step 1/ }).click()
  await tab.shows('execute/processing')
  await expect.poll(() => tab.texts('.patch summary code')).toEqual(['greeting.txt'])
  await tab.press('Roll back to here')
  await tab.says('dialog', 'migrate, count')
  expect(await tab.texts('dialog .files li')).toEqual(['count.txt removed'])
  await tab.press('Roll back')
  await tab.shows('execute/queued')
  await tab.says('li.superseded', 'count')

  await tab.press('Execute')
  await tab.shows('execute/complete')
  await tab.press('Apply')
  await tab.says('dialog .line.added', '+2')
  expect(shell.read('greeting.txt')).toBeNull()
  await tab.press('Apply')
  await tab.shows('apply/applied')
  expect([shell.read('greeting.txt'), shell.read('count.txt')]).toEqual(['hi\n', '2\n'])
  expect(shell.noted()).toEqual(['greet', 'count', 'count'])
  await expect.poll(() => tab.enabled()).toEqual([])
})

test('a plan whose process is killed shows as interrupted, and the page resumes it', async () => {
  const shell = new Shell()
  const tab = await Tab.on(shell.open())
  const run = launch(...shell.job({ steps: [{ name: 'wait', run: WAITS_UNTIL_FIXED }] }))
  await tab.page.getByRole('link', { name: /^job/ }).click()
  await tab.says('[role=log]', 'waiting')
  run.child.kill('SIGKILL')
  await tab.says('.failure.current', 'interrupted')
  shell.fix()
  expect(await tab.texts('.controls .primary')).toEqual(['Resume'])
  await tab.press('Resume')
  await tab.press('Resume')
  await tab.shows('execute/complete')
})
