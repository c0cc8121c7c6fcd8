import { expect, test } from 'vitest'
import { steps } from '../support/world.ts'
import { FAILS_UNTIL_FIXED, Shell } from './shell.ts'

function withIgnoredFiles() {
  const shell = new Shell()
  shell.write('.gitignore', '*.local\n')
  shell.commit()
  for (const name of ['always', 'once']) shell.write(`${name}.local`, `${name}\n`)
  return shell
}

test("run --include adds to the project's own, for that plan and its forks alone", async () => {
  const shell = withIgnoredFiles()
  await shell.json(0, 'project', 'create', 'app', '--path', shell.project, '--include', 'always.local')
  const needsBoth = { steps: steps(`${FAILS_UNTIL_FIXED} && cat always.local once.local`) }
  const id = await shell.ran(1, needsBoth, '--include', 'once.local')
  expect((await shell.json(0, 'project', 'show', 'app')).data.include).toEqual(['always.local'])

  shell.fix()
  const fork = (await shell.json(0, 'plan', 'fork', id)).data.plan_id
  await shell.json(0, 'plan', 'execute', fork)
  await shell.ran(0, { steps: steps('test -e always.local && test ! -e once.local') })
})

test.each([
  ['--project', 'run', 'job.yaml', '--project', 'a', '--project=b'],
  ['--message', 'plan', 'apply', 'X', '-m', 'one', '--message', 'two'],
  ['--state', 'plan', 'list', '--state', 'errored', '--state', 'paused'],
  ['--check', 'invariant', 'add', 'Rule', '--global', '--check', 'lint', '--check', 'test'],
  ['--data-dir', '--data-dir', 'a', 'plan', 'list', '--data-dir', 'b'],
  ['--store', 'plan', '--store', 'postgres://me:made-up@a/db', 'list', '--store', 'postgres://me:made-up@b/db'],
])('a second value for %s is refused', async (name, ...argv) => {
  const { messages } = await new Shell().json(2, ...argv)
  expect(messages[0].text).toMatch(`${name} is given twice, with different values`)
  expect(messages[0].text).not.toContain('made-up')
})

test('the same value twice drops nothing, and is taken', async () => {
  const shell = new Shell()
  const dataDirs = ['--data-dir', shell.dataDir, '--data-dir', `${shell.dataDir}/.`]
  expect((await shell.json(0, '--format', 'json', 'plan', 'list', ...dataDirs)).data).toEqual({ plans: [] })
})

test('a project that is moved keeps its settings, and an update names those that it drops', async () => {
  const shell = new Shell()
  const create = (path: string, ...flags: string[]) =>
    shell.json(0, 'project', 'create', 'app', '--path', path, ...flags)
  await create(shell.project, '--include', '.env', '--automation-profile', 'manual')
  const moved = await create(shell.root, '--update')
  expect([moved.data, moved.messages]).toMatchObject([{ include: ['.env'], automation_profile: 'manual' }, []])
  const { messages } = await create(shell.root, '--update')
  expect(messages[0].text).toContain('dropped: --include ".env" --automation-profile manual.')
})

test('run overwrites no project that has the name which it would choose', async () => {
  const shell = new Shell()
  const register = (name: string) => shell.json(0, 'project', 'create', name, '--path', shell.root, '--update')
  const runsOn = async () => (await shell.json(0, ...shell.job({ steps: steps('true') }))).data.project
  await register('project')
  const second = await runsOn()
  await register(second)
  expect(await runsOn()).not.toBe(second)
  expect((await shell.json(0, 'project', 'show', second)).data.path).toBe(shell.root)
})

test('run says so when its file takes the name of another action', async () => {
  const shell = new Shell()
  const other = shell.write('other.json', JSON.stringify({ name: 'job', steps: steps('false') }), shell.root)
  await shell.json(0, 'action', 'create', '--config', other)
  const { messages } = await shell.json(0, ...shell.job({ steps: steps('true') }))
  expect(messages[0].text).toContain(`replaced the action local/job from ${other}`)
  expect((await shell.json(0, ...shell.job({ steps: steps('echo edited') }))).messages).toEqual([])
})

test('a second --format holds, with a warning', async () => {
  const { stdout, stderr } = await new Shell().run('--format', 'yaml', 'plan', 'list', '--format', 'json')
  expect([JSON.parse(stdout).status, stderr]).toEqual(['ok', expect.stringContaining('--format is given twice')])
})
