import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { until } from '../support/world.ts'
import { Shell, start, WAITS_UNTIL_FIXED } from './shell.ts'

function folders(shell: Shell, ...names: string[]) {
  return names.map(
    (name) => mkdirSync(join(shell.root, name), { recursive: true }) && join(shell.root, name),
  ) as string[]
}

test('a second run with the key redoes only what failed, also among folders of one name', async () => {
  const shell = new Shell()
  const [good, bad] = folders(shell, 'a/api', 'b/api') as [string, string]
  shell.write('broken', '', bad)
  const run = 'mkdir "$NOTES.busy"; echo ran >> "$NOTES"; sleep 0.1; rmdir "$NOTES.busy"; echo new > new.txt'
  const check = '! test -e broken || test -e "$NOTES.fixed"'
  const file = shell.actionFile({
    shell: 'bash',
    steps: [
      { name: 'edit', run },
      { name: 'check', run: check },
    ],
  })
  const flags = ['--jobs', '1', '--key', 'night', '--apply']

  const { code, stdout, stderr } = await shell.run('run', file, '--each', good, bad, `${good}/`, ...flags)
  expect(code).toBe(1)
  expect(stderr).toContain(`${bad} ✗ 2/2 check`)
  expect(
    stdout
      .replaceAll(shell.root, '')
      .replaceAll(/\w{26}/g, 'ID')
      .split('\n'),
  ).toEqual([
    expect.stringMatching(/^FOLDER +PLAN +STATE +STEPS +RESULT$/),
    '✓ /a/api  ID  apply/applied    2/2    1 file changed and left uncommitted.',
    '✗ /b/api  ID  execute/errored  1/2    Step "check" exited with code 1',
    '',
    '1 of 2 folders succeeded. Next:',
    '  planchart plan retry ID  # /b/api',
    '',
  ])

  shell.fix()
  const { data } = await shell.json(0, 'run', ...flags, '--each', bad, '--each', good, file)
  expect(data.plans).toMatchObject([
    { folder: bad, state: 'applied', exit_code: 0, attempt: 2 },
    { folder: good, state: 'applied', exit_code: 0, attempt: 1 },
  ])
  expect(readFileSync(join(shell.root, 'notes'), 'utf8')).toBe('ran\nran\n')
  expect(existsSync(join(bad, 'new.txt'))).toBe(true)
})

test('Ctrl-C pauses the plans that run, starts no more, and still gives the table', async () => {
  const shell = new Shell()
  const file = shell.actionFile({ steps: [{ name: 'wait', run: WAITS_UNTIL_FIXED }] })
  const cli = start(['run', file, '--each', ...folders(shell, 'a', 'b', 'c'), '--jobs', '2', '--format', 'json'])
  await until(() => cli.output.stderr.split('│ waiting').length === 3)
  cli.send('SIGINT')
  const { code, stdout } = await cli.done
  const paused = { state: 'paused', waiting_for: { reason: 'command' } }
  expect([code, JSON.parse(stdout).data.plans]).toMatchObject([130, [paused, paused, { state: 'queued' }]])
})

test('bad input stores nothing, and one refused folder stops no other', async () => {
  const shell = new Shell()
  const [one, two] = folders(shell, 'one', 'two') as [string, string]
  const file = shell.actionFile({ reusable: false, steps: [{ name: 'held', run: 'true', approval: true }] })
  for (const flags of [
    ['--each', one, `${one}-missing`],
    ['--each', one, '--project', two],
    ['--each', one, two, '--automation-profile', 'reckless'],
    ['--jobs', '2'],
  ]) {
    await shell.json(2, 'run', file, ...flags)
  }
  expect((await shell.json(0, 'project', 'list')).data.projects).toEqual([])
  expect((await shell.json(4, 'run', file, '--each', one, two)).data.plans).toMatchObject([
    { state: 'paused', exit_code: 5, error: null },
    { plan_id: null, exit_code: 4, error: expect.stringContaining('archived') },
  ])
})

test('a key says what it keeps in place of what was given, but no value', async () => {
  const shell = new Shell()
  const action = { arguments: [{ name: 'n', type: 'integer' }, { name: 'token' }] }
  const run = (...flags: string[]) => shell.json(0, ...shell.job(action, '--key', 'k', ...flags))
  expect((await run('--arg', 'n=1', '--automation-profile', 'trusted')).data.automation_profile).toBe('trusted')
  expect((await run('--arg', 'n=01')).messages).toEqual([])
  const { messages } = await run('--arg', 'n=2', '--arg', 'token=hush', '--label', 'a=b', '--automation-profile', 'ci')
  expect(messages[0].text).toContain('its own argument n, argument token, label a, automation profile (trusted). What')
  expect((await shell.json(0, 'plan', 'use', 'other', '--key', 'k', '--arg', 'n=x')).messages[0].text).toContain(
    'its own action (local/job), argument n.',
  )
})
