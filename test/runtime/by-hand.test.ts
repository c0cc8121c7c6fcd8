import { execFile } from 'node:child_process'
import { existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test, vi } from 'vitest'
import { levelStore } from '../../store/level/index.ts'
import { at, steps, until, World } from '../support/world.ts'

test('a blank plan is set up but not checked when it opens, and lands what is written there', async () => {
  const world = new World()
  world.write('.planchart.yaml', 'setup: echo setup >> "$NOTES"\nchecks: [exit 1]\n')
  const check = 'echo check >> "$NOTES"; test -e done'
  const plan = await world.open().plans.blank({ project: world.project, description: 'Finish it', checks: [check] })
  await expect(plan.path()).rejects.toThrow('has no sandbox yet')
  const { sandboxPath, validated } = await plan.open()
  expect([validated, world.noted(), await plan.path()]).toEqual([false, ['setup'], { path: sandboxPath }])

  expect((await plan.validate()).errorDetails.errorCategory).toBe('validation')
  world.write('done', '', sandboxPath)
  expect(await plan.validate()).toMatchObject({ state: 'complete', validated: true, warnings: [] })
  expect(await plan.checkpoint({ label: 'good' })).toMatchObject({ validated: true })
  await plan.apply()
  expect([world.noted(), world.git('log', '-1', '--format=%s')]).toEqual([['setup', 'check', 'check'], 'Finish it'])
  await expect(plan.checkpoint()).rejects.toThrow('is applied, and its sandbox is gone')
})

test('a blank plan that is refused leaves nothing behind', async () => {
  const world = new World({ git: false })
  const { plans, actions } = world.open()
  await expect(plans.blank({ project: join(world.root, 'none'), description: 'x' })).rejects.toThrow('does not exist')
  await expect(plans.blank({ description: 'x', checks: [' '] })).rejects.toThrow('checks[0] must not be empty')
  expect([readdirSync(join(world.dataDir, 'prompts')), await actions.list()]).toEqual([[], []])
})

test('a checkpoint is named for its files or by its label, and a lost sandbox is made from it', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('true') })
  await expect(plan.open()).rejects.toThrow(`no sandbox yet. Next: planchart plan execute ${plan.id}`)
  const { sandboxPath } = await plan.execute()
  for (const name of 'abcde') world.write(name, name, sandboxPath)
  await plan.checkpoint()
  await plan.checkpoint()
  rmSync(join(sandboxPath, 'a'))
  await plan.checkpoint({ label: 'no a' })
  for (const label of ['base', 'step-0']) await expect(plan.checkpoint({ label })).rejects.toThrow('another label')
  const { checkpoints } = await plan.checkpoints()
  expect(checkpoints.slice(2).map(({ label }) => label)).toEqual(['Added a, b, c and 2 more', 'no a'])

  rmSync(sandboxPath, { recursive: true })
  expect(readdirSync((await plan.path()).path).sort()).toEqual(['.git', 'README.md', 'b', 'c', 'd', 'e'])
})

test('a checkpoint leaves alone a commit whose editor is open', async () => {
  const world = new World()
  const plan = await world.open().plans.blank({ project: world.project, description: 'Edit' })
  const { sandboxPath: cwd } = await plan.open()
  world.write('README.md', 'more\n', cwd)
  const GIT_EDITOR = 'touch "$NOTES"; while test -e "$NOTES"; do sleep 0.02; done; echo Mine >'
  const committed = promisify(execFile)('git', ['commit', '-a'], { cwd, env: { ...process.env, GIT_EDITOR } })
  await until(() => existsSync(world.notes))
  await plan.checkpoint()
  rmSync(world.notes)
  expect((await committed).stdout).toContain('Mine')
})

test('validate asks for no fix and never applies, also where checks are only due at apply', async () => {
  const world = new World({ git: false })
  const execute = vi.fn()
  const runtime = world.open({ actors: { model: { kind: 'llm', execute } } })
  const validations = [{ name: 'fixed', run: 'test -e "$NOTES"' }]
  const action = { executionActor: 'model', validations, validateAt: 'apply', steps: steps('true') } as const
  const plan = await world.plan(runtime, action, { projects: [] })
  await expect(plan.validate()).rejects.toThrow('cannot take "validate"')
  await plan.execute()
  expect([at(await plan.validate()), at(await plan.retry())]).toEqual(['execute/errored', 'execute/errored'])
  world.write('notes', '', world.root)
  expect(await plan.validate()).toMatchObject({ phase: 'execute', state: 'complete', validated: true })
  expect(execute).not.toHaveBeenCalled()
})

test('what is written while validate runs can be had back', async () => {
  const world = new World()
  const meanwhile = ({ cwd }) => void world.write('README.md', 'typed meanwhile\n', cwd)
  const plan = await world.plan(world.open({ validations: { meanwhile } }), { validations: [{ name: 'meanwhile' }] })
  await plan.open()
  const { warnings, sandboxPath } = await plan.validate()
  expect(world.read('README.md', sandboxPath)).toBe('hello\n')
  await plan.rollback(/If that was your work: planchart plan rollback \w+ (\w+)/.exec(warnings.join('\n'))[1])
  expect(world.read('README.md', sandboxPath)).toBe('typed meanwhile\n')
})

test('a runtime that owns and follows nothing stops listening, and hears again when it runs a plan', async () => {
  const world = new World({ git: false })
  const store = levelStore(world.dataDir, { thread: false })
  const listeners = new Set()
  const subscribe = (listener) => {
    const end = store.subscribe(listener)
    listeners.add(listener)
    return () => listeners.delete(listener) && end()
  }
  const action = { steps: steps('touch "$NOTES"; sleep 60') }
  const plan = await world.plan(world.open({ store: { ...store, subscribe } }), action, { projects: [] })
  plan.$view.subscribe(() => {})()
  await plan.strategize()
  expect(listeners.size).toBe(2)
  await until(() => listeners.size === 0)

  const running = plan.execute()
  await until(() => existsSync(world.notes))
  await (await world.open().plans.get(plan.id)).pause({ now: true })
  expect(at(await running)).toBe('execute/paused')
})
