import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { Command } from 'commander'
import { afterEach, expect, test, vi } from 'vitest'
import { makeIdOptional } from '../../scripts/cli/default-plan.ts'
import { Shell } from './shell.ts'

const goTo = (folder: string) => vi.spyOn(process, 'cwd').mockReturnValue(folder)
afterEach(() => void vi.restoreAllMocks())

const steps = ['one', 'two'].map((name) => ({ name, run: `echo ${name} > ${name}.txt` }))

test('a command with no id takes the plan of the sandbox, else the newest of the project, and says which', async () => {
  const shell = new Shell()
  const older = await shell.ran(0, {
    steps,
    description: 'Count to {n}\nand stop',
    arguments: [{ name: 'n', default: '2' }],
  })
  const newer = await shell.ran(0, { steps: [], description: '' })
  const elsewhere = await shell.unstarted({ steps })
  const status = async (...id: string[]) => (await shell.json(0, 'plan', 'status', ...id)).data

  mkdirSync(join(shell.project, 'deep/clone/.git'), { recursive: true })
  goTo(join(shell.project, 'deep'))
  expect(await status()).toMatchObject({ plan_id: newer, title: 'local/job' })
  expect((await shell.run('plan', 'diff', 'last')).stderr).toBe(`Plan ${newer}  local/job\n`)
  expect((await shell.json(0, 'invariant', 'add', 'Be brief', '--plan', 'last')).data.target).toBe(newer)
  const listed = async (...flags: string[]) =>
    (await shell.json(0, 'plan', 'list', ...flags)).data.plans.map((plan: { plan_id: string }) => plan.plan_id)
  await shell.json(0, 'plan', 'cancel')
  expect(await listed('--project', '.')).toEqual([newer, older])
  expect(await listed('--state', 'open')).toEqual([elsewhere, older])
  expect(await listed('^count TO', '--limit', '1')).toEqual([older])
  expect((await shell.json(2, 'plan', 'list', 'c++')).messages[0].text).toMatch(/^The pattern must be a regular/)
  expect(await shell.text('plan', 'list', 'count')).toMatch(/FOLDER +TITLE\n.*\/project +Count to 2\n$/)

  goTo(join(shell.project, 'deep/clone'))
  expect((await shell.json(3, 'plan', 'cancel')).messages[0].text).toContain('is in no project or sandbox')
  expect(await listed('--project', '.')).toEqual([])

  goTo((await status(older)).sandbox_path)
  expect((await shell.json(0, 'plan', 'steps')).messages).toEqual([
    { level: 'info', text: `Plan ${older}: Count to 2` },
  ])
  expect(await shell.text('plan', 'steps')).toMatch(/^STEP.*\n✓ 1 +one.*\n✓ 2 +two/)
  expect(await listed('--project', '.')).toEqual([newer, older])

  for (const lone of [older.slice(-6), 'last']) {
    expect((await shell.json(2, 'plan', 'prompt', lone)).messages[0].text).toContain("Missing required argument 'text'")
  }
  expect((await shell.json(2, 'plan', 'rollback')).messages[0].text).toContain("required argument 'checkpoint'")
  expect((await shell.json(0, 'plan', 'diff', '--from', 'one', '--to', 'two')).data.files).toMatchObject([
    { path: 'two.txt' },
  ])
  shell.write('mine.txt', 'mine', process.cwd())
  expect((await shell.json(0, 'plan', 'rollback', 'one', '-y')).data.last_completed_step).toBe(0)
  expect((await shell.json(3, 'plan', 'rollback', 'two', '-y')).messages[1].text).toContain('has been rolled back')
  expect((await shell.json(0, 'plan', 'rollback', 'Edited by hand', '-y')).data.last_completed_step).toBe(1)
})

test.each([
  ['shell <id> [program...]', '-- vim a', { id: 'last', program: ['vim', 'a'] }],
  ['shell <id> [program...]', '7QX4 -- vim', { id: '7QX4', program: ['vim'] }],
  ['signal <id> <name> [json]', 'ci', { id: 'last', name: 'ci' }],
  ['signal <id> <name> [json]', '7QX4 ci', { id: '7QX4', name: 'ci' }],
  ['prompt <id> <text>', '-- 7QX4 -x', { id: '7QX4', text: '-x' }],
])('%s reads %s', (usage, line, values) => {
  const node = new Command().command(usage)
  const read = makeIdOptional(node)
  node.parse(line.split(' '), { from: 'user' })
  expect(read(line.split(' ')).values).toEqual(values)
})

test('a second undo brings nothing back unless it is named, and a cancelled plan points to the one before', async () => {
  const shell = new Shell()
  await shell.ran(0, { steps: steps.slice(0, 1) }, '--apply')
  goTo(shell.project)
  const { plan_id: undoId } = (await shell.json(0, 'plan', 'undo', '--apply')).data
  expect((await shell.json(4, 'plan', 'undo', '--apply')).messages[1].text).toContain(`plan undo ${undoId}`)
  expect(shell.read('one.txt')).toBe(null)

  await shell.text('wrap', '--project', shell.project, '--', 'true')
  expect((await shell.json(4, 'plan', 'undo')).messages[1].text).toMatch(new RegExp(`is cancelled.*${undoId}$`))
  await shell.json(0, 'plan', 'undo', undoId, '--apply')
  expect(shell.read('one.txt')).toBe('one\n')
})

test('a rollback with no checkpoint asks for one by number', async () => {
  const shell = new Shell()
  goTo(shell.project)
  await shell.text('wrap', '--project', shell.project, '--', 'touch', 'good')
  const { plan_id: id, sandbox_path: sandbox } = (await shell.json(0, 'plan', 'status')).data
  await shell.text('plan', 'shell', id, '--', 'rm', 'README.md')
  goTo(sandbox)
  const choose = (typed: string) => shell.answer(typed, 'plan', 'rollback', '--yes')
  expect([(await choose('\n')).code, (await choose('4\n')).code]).toEqual([5, 2])
  const { stdout, stderr } = await choose('2\n')
  expect(stderr).toMatch(/2 .* Added good\n +3 .* Deleted README.md\n.*\[1-3]/)
  expect(stdout).toMatch(/Rolled back to "Added good".*recreated +README.md\n$/s)
  goTo(shell.project)
  expect(await shell.text('plan', 'rollback', 'base', '--yes')).toContain(`Next: planchart plan shell ${id}`)
  await shell.json(0, 'plan', 'cancel')
  expect((await choose('1\n')).code).toBe(4)
})
