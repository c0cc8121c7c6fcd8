import { spawnSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { cpSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { World } from '../support/world.ts'
import { applied, executed, namesIn } from './support.ts'

const SIZE = 500_000
const NOW = { olderThan: '0s' }
const storeOf = (world: World) => join(world.dataDir, 'repositories', namesIn(world, 'repositories')[0]!)
const inStore = (world: World, ...args: string[]) => world.git('--git-dir', storeOf(world), ...args)

function objectFiles(world: World) {
  const entries = readdirSync(join(storeOf(world), 'objects'), { recursive: true, withFileTypes: true })
  return entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name))
}

/** In copies of the one large file. `isAlone` counts only what the project does not share. */
function copies(world: World, { isAlone = false } = {}) {
  const stats = objectFiles(world).map((file) => statSync(file))
  return Math.round(stats.reduce((sum, { size, nlink }) => sum + (isAlone && nlink > 1 ? 0 : size), 0) / SIZE)
}

const age = (world: World) => objectFiles(world).forEach((file) => utimesSync(file, 1000, 1000))

test('a project that is repacked again and again is held once, and nothing that it drops is lost', async () => {
  const world = new World()
  world.write('large', randomBytes(SIZE))
  world.commit()
  const runtime = world.open()
  const first = await executed(world, runtime, 'echo a > a')
  const commits = []
  for (const round of ['1', '2', '3']) {
    world.git('commit', '-q', '--amend', '-m', round)
    world.git('reflog', 'expire', '--expire=now', '--all')
    world.git('gc', '-q', '--prune=now')
    commits.push(world.git('rev-parse', 'HEAD'))
    await (await executed(world, runtime, ':')).cancel()
  }
  expect(copies(world)).toBe(1)
  inStore(world, 'rev-list', '--objects', ...commits)

  expect((await runtime.gc(NOW)).warnings).toEqual([])
  expect([copies(world), copies(world, { isAlone: true })]).toEqual([1, 0])
  inStore(world, 'fsck')
  expect((await first.apply()).applied?.filesChanged).toBe(1)
})

test("gc spares what the project's branches and tags reached when a plan that stays began", async () => {
  const world = new World()
  world.git('switch', '-qc', 'side')
  world.write('side', 'only here')
  world.commit()
  world.git('tag', '-am', 'A release', 'v1')
  world.git('switch', '-q', 'main')
  const runtime = world.open()
  const { sandboxPath } = await (await executed(world, runtime, ':')).status()
  world.git('branch', '-D', 'side')
  world.git('tag', '-d', 'v1')
  for (const round of [1, 2]) {
    await applied(world, runtime, `echo ${round} > a`)
    age(world)
    expect(await runtime.gc(NOW)).toMatchObject({ removed: [{}], warnings: [] })
    expect(world.git('-C', sandboxPath, 'show', 'v1:side')).toBe('only here')
  }
})

test('objects that were too young for one gc are freed by a later one', async () => {
  const world = new World()
  const runtime = world.open()
  await executed(world, runtime, ':')
  await (await executed(world, runtime, `head -c ${SIZE} /dev/urandom > large`)).cancel()
  await runtime.gc({ ...NOW, includeUnapplied: true })
  expect(copies(world)).toBe(1)
  age(world)
  vi.stubEnv('GIT_TEST_DATE_NOW', String(Math.round(Date.now() / 1000) + 7200))
  await runtime.gc()
  expect(copies(world)).toBe(0)
})

test.runIf(spawnSync('git', ['lfs', 'version']).status === 0)(
  'an export names the LFS objects that it leaves out',
  async () => {
    const world = new World()
    world.git('lfs', 'install')
    world.git('lfs', 'track', '*.bin')
    world.write('old.bin', 'in the project')
    world.commit()
    const runtime = world.open()
    const [plain, large] = [
      await executed(world, runtime, 'echo a > a'),
      await executed(world, runtime, 'echo new > "new one.bin"'),
    ]
    const file = join(world.root, 'archive')
    expect((await runtime.export(file, { plans: [plain.id] })).warnings).toEqual([])
    const [warning = ''] = (await runtime.export(file, { plans: [large.id] })).warnings
    expect(warning).toContain('not in the archive: new one.bin.')

    const clone = join(world.root, 'clone')
    world.git('clone', '-q', '.', clone)
    rmSync(join(clone, '.git/lfs'), { recursive: true })
    cpSync(/Copy (\S+) into/.exec(warning)![1]!, join(clone, '.git/lfs/objects'), { recursive: true })
    const other = world.open({ dataDir: join(world.root, 'other') })
    expect((await other.import(file, { projects: { app: clone } })).warnings).toEqual([])
    await (await other.plans.get(large.id)).apply()
    expect(world.read('new one.bin', clone)).toBe('new\n')
  },
)
