import { expect, test } from 'vitest'
import { Shell, start } from './shell.ts'

const steps = [{ name: 'one', run: 'true' }]

test('the commands, flags and profile names of CleverAgents work', async () => {
  const shell = new Shell()
  const texts = async (...flags: string[]) =>
    (await shell.json(0, 'invariant', 'list', ...flags)).data.invariants.map(({ text }: { text: string }) => text)
  const create = ['project', 'create', 'site', '--path', shell.project, '--update', '--invariant', 'Be kind']
  await shell.json(2, ...create, '--invariant', ' ')
  await shell.json(0, ...create)
  await shell.json(0, ...create)
  await shell.json(0, 'invariant', 'add', 'Use tabs', '-g')
  const id = await shell.unstarted({ steps }, '-p', 'site', '--invariant', 'Be brief', '--automation-profile', 'auto')
  await shell.json(2, 'plan', 'use', 'job', 'site', '-p', 'other')
  expect([await texts('--global'), await texts('-p', 'site'), await texts('--action', 'job')]).toEqual([
    ['Use tabs'],
    ['Be kind'],
    [],
  ])
  expect(await texts('--effective', '--plan', id)).toEqual(['Be brief', 'Be kind', 'Use tabs'])

  expect((await shell.json(0, 'plan', 'execute', id)).data).toMatchObject({
    project: 'local/site',
    automation_profile: 'trusted',
  })
  expect((await shell.json(0, 'plan', 'rollback', id, 'base', '-d')).data.state).toBe('complete')
  expect(await shell.json(0, 'plan', 'revert', id, '-r', 'Again', '-y')).toMatchObject({
    command: 'plan replan',
    data: { phase: 'strategize' },
  })
  expect(await shell.text('plan', 'list', '--format', 'table')).toMatch(/^PLAN/)
  expect((await start(['plan', 'list'], { env: { PLANCHART_FORMAT: 'color' } }).done).stdout).toContain('\x1b[')

  const profile = (...words: string[]) => shell.json(0, 'automation-profile', ...words)
  await profile('default', 'supervised')
  expect((await profile('list')).data.default).toBe('manual')
  await shell.json(2, 'automation-profile', 'remove', 'full-auto')
  await profile('add', '--config', shell.write('mine.yaml', 'name: full-auto', shell.root))
  expect((await profile('show', 'full-auto')).data).toMatchObject({ name: 'full-auto', apply: 'ask' })
})

test('an action that is not reusable makes one plan, which runs', async () => {
  const shell = new Shell()
  const action = { steps, reusable: false, state: 'available' }
  const names = async (state: string) => (await shell.json(0, 'action', 'list', '--state', state)).data.actions.length
  await shell.json(0, 'action', 'create', '--config', shell.actionFile(action))
  const { plans } = shell.open()
  const rivals = await Promise.allSettled([plans.use('job'), plans.use('job')])
  const [made, ...others] = rivals.flatMap((rival) => (rival.status === 'fulfilled' ? [rival.value] : []))
  expect([others, await names('archived'), await names('available')]).toEqual([[], 1, 0])
  expect((await made?.execute())?.state).toBe('complete')
  expect((await shell.json(4, ...shell.job(action))).messages[0].text).toContain('archived, as it is not reusable')

  const register = async (state: string) =>
    (await shell.json(0, 'action', 'create', '--update', '--config', shell.actionFile({ state }))).data.archived
  expect([await register('archived'), await register('available'), await register('archived')]).toEqual([
    true,
    false,
    true,
  ])
  await shell.json(0, 'action', 'restore', 'job')
  expect(await register('archived')).toBe(false)
})

test.each([
  ['action create', 'estimation_actor: x', '"budget"'],
  ['action create', 'inputs_schema: {}', '"arguments"'],
  ['action create', 'memory: true', 'is not a known key'],
  ['actor add', 'options: {}', '"provider_options"'],
  ['automation-profile add', 'create_tool: 0.7', 'Use "execute"'],
  ['automation-profile add', 'select_tool: 1', 'Use "apply"'],
])('%s refuses %s, and says what to use', async (command, line, advice) => {
  const shell = new Shell()
  const file = shell.write('theirs.yaml', `name: theirs\n${line}\n`, shell.root)
  const { messages } = await shell.json(2, ...command.split(' '), '--config', file)
  expect(messages[0].text.split('\n').at(-1)).toMatch(new RegExp(`theirs.yaml, line 2.*${advice}`))
})
