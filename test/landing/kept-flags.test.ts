import { expect, test } from 'vitest'
import { FAILS_UNTIL_FIXED, Shell } from '../cli/shell.ts'

const action = { steps: [{ name: 'edit', run: `touch new && ${FAILS_UNTIL_FIXED}` }] }
const flags = ['--apply', '--branch', 'review', '--verify']

test('the flags of a run that failed are in the advice and the offer, and an apply without them says so', async () => {
  const shell = new Shell()
  const id = await shell.ran(1, action, ...flags)
  shell.fix()
  const { data } = await shell.json(0, 'plan', 'retry', id, '--yes')
  expect(data.next_commands).toEqual([`planchart plan apply ${id} --branch review --verify`])
  expect((await shell.answer('n\n', 'plan', 'apply', id)).stderr).toContain('with --branch review --verify, which')
  expect((await shell.answer('n\n', 'plan', 'apply', id, '--branch', 'b')).stderr).toContain('with --verify, which')
  expect((await shell.answer('y\n', 'plan', 'shell', id, '--', 'true')).stderr).toContain('to the branch review?')
  expect([shell.read('new'), shell.git('show', '--format=', '--name-only', 'review')]).toEqual([null, 'new'])
})

test('a retry says first that it will go on to apply, and how', async () => {
  const shell = new Shell()
  const id = await shell.ran(1, action, ...flags, '--automation-profile', 'ci')
  const retry = async () => (await shell.answer('n\n', 'plan', 'retry', id)).stderr
  expect(await retry()).toContain('applied without a question, with --branch review --verify.')
  shell.fix()
  shell.git('branch', 'review')
  await shell.run('plan', 'retry', id, '--yes')
  expect(await retry()).toContain('It applies with --branch review --verify.')
  const { stderr } = await shell.answer('n\n', 'plan', 'apply', id)
  expect([stderr.includes('would be applied anew'), stderr.includes('✗')]).toEqual([true, false])
})
