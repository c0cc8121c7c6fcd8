import { expect, test } from 'vitest'
import { at, steps } from '../support/world.ts'
import { FAILS_UNTIL_FIXED, Shell } from './shell.ts'

const note = (word: string) => `echo ${word} >> "$NOTES"`

function keyed(shell: Shell) {
  return (exitCode: number, ...commands: string[]) =>
    shell.json(exitCode, ...shell.job({ steps: steps(...commands) }, '--key', 'k'))
}

test('a key reloads where it may, and says so where it may not', async () => {
  const shell = new Shell()
  const run = keyed(shell)
  const id = (await run(1, note('old'), FAILS_UNTIL_FIXED)).data.plan_id
  shell.fix()
  const changed = await run(0, note('new'), 'true')
  expect(changed.messages.at(-1).text).toMatch(
    /kept the action as it had it\. Step "step-0" has changed.*plan rollback/,
  )
  expect((await run(0, note('new'), 'true')).messages[0].text).toContain('no reloading in execute/complete')
  expect(shell.noted()).toEqual(['old'])

  const [base] = (await shell.json(0, 'plan', 'checkpoints', id)).data.checkpoints
  await shell.json(0, 'plan', 'rollback', id, base.checkpoint_id, '--yes')
  await run(0, note('new'), 'true')
  expect(shell.noted()).toEqual(['old', 'new'])
  expect((await run(0, note('new'), 'true')).messages).toEqual([])
})

test('a key goes on after a replan, and says that a cancelled plan cannot', async () => {
  const shell = new Shell()
  const run = keyed(shell)
  const { data } = await run(0, 'true')
  await shell.json(0, 'plan', 'replan', data.plan_id)
  expect((await run(0, 'true')).data).toMatchObject({ plan_id: data.plan_id, state: 'complete', attempt: 1 })
  await shell.json(0, 'plan', 'cancel', data.plan_id)
  const refused = await run(4, 'true')
  expect(refused.messages[0].text).toContain('was cancelled, so it cannot go on. Use another key')
  expect(at(refused.data)).toBe('execute/cancelled')
})

test("an applied plan's key does not pass another repository off as done", async () => {
  const shell = new Shell()
  const job = shell.job({ steps: steps('touch new') }, '--key', 'k', '--apply')
  await shell.json(0, ...job)
  shell.write('other/README.md', '', shell.root)
  const { messages } = await shell.json(4, ...job.with(job.indexOf('--project') + 1, `${shell.root}/other`))
  expect(messages[0].text).toContain('is another repository, so use another key')
})
