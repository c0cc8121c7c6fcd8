import { expect, test } from 'vitest'
import { steps } from '../support/world.ts'
import { Shell } from './shell.ts'

test('an action is registered, shown, archived and restored', async () => {
  const shell = new Shell()
  const file = shell.actionFile({
    arguments: [
      { name: 'version', type: 'string', required: true, description: 'The new one' },
      { name: 'count', type: 'integer', default: 3 },
    ],
    steps: steps('npm version'),
    validations: [{ name: 'lint', run: 'npm run lint', mode: 'informational' }],
    invariants: ['Keep the API'],
  })
  expect(await shell.text('action', 'list')).toContain('no actions yet')
  expect(await shell.text('action', 'create', '--config', file)).toContain('plan use local/job PROJECT --arg version=')
  await shell.json(4, 'action', 'create', '--config', file)
  expect((await shell.text('action', 'show', 'job')).split('\n')).toEqual([
    'Action       local/job',
    'Description  A job',
    `File         ${file}`,
    'Arguments    version  string, required    The new one',
    '             count    integer, default 3',
    'Steps        step-0  npm version',
    'Validations  lint  npm run lint (informational)',
    'Invariants   Keep the API',
    'Actors       builtin/steps, builtin/shell',
    '',
  ])
  expect(await shell.text('action', 'archive', 'job')).toBe('✓ Archived local/job\n')
  expect(await shell.text('action', 'list')).toContain('local/job (archived)  A job')
  await shell.json(4, 'plan', 'use', 'job', '--arg', 'version=1')
  expect(await shell.text('action', 'restore', 'job')).toBe('✓ Restored local/job\n')
  expect(await shell.text('plan', 'use', 'job', '--arg', 'version=1')).toContain('is ready to run')
  expect((await shell.json(3, 'action', 'show', 'jbo')).messages[0].text).toContain('Did you mean local/job?')
})

test('a project is registered, updated and forgotten', async () => {
  const shell = new Shell()
  const create = ['project', 'create', 'app', '--path', shell.project]
  expect(await shell.text(...create)).toContain(`Registered the project local/app at ${shell.project}`)
  await shell.json(4, ...create)
  await shell.json(2, ...create, '--update', '--automation-profile', 'reckless')
  await shell.json(0, ...create, '--update', '--automation-profile', 'ci', '--include', '.env', '--include', 'vendor')
  expect(await shell.text('project', 'show', 'app')).toBe(
    `Project  local/app\nPath     ${shell.project}\nInclude  .env\n         vendor\nProfile  ci\n`,
  )
  expect(await shell.text('project', 'list')).toBe(`PROJECT    PATH\nlocal/app  ${shell.project}\n`)
  expect(await shell.text('project', 'delete', 'app')).toContain('is untouched')
  await shell.json(3, 'project', 'show', 'app')
})

test('invariants are added, listed as they hold for a plan, and removed', async () => {
  const shell = new Shell()
  const id = await shell.unstarted({})
  expect(await shell.text('invariant', 'add', 'Use tabs', '--global', '--key', 'indent')).toContain('(global)')
  const { data: narrow } = await shell.json(0, 'invariant', 'add', 'Use spaces', '--plan', id, '--key', 'indent')
  await shell.json(0, 'invariant', 'add', 'Be kind', '--global', '--non-overridable')
  expect((await shell.json(0, 'invariant', 'list', '--effective', '--plan', id)).data.invariants).toMatchObject([
    { text: 'Be kind', scope: 'global', key: null, non_overridable: true },
    { text: 'Use spaces', scope: 'plan', key: 'indent' },
  ])
  expect(await shell.text('invariant', 'remove', narrow.id)).toBe('✓ Removed the invariant "Use spaces"\n')
  expect(await shell.text('invariant', 'list')).toMatch(/indent +Use tabs\n.*global, non-overridable +Be kind\n$/)
})
