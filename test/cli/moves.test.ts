import { rmSync } from 'node:fs'
import { expect, test } from 'vitest'
import { at, steps } from '../support/world.ts'
import { FAILS_UNTIL_FIXED, Shell } from './shell.ts'

test('an illegal move exits 4 before anything is asked, with the plan as data', async () => {
  const shell = new Shell()
  const id = await shell.ran(1, { steps: steps('false') })
  const refused = await shell.json(4, 'plan', 'apply', id)
  expect([at(refused.data), refused.messages[0].code]).toEqual(['execute/errored', 'ILLEGAL_STATE'])
  expect((await shell.answer('y\n', 'plan', 'apply', id)).stderr.split('\n')).toEqual([
    `✗ Plan ${id} cannot take "apply" in execute/errored.`,
    `  Next: planchart plan retry ${id}`,
    `    or: planchart plan retry ${id} --reload`,
    '',
  ])
  expect(await shell.text('plan', 'cancel', id, '--reason', 'Enough')).toBe(`• Plan ${id} is cancelled\n`)
  await shell.json(4, 'plan', 'retry', id)
  await shell.json(3, 'plan', 'retry', '01ARZ3NDEKTSV4RRFFQ69G5FAV')
})

test('apply shows the files and waits for a yes; once applied, it asks nothing', async () => {
  const shell = new Shell()
  const id = await shell.ran(0, { steps: steps('for n in $(seq 42); do echo $n > $n.txt; done') })
  expect((await shell.json(2, 'plan', 'apply', id)).messages[0].text).toContain('Add --yes')
  for (const typed of ['no\n', '']) {
    const { code, stderr } = await shell.answer(typed, 'plan', 'apply', id, '--branch', 'side')
    expect(code).toBe(5)
    expect(stderr).toMatch(
      /42 files:\n +added +1\.txt[^]*and 2 more\n +Answer d to see the diff.\nApply it to the branch side\?[^]*Nothing was/,
    )
  }
  expect(shell.git('status', '--porcelain')).toBe('')

  const { stdout } = await shell.answer('y\n', 'plan', 'apply', id, '--no-commit')
  expect(stdout).toContain('42 files changed and left uncommitted.')
  expect([shell.read('42.txt'), shell.git('rev-list', '--count', 'HEAD')]).toEqual(['42\n', '1'])
  await shell.json(0, 'plan', 'apply', id)
})

test('retry asks, warns once, and takes a mended file with --reload', async () => {
  const shell = new Shell()
  const id = await shell.ran(1, { steps: steps('echo 0 >> "$NOTES"', 'ehco') })
  await shell.json(2, 'plan', 'retry', id)
  const again = await shell.answer('y\n', 'plan', 'retry', id, '--from-start')
  expect([again.code, shell.noted()]).toEqual([1, ['0', '0']])
  expect(again.stderr).toContain('Every step runs again')

  shell.actionFile({ steps: steps('echo 0 >> "$NOTES"', 'echo') })
  const { status, messages, data } = await shell.json(0, 'plan', 'retry', id, '--reload', '--yes')
  expect([status, at(data), 'warnings' in data]).toEqual(['warn', 'execute/complete', false])
  expect(messages).toEqual([{ level: 'warn', text: expect.stringContaining('may repeat') }])
})

test('resume asks only in apply', async () => {
  const shell = new Shell()
  const id = await shell.ran(1, { steps: steps('echo new > new.txt', FAILS_UNTIL_FIXED) })
  expect(await shell.text('plan', 'resume', id, '--dry-run')).toMatch(/Finished +1 of 2 steps\nNext step +2 of 2/)
  shell.fix()
  await shell.json(0, 'plan', 'resume', id)
  const lock = shell.write('.git/index.lock', '')
  await shell.json(1, 'plan', 'apply', id, '--yes')
  rmSync(lock)
  await shell.json(2, 'plan', 'resume', id)
  expect((await shell.answer('y\n', 'plan', 'resume', id)).stderr).toContain('writes to your project')
  expect(shell.read('new.txt')).toBe('new\n')
})

test('rollback shows what will go before it asks', async () => {
  const shell = new Shell()
  const id = await shell.ran(0, { steps: steps('echo a > a.txt', 'echo b > b.txt') })
  const [, first, second] = (await shell.json(0, 'plan', 'checkpoints', id)).data.checkpoints
  const rollback = ['plan', 'rollback', id, first.checkpoint_id]
  const preview = await shell.text(...rollback, '--dry-run')
  expect(preview).toMatch(/would go back to "step-0".*\n {2}1 step to run again: step-1\n.*\n {4}removed {2}b\.txt\n$/)
  await shell.json(2, ...rollback)
  expect((await shell.answer('y\n', ...rollback)).stderr).toBe(`${preview}Roll back? [y/N] `)
  expect(await shell.text('plan', 'status', id)).toContain('is ready to run from step 2 of 2')
  expect(await shell.text('plan', 'checkpoints', id)).toMatch(/step-0\n.*step-1 \(superseded\)\n$/)

  expect((await shell.json(0, 'plan', 'rollback', id, second.checkpoint_id, '--yes')).data).toMatchObject({
    rollback_summary: { files_reverted: 1 },
    changes_reverted: [{ file: 'b.txt', action: 'recreated' }],
    post_rollback_state: { phase: 'execute', state: 'queued', checkpoints_remaining: 3 },
  })
  expect(await shell.text('plan', 'events', id)).toMatch(new RegExp(`checkpoint.restored +${first.checkpoint_id}`))
})

test('a conflict exits 4, and the commands that it suggests land the change', async () => {
  const shell = new Shell()
  const id = await shell.ran(0, { steps: steps('echo plan > README.md') })
  shell.write('README.md', 'mine\n')
  const refused = await shell.run('plan', 'apply', id, '--yes')
  expect(refused.code).toBe(4)
  expect(refused.stdout).toMatch(/could not be applied\n.*README\.md[^]*Next: planchart plan sync/)

  const synced = await shell.run('plan', 'sync', id)
  expect(synced.stderr).toMatch(/Resolve the conflict markers.*\n {2}README\.md\n/)
  expect(synced.stdout).toContain(`Next: planchart plan retry ${id}`)
  shell.write('README.md', 'both\n', (await shell.json(0, 'plan', 'status', id)).data.sandbox_path)
  await shell.json(0, 'plan', 'retry', id, '--yes')
  expect(shell.read('README.md')).toBe('both\n')
})

test('a plan goes through each phase by hand, and back with replan', async () => {
  const shell = new Shell()
  const id = await shell.unstarted({ steps: steps('true', 'true') })
  expect(await shell.text('plan', 'strategize', id)).toContain('has 2 steps to run')
  expect(await shell.text('plan', 'execute', id)).toContain('It changes no files.')
  expect(at((await shell.json(0, 'plan', 'replan', id, '--reason', 'Again')).data)).toBe('strategize/queued')
  await shell.json(0, 'plan', 'execute', id)
  expect(await shell.text('plan', 'apply', id, '-y')).toBe(`✓ Plan ${id} is applied\n  No files changed.\n`)
  expect(await shell.text('plan', 'events', id)).toMatch(/user_intervention: replan[^]*plan\.applied +0 files/)
})
