import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eventsOf, World } from '../support/world.ts'
import { executed } from './support.ts'

function inStore(world: World, dataDir: string, ...args: string[]) {
  const [name] = readdirSync(join(dataDir, 'repositories'))
  return world.git('--git-dir', join(dataDir, 'repositories', name!), ...args)
}

test('the project’s files before and after an apply are journaled, kept and exported', async () => {
  const world = new World()
  const runtime = world.open()
  const plan = await executed(world, runtime, 'echo a > a')
  world.write('later', 'committed since the plan began')
  world.commit()
  world.write('unsaved', 'never committed')
  const from = world.git('rev-parse', 'HEAD')
  const { applied } = await plan.apply()

  const to = world.git('rev-parse', 'HEAD')
  expect(applied).toEqual({ branch: 'main', commit: to, filesChanged: 1 })
  const [event] = await eventsOf(plan, 'plan.applied')
  expect(event?.ref).toEqual({ name: 'refs/heads/main', from, to })
  const { before, after } = event!.files!
  const reachable = (dataDir: string) => inStore(world, dataDir, 'rev-list', `--glob=refs/plans/${plan.id}`).split('\n')
  expect(reachable(world.dataDir)).toEqual(expect.arrayContaining([before, after, from, to]))

  const [file, dataDir] = [join(world.root, 'archive'), join(world.root, 'other')]
  expect((await runtime.export(file)).warnings).toEqual([])
  await world.open({ dataDir }).import(file)
  expect(reachable(dataDir)).toEqual(expect.arrayContaining([before, after]))
  expect(inStore(world, dataDir, 'diff', '--name-status', before, after)).toBe('A\ta')
  expect(inStore(world, dataDir, 'show', `${before}:unsaved`)).toBe('never committed')
})

test('an apply to a branch journals the ref, and keeps its commit when the branch is deleted', async () => {
  const world = new World()
  const plan = await executed(world, world.open(), 'echo a > a')
  await plan.apply({ branch: 'draft' })
  const to = world.git('rev-parse', 'draft')
  world.git('branch', '-D', 'draft')
  expect(await eventsOf(plan, 'plan.applied')).toMatchObject([
    { files: null, ref: { name: 'refs/heads/draft', from: null, to } },
  ])
  inStore(world, world.dataDir, 'gc', '-q', '--prune=now')
  expect(inStore(world, world.dataDir, 'diff', '--name-status', `${to}^`, to)).toBe('A\ta')
})
