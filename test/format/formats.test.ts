import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import type { Runtime } from '../../index.ts'
import { at, checkpointOf, World } from '../support/world.ts'
import { actorsThat } from './actors.mjs'

// What users have on their disks. If a change breaks this test, the change needs a migration: leave the fixture be.

function unpack(format: number) {
  const world = new World({ git: false })
  rmSync(world.project, { recursive: true })
  execFileSync('tar', ['-xzf', join(import.meta.dirname, `format-${format}.tar.gz`), '-C', world.root])
  return world
}

async function openFolder(world: World) {
  const runtime = world.open()
  expect(await runtime.projects.list()).toMatchObject([{ name: 'local/site', path: '/tmp/planchart-fixture/project' }])
  await runtime.projects.create({ name: 'site', path: world.project }, { update: true })
  return runtime
}

async function openArchive(world: World) {
  rmSync(world.dataDir, { recursive: true })
  const runtime = world.open()
  const { warnings } = await runtime.import(join(world.root, 'all.planchart'), { projects: { site: world.project } })
  expect(warnings).toEqual([])
  return runtime
}

const byKey = (runtime: Runtime, key: string) => runtime.plans.use('write', { key })

describe.each(
  [1, 2].flatMap((format) => [
    ['a data folder', format, openFolder, ['complete.txt', 'exported.txt', 'unsaved.txt']],
    ['an archive', format, openArchive, ['complete.txt', 'exported.txt']],
  ]),
)('%s in format %i', (_name, format, open, completeFiles) => {
  test('reads as it was written', async () => {
    const runtime = await open(unpack(format))
    const { plans, damaged } = await runtime.plans.list()
    expect(plans.map((plan) => [plan.labels.key, at(plan), plan.lastCompletedStep, plan.project])).toEqual([
      ['queued', 'strategize/queued', -1, 'local/site'],
      ['scratch', 'strategize/complete', -1, null],
      ['complete', 'execute/complete', 2, 'local/site'],
      ['paused', 'execute/paused', -1, 'local/site'],
      ['errored', 'execute/errored', 0, 'local/site'],
      ['cancelled', 'execute/cancelled', 2, 'local/site'],
      ['applied', 'apply/applied', 2, 'local/site'],
    ])
    expect([damaged, (await runtime.doctor()).findings]).toEqual([[], []])
    expect(await runtime.actions.list()).toMatchObject([{ name: 'local/write', description: 'Write {page}' }])
    expect(await runtime.invariants.list()).toMatchObject([
      { text: 'Keep the README', scope: 'project', key: 'readme' },
    ])

    const errored = await byKey(runtime, 'errored')
    const traceback = expect.stringContaining('not approved')
    expect((await errored.errors()).errorDetails).toMatchObject({
      errorCategory: 'execution',
      traceback,
      ticket: 'WEB-7',
    })
    const log = []
    for await (const { label, stream, text } of errored.streamLogs()) log.push([label, stream, text])
    expect(log).toEqual([
      ['draft', 'stdout', 'draft\n'],
      ['review', 'stderr', 'not approved\n'],
    ])

    const complete = await byKey(runtime, 'complete')
    const { checkpoints } = await complete.checkpoints()
    expect(checkpoints.map(({ kind }) => kind)).toEqual(['base', 'step', 'step', 'step', 'manual'])
    expect((await complete.diff()).files.map(({ path }) => path)).toEqual(completeFiles)
    expect((await (await byKey(runtime, 'cancelled')).diff()).patch).toContain('+draft\n+polished\n')
    expect((await (await byKey(runtime, 'applied')).status()).applied).toMatchObject({
      branch: 'main',
      filesChanged: 1,
    })
  })

  test('has an applied plan that can be undone', async () => {
    const world = unpack(format)
    const applied = await byKey(await open(world), 'applied')
    expect(at(await applied.undo({ apply: true, validate: false }))).toBe('apply/applied')
    expect([world.git('log', '-1', '--format=%s'), world.git('ls-files')]).toEqual([
      'Undo "Write applied"',
      'README.md',
    ])
  })

  test('resumes, rolls back and applies', async () => {
    const world = unpack(format)
    const runtime = await open(world)

    const errored = await byKey(runtime, 'errored')
    world.write('approved', '', (await errored.status()).sandboxPath)
    expect(at(await errored.resume())).toBe('execute/complete')
    await errored.apply()

    const complete = await byKey(runtime, 'complete')
    const { sandboxPath } = await complete.rollback(await checkpointOf(complete, 0))
    expect([world.read('complete.txt', sandboxPath), world.read('exported.txt', sandboxPath)]).toEqual([
      'draft\n',
      null,
    ])
    await complete.execute()
    await complete.apply()

    expect(await (await byKey(runtime, 'paused')).resume()).toMatchObject({ state: 'paused', lastCompletedStep: 0 })
    for (const key of ['scratch', 'queued'])
      expect(at(await (await byKey(runtime, key)).execute())).toBe('execute/complete')
    expect(world.git('log', '--format=%s')).toBe('Write complete\nWrite errored\nWrite applied\nBegin')
    expect(world.git('ls-files')).toBe('README.md\napplied.txt\napproved\ncomplete.txt\nerrored.txt')
    expect(world.read('errored.txt')).toBe('draft\npolished\n')
  })
})

test('a crashed data folder in format 2 keeps its calls, its waits and its undos', async () => {
  const world = unpack(2)
  const made = []
  const runtime = world.open({ dataDir: join(world.root, 'crashed'), actors: actorsThat((call) => made.push(call)) })
  await runtime.projects.create({ name: 'site', path: world.project }, { update: true })

  const counter = await runtime.plans.use('counter', { key: 'counter' })
  expect(at(await counter.resume())).toBe('execute/complete')
  expect(made.splice(0)).toEqual([58, 59, 60])
  expect(await counter.result()).toBe(1830)

  const deployer = await runtime.plans.use('deployer', { key: 'deployer' })
  await deployer.signal('ci', 'green')
  expect(at(await deployer.resume())).toBe('execute/complete')
  expect(await deployer.result()).toEqual({ machine: 'vm-1', ci: 'green' })
  expect((await deployer.diff()).patch).toContain('+vm-1')
  await deployer.cancel()
  expect(made).toEqual(['undo create'])
})
