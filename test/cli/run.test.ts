import { rmSync } from 'node:fs'
import { expect, test } from 'vitest'
import { at, steps } from '../support/world.ts'
import { FAILS_UNTIL_FIXED, Shell } from './shell.ts'

const WRITES = { steps: steps('echo new > new.txt') }

test('progress and output go to stderr, and what changed to stdout', async () => {
  const shell = new Shell()
  const validations = [
    { name: 'tests', run: 'printf passed' },
    { name: 'lint', run: 'false', mode: 'informational' },
  ]
  const action = { setup: 'echo ready', steps: steps('echo new > new.txt && echo wrote', 'rm README.md'), validations }
  const { code, stdout, stderr } = await shell.run(...shell.job(action))
  const [id] = /\w{26}/.exec(stderr) ?? []
  expect(code).toBe(0)
  expect(stderr.replaceAll(/ {2}[\d.]+m?s$/gm, '').split('\n')).toEqual([
    `Plan ${id}  A job, on local/project`,
    '▸ setup',
    '  │ ready',
    '▸ 1/2 step-0',
    '  │ wrote',
    '✓ 1/2 step-0',
    '▸ 2/2 step-1',
    '✓ 2/2 step-1',
    '▸ tests',
    '  │ passed',
    '✓ validation tests',
    '! validation lint',
    '! Validation "lint" exited with code 1. It is only informational.',
    '',
  ])
  expect(stdout.split('\n')).toEqual([
    `✓ Plan ${id} is ready to apply`,
    '  It changes 2 files:',
    '    deleted  README.md',
    '    added    new.txt',
    `  Next: planchart plan apply ${id}`,
    '',
  ])
  expect(shell.git('status', '--porcelain')).toBe('')
})

test('a failure says what happened, what is safe and what to type', async () => {
  const shell = new Shell()
  const { code, stdout } = await shell.run(...shell.job({ steps: steps('true', 'true', 'seq 30; exit 3', 'true') }))
  const [id] = /\w{26}/.exec(stdout) ?? []
  expect(code).toBe(1)
  expect(stdout.split('\n')).toEqual([
    `✗ Plan ${id} stopped in execute at step 3 of 4`,
    '  Step "step-2" exited with code 3',
    ...Array.from({ length: 10 }, (_, index) => `    │ ${21 + index}`),
    '  Steps 1–2 are checkpointed. Your project is unchanged.',
    '  Remove the cause, then retry. Finished steps do not run again.',
    `  Next: planchart plan retry ${id}`,
    `    or: planchart plan retry ${id} --reload`,
    '',
  ])
})

test('bad input stores nothing at all', async () => {
  const shell = new Shell()
  const action = { ...WRITES, arguments: [{ name: 'count', type: 'integer', required: true }] }
  const good = ['--arg', 'count=1']
  for (const [exitCode, cause, ...flags] of [
    [2, 'Give it with --arg count=VALUE'],
    [2, 'Argument count', '--arg', 'count=many'],
    [2, 'does not exist', ...good, '--project', `${shell.root}/nowhere`],
    [2, 'must not be empty', ...good, '--include', ''],
    [2, '--message must not be empty', ...good, '--apply', '--message', ''],
    [2, 'not a valid name', ...good, '--apply', '--branch', 'a..b'],
    [4, 'already has a branch', ...good, '--apply', '--branch', 'main'],
  ] as const) {
    expect((await shell.json(exitCode, ...shell.job(action, ...flags))).messages[0].text).toContain(cause)
  }
  await shell.json(2, ...shell.job({ ...WRITES, automation_profile: 'reckless' }))
  for (const kind of ['action', 'project', 'plan']) {
    expect((await shell.json(0, kind, 'list')).data).toEqual({ [`${kind}s`]: [] })
  }
})

test('--include brings ignored files in, and --apply commits with --message', async () => {
  const shell = new Shell()
  shell.write('.gitignore', '.env\n')
  shell.commit()
  shell.write('.env', 'local\n')
  const flags = ['--include', '.env', '--include', '*.local', '--apply', '--message', 'Copy it']
  const stdout = await shell.text(...shell.job({ steps: steps('cp .env copy.txt') }, ...flags))
  expect(stdout).toContain(`1 file changed in commit ${shell.git('rev-parse', '--short=7', 'HEAD')} on main.`)
  expect([shell.read('copy.txt'), shell.git('log', '-1', '--format=%s')]).toEqual(['local\n', 'Copy it'])
})

test('--branch holds also where the profile applies by itself, and the key makes a second run do nothing', async () => {
  const shell = new Shell()
  const flags = ['--apply', '--branch', 'side', '--key', 'once']
  const id = await shell.ran(0, { ...WRITES, automation_profile: 'ci' }, ...flags)
  expect(await shell.ran(0, WRITES, ...flags)).toBe(id)
  expect([shell.git('show', 'side:new.txt'), shell.git('rev-list', '--count', 'side')]).toEqual(['new', '2'])
  expect(shell.read('new.txt')).toBeNull()
})

test('a key carries its plan on from a failure in each phase', async () => {
  const shell = new Shell()
  const action = { steps: steps('echo 0 >> "$NOTES"; echo new > new.txt', FAILS_UNTIL_FIXED) }
  const again = async (exitCode: number) =>
    (await shell.json(exitCode, ...shell.job(action, '--key', 'nightly', '--apply'))).data

  await shell.json(0, 'action', 'create', '--config', shell.actionFile(action))
  await shell.json(0, 'project', 'create', 'app', '--path', shell.project)
  const id = (await shell.json(0, 'plan', 'use', 'job', 'app', '--key', 'nightly')).data.plan_id
  await shell.json(0, 'action', 'archive', 'job')
  expect(at(await again(1))).toBe('strategize/errored')
  await shell.json(0, 'action', 'restore', 'job')
  expect(at(await again(1))).toBe('execute/errored')
  shell.fix()
  const lock = shell.write('.git/index.lock', '')
  expect(at(await again(1))).toBe('apply/errored')
  rmSync(lock)
  expect(await again(0)).toMatchObject({ plan_id: id, state: 'applied', attempt: 4 })
  expect([shell.noted(), shell.read('new.txt')]).toEqual([['0'], 'new\n'])
})

test('a key does not approve a held step', async () => {
  const shell = new Shell()
  const job = shell.job({ ...WRITES, automation_profile: 'review' }, '--key', 'held', '--apply')
  const { data, status } = await shell.json(5, ...job)
  expect([status, data.waiting_for.reason]).toEqual(['warn', 'approval'])
  expect(await shell.run(...job)).toMatchObject({
    code: 5,
    stdout: expect.stringContaining('waits for approval of step 1 of 1'),
  })
  await shell.json(0, 'plan', 'resume', data.plan_id)
  expect(at((await shell.json(0, ...job)).data)).toBe('apply/applied')
})

test('on a terminal it shows what changed, and applies only on a yes', async () => {
  const shell = new Shell()
  const declined = await shell.answer('\n', ...shell.job(WRITES))
  expect(declined.stderr).toMatch(/added {2}new\.txt\n.*\nApply it to your project\? \[y\/N\] $/)
  expect(declined).toMatchObject({ code: 0, stdout: expect.stringMatching(/plan diff \w+\n.*plan apply/) })
  expect(shell.read('new.txt')).toBeNull()

  expect((await shell.answer('Yes\n', ...shell.job(WRITES))).code).toBe(0)
  expect(shell.read('new.txt')).toBe('new\n')
})
