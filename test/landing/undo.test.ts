import { existsSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { FAILS_UNTIL_FIXED, Shell } from '../cli/shell.ts'
import { at, World } from '../support/world.ts'
import { addOrigin, commitsOf, named } from './support.ts'

test('an undo takes back just what was applied, under later commits, and only once', async () => {
  const shell = new Shell()
  shell.write('list', 'a\nb\nc\nd\ne\n')
  shell.commit()
  const validations = [{ name: 'look', run: 'echo $(ls) $(cat list) >> "$NOTES"' }]
  const steps = named({ edit: 'printf "A\\nb\\nc\\nd\\ne\\n" > list; echo 1 > new; echo 2 > unwanted; mkdir empty' })
  const id = await shell.ran(0, { steps, validations })
  expect((await shell.json(4, 'plan', 'undo', id)).messages[0].text).toContain('only one that has been applied')
  await shell.json(0, 'plan', 'apply', id, '--yes', '--except', 'unwanted')
  expect((await shell.run('plan', 'rollback', id, 'base', '--yes')).stderr).toContain(`planchart plan undo ${id}`)
  shell.write('list', 'A\nb\nc\nd\nE\n')
  shell.write('unwanted', '2\n')
  shell.commit('Later')
  await shell.json(0, 'action', 'archive', 'job')

  const { data } = await shell.json(0, 'plan', 'undo', id)
  expect(data).toMatchObject({ phase: 'execute', state: 'complete', undo_of: id, title: 'Undo "A job"' })
  expect([shell.noted().at(-1), shell.read('new')]).toEqual(['README.md list unwanted a b c d E', '1\n'])
  const { code, stderr } = await shell.answer('y\n', 'plan', 'undo', id)
  expect([code, stderr]).toEqual([0, expect.stringContaining(data.plan_id)])
  expect(commitsOf((...args) => shell.git(...args), 'HEAD^..')).toEqual(['Undo "A job": list new'])
  expect([shell.read('list'), existsSync(join(shell.project, 'empty'))]).toEqual(['a\nb\nc\nd\nE\n', false])
  expect((await shell.json(4, 'plan', 'undo', id)).messages[0].text).toContain(`${data.plan_id} has undone it already`)
})

test.for([true, false])('what was never committed is taken back, and put back again (git: %s)', async (git) => {
  const world = new World({ git })
  const mode = () => statSync(join(world.project, 'README.md')).mode & 0o777
  const [runtime, before] = [world.open(), mode()]
  const plan = await world.plan(runtime, {
    steps: named({ edit: 'echo more >> README.md; chmod 600 README.md; touch a' }),
  })
  await plan.execute()
  await plan.apply({ noCommit: true })
  world.write('mine', 'kept')
  const { planId, applied, warnings } = await plan.undo({ apply: true })
  expect([applied?.commit, warnings, mode()]).toEqual([null, [], before])
  expect(['README.md', 'a', 'mine'].map((path) => world.read(path))).toEqual(['hello\n', null, 'kept'])
  await (await runtime.plans.get(planId)).undo({ apply: true })
  expect([world.read('README.md'), mode()]).toEqual(['hello\nmore\n', 0o600])
})

test('a conflict is resolved before any undo runs, and an undo that has run never runs again', async () => {
  const shell = new Shell()
  const steps = (undo: string) => [
    { name: 'vm', run: 'echo vm-1 > "$PLAN_OUTPUT" && echo 1 > a', undo },
    { name: 'dns', run: 'echo 2 > a', undo: 'echo dns $(cat a) >> "$NOTES"' },
  ]
  const id = await shell.ran(0, { steps: steps(FAILS_UNTIL_FIXED) }, '--apply')
  shell.write('a', 'rewritten\n')
  shell.commit()
  const { plan_id: undoId, error_message, sandbox_path } = (await shell.json(1, 'plan', 'undo', id, '--apply')).data
  expect([error_message, shell.noted()]).toEqual([expect.stringContaining('has been changed since, in: a'), []])
  rmSync(join(sandbox_path, 'a'))

  const held = (await shell.json(5, 'plan', 'undo', undoId)).data
  expect(held.waiting_for.details.input.map(({ step }) => step)).toEqual(['dns', 'vm'])
  expect((await shell.answer('y\n', 'plan', 'undo', id)).stdout).toContain('The undo of "vm" exited with code 1')
  shell.actionFile({ steps: steps('echo $(cat "$PLAN_OUTPUT" a) >> "$NOTES"') })
  await shell.json(5, 'plan', 'retry', undoId, '--reload', '--yes')
  expect((await shell.json(0, 'plan', 'undo', id, '--apply')).data).toMatchObject({ plan_id: undoId, state: 'applied' })
  expect([shell.noted(), shell.read('a')]).toEqual([['dns 2', 'vm-1 1'], null])
})

test('with no project there are only undos, which can be left for later', async () => {
  const world = new World({ git: false })
  const reasons: string[] = []
  const worker = { execute: () => 'made', undo: (_, { reason, output }) => void reasons.push(`${reason} ${output}`) }
  const action = { executionActor: 'local/worker', steps: [{ name: 'make' }] }
  const plan = await world.plan(world.open({ actors: { worker } }), action, { projects: [] })
  await plan.execute({ through: 'apply' })
  await expect((await world.open().plans.get(plan.id)).undo()).rejects.toThrow('--no-undo')
  await expect(plan.undo({ undo: false })).rejects.toThrow('nothing to undo')
  expect([at(await plan.undo({ apply: true })), reasons]).toEqual(['apply/applied', ['undo made']])
  await expect(plan.undo()).rejects.toThrow('has undone it already')
})

test('a check that only the plan made pass does not stand in the way for good', async () => {
  const shell = new Shell()
  const steps = [{ name: 'fix', run: 'echo 1 > a', undo: 'echo undone >> "$NOTES"' }]
  const id = await shell.ran(0, { steps, validations: [{ name: 'fixed', run: 'test -e a' }] }, '--apply')
  const { data } = await shell.json(1, 'plan', 'undo', id, '--apply', '--no-undo')
  expect(data.next_commands[1]).toContain(`plan undo ${data.plan_id} --no-validate`)
  await shell.json(0, 'plan', 'undo', data.plan_id, '--no-validate', '--no-undo', '--apply')
  expect([shell.read('a'), shell.noted()]).toEqual([null, []])
  await shell.json(0, 'plan', 'undo', id, '--no-validate', '--apply')
  expect(shell.noted()).toEqual(['undone'])
})

test('a plan on a branch is undone once that is merged, also on a remote', async () => {
  const world = new World()
  const origin = addOrigin(world)
  const runtime = world.open()
  await runtime.projects.create({ name: 'far', remote: origin.path })
  const plan = await world.plan(runtime, { steps: named({ one: 'touch a', two: 'touch b' }) }, { projects: ['far'] })
  await plan.execute()
  await plan.apply({ branch: 'side', commitPerStep: true })
  await expect(plan.undo()).rejects.toThrow('They were committed to the branch side')
  origin('update-ref', 'refs/heads/main', 'side')
  await plan.undo({ apply: true })
  expect(commitsOf(origin, 'main^..main')).toEqual(['Undo "A job": a b'])
})
