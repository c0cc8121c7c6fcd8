import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import type { Outcome, PlanHandle } from '../../index.ts'
import { at, checkpointOf, steps, until, World } from '../support/world.ts'

const LARGE = 'x'.repeat(2000)

function asideOf({ warnings }: Outcome) {
  return warnings.map((warning) => /moved to (\S+):/.exec(warning)?.[1]).find(Boolean) ?? null
}

async function lastPatch(plan: PlanHandle) {
  const { kind, superseded, checkpointId } = (await plan.checkpoints()).checkpoints.at(-1)!
  return { kind, superseded, patch: (await plan.diff({ to: checkpointId })).patch }
}

test('a file too large for a checkpoint is set aside, so that the mended step can run', async () => {
  const world = new World()
  const runtime = world.open({ maxFileBytes: 1000 })
  const plan = await world.plan(runtime, { steps: steps(`mkdir out; printf ${LARGE} > out/dump; echo kept > small`) })
  const failed = await plan.execute()
  expect(failed.errorDetails?.errorCategory).toBe('resource')
  expect(world.read('out/dump', asideOf(failed))).toBe(LARGE)
  expect(await lastPatch(plan)).toMatchObject({ kind: 'partial', patch: expect.stringContaining('+kept') })

  world.write('.gitignore', 'out\n', failed.sandboxPath)
  expect(at(await plan.retry())).toBe('execute/complete')
  expect((await plan.diff()).files.map(({ path }) => path)).toEqual(['.gitignore', 'small'])
})

test('edits inside a submodule are set aside, and the submodule is filled in again', async () => {
  const world = new World()
  const lib = join(world.root, 'lib')
  world.git('clone', '-q', '.', lib)
  world.git('-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', lib, 'lib')
  world.commit()
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: steps('echo mine > lib/README.md') })
  const failed = await plan.execute()
  expect(world.read('lib/README.md', asideOf(failed))).toBe('mine\n')

  await runtime.actions.create(
    { name: 'job', description: 'A job', steps: steps('cp lib/README.md copy') },
    { update: true },
  )
  expect(at(await plan.retry({ reload: true }))).toBe('execute/complete')
  expect(world.read('copy', failed.sandboxPath)).toBe('hello\n')
})

test.each([
  ['cancel', 'execute/cancelled', (plan: PlanHandle) => plan.cancel()],
  ['replan', 'strategize/queued', (plan: PlanHandle) => plan.replan()],
  ['rollback', 'execute/queued', async (plan: PlanHandle) => plan.rollback(await checkpointOf(plan, -1))],
])('a large file that was added by hand stops a sync, and not a %s', async (_, position, leave) => {
  const world = new World()
  const plan = await world.plan(world.open({ maxFileBytes: 1000 }), { steps: steps('echo a > a') })
  const { sandboxPath } = await plan.execute()
  world.write('dump', LARGE, sandboxPath)
  await expect(plan.sync()).rejects.toThrow('Too large')

  const left = await leave(plan)
  expect([at(left), world.read('dump', asideOf(left)), world.read('dump', sandboxPath)]).toEqual([
    position,
    LARGE,
    null,
  ])
})

test('a sandbox that is the only copy of a lost checkpoint is set aside by the rollback that gets past it', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo a > a', 'echo b > b') })
  const { sandboxPath } = await plan.execute()
  const commit = String((await plan.resumeSummary()).sandboxRef)
  const [objects] = world.git('-C', String(sandboxPath), 'count-objects', '-v').match(/(?<=alternate: ).*/) ?? []
  rmSync(join(String(objects), commit.slice(0, 2), commit.slice(2)))

  const back = await plan.rollback(await checkpointOf(plan, 0))
  expect([world.read('b', asideOf(back)), world.read('b', sandboxPath)]).toEqual(['b\n', null])
  expect(world.read('a', sandboxPath)).toBe('a\n')
})

test.each([
  ['writes the project', 'apply.locked', []],
  ['is about to validate', 'checkpoint.committed', [{ name: 'tests', run: 'test ! -e late' }]],
])('an edit made by hand while apply %s is checkpointed, and not applied', async (_, moment, validations) => {
  const world = new World()
  let edit = () => {}
  const runtime = world.open({}, { fault: (point) => (point === moment ? edit() : undefined) })
  const plan = await world.plan(runtime, { steps: steps('echo a > a'), validations, validateAt: 'apply' })
  const { sandboxPath } = await plan.execute()
  edit = () => {
    world.write('late', 'an afterthought\n', sandboxPath)
    edit = () => {}
  }

  const applied = await plan.apply()
  expect([at(applied), world.read('a'), world.read('late')]).toEqual(['apply/applied', 'a\n', null])
  expect(applied.warnings).toEqual([expect.stringContaining('edited after apply began')])
  expect(await lastPatch(plan)).toMatchObject({ superseded: true, patch: expect.stringContaining('+an afterthought') })
})

test('edits made by hand are checkpointed when a plan is cancelled before its work has looked at them', async () => {
  const world = new World()
  let cancelled: Promise<Outcome> | undefined
  let atGate = async () => {}
  const runtime = world.open({}, { fault: (point) => (point === 'gate.checking' ? atGate() : undefined) })
  const plan = await world.plan(runtime, { steps: steps('echo a > a') })
  world.write('mine', 'by hand\n', (await plan.execute()).sandboxPath)
  atGate = async () => {
    cancelled = plan.cancel()
    await until(async () => (await plan.status()).state === 'cancelled')
  }
  await plan.apply()
  expect(at((await cancelled)!)).toBe('apply/cancelled')
  expect(await lastPatch(plan)).toMatchObject({ kind: 'manual', patch: expect.stringContaining('+by hand') })
})

test('a file that git cannot read is set aside by a cancel and outlives a gc, and the warning holds no secret', async () => {
  const world = new World()
  vi.stubEnv('VAULT_TOKEN', 'open-sesame')
  world.write('.gitattributes', '*.enc filter=vault\n')
  world.commit()
  world.git('config', 'filter.vault.clean', 'false --token open-sesame')
  world.git('config', 'filter.vault.required', 'true')
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: steps('echo a > a') })
  const { sandboxPath } = await plan.execute()
  world.write('mine.enc', 'by hand\n', sandboxPath)
  await expect(plan.sync()).rejects.toThrow('--token ***')

  const cancelled = await plan.cancel()
  expect([at(cancelled), cancelled.warnings]).toEqual(['execute/cancelled', [expect.stringContaining('--token ***')]])
  await runtime.gc()
  const [, aside = ''] = /moved to (\S+): mine\.enc/.exec(cancelled.warnings.join()) ?? []
  expect(world.read('mine.enc', aside)).toBe('by hand\n')
})
