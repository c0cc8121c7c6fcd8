import { randomBytes } from 'node:crypto'
import { chmodSync, mkdirSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Git } from '../../store/git/git.ts'
import { levelStore } from '../../store/level/index.ts'
import { BIN } from '../processes/built.ts'
import { Site } from '../processes/site.ts'
import { steps, World } from '../support/world.ts'

const MIB = 2 ** 20

async function withLargeOutputs(world: World) {
  const store = levelStore(world.dataDir, { thread: false })
  const runtime = world.open({ store, actors: { bot: { execute: () => randomBytes(750_000).toString('base64') } } })
  const action = { executionActor: 'bot', steps: Array.from({ length: 20 }, (_, index) => ({ name: `s${index}` })) }
  const plan = await world.plan(runtime, action, { projects: [] })
  await plan.execute()
  await plan.apply()
  return { store, runtime, plan }
}

test('no reader takes more than a few megabytes of a journal at a time, and none misses an event', async () => {
  const world = new World({ git: false })
  const { store, plan } = await withLargeOutputs(world)
  const { sequence } = (await store.read(plan.id))!
  const sizes: number[] = []
  const events: typeof store.events = async (...args) => {
    const page = await store.events(...args)
    sizes.push(JSON.stringify(page).length)
    return page
  }
  const reader = () => world.open({ store: { ...store, events, close: async () => {} } })

  expect((await (await reader().plans.get(plan.id)).status()).stepUsage).toHaveLength(20)
  expect((await reader().doctor()).findings).toEqual([])
  expect((await reader().export(join(world.root, 'out'))).plans).toHaveLength(1)
  let watched = 0
  for await (const event of (await reader().plans.get(plan.id)).watch())
    expect(event).toMatchObject({ sequence: ++watched })
  expect(watched).toBe(sequence)
  expect(Math.max(...sizes)).toBeLessThan(6 * MIB)
})

test('gc gives back the disk that a journal took', async () => {
  const world = new World({ git: false })
  const { runtime } = await withLargeOutputs(world)
  const folder = join(world.dataDir, 'journal')
  const size = () => readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0)
  await runtime.close()
  expect(size()).toBeGreaterThan(18 * MIB)

  const collector = world.open()
  const kept = await world.plan(collector, {}, { projects: [] })
  await collector.gc({ olderThan: 0 })
  expect(size()).toBeLessThan(MIB)
  expect((await kept.status()).state).toBe('queued')
})

test('only a dozen git commands run at once, and a remote that hangs holds up no local one', async () => {
  const world = new World({ git: false })
  const script = `#!/bin/sh
    case "$*" in *fetch) until test -e released; do sleep 0.05; done; exit;; esac
    mkdir running/$$; ls running | wc -l; sleep 0.05; rmdir running/$$`
  chmodSync(world.write('bin/git', script), 0o755)
  mkdirSync(join(world.project, 'running'))
  const git = new Git(world.project, { PATH: `${world.project}/bin:${process.env.PATH}` })
  const many = (count: number, command: string) => Promise.all(Array.from({ length: count }, () => git.text([command])))
  const fetches = many(13, 'fetch')
  const crowds = await many(40, 'status')
  world.write('released', '')
  await fetches
  expect(Math.max(...crowds.map(Number))).toBeLessThanOrEqual(12)
})

test('git waits until there are file descriptors again, and the host lives', async () => {
  const site = new Site()
  const plan = await site.plan(site.open(), { steps: steps('echo a > a') })
  await plan.execute()
  const script = `
    import { closeSync, openSync } from 'node:fs'
    import { openRuntime } from ${JSON.stringify(new URL('../../dist/actors/api/runtime.js', import.meta.url).href)}
    const held = []
    function fault(point) {
      if (point !== 'checkpoint.staged' || held.length > 0) return
      try {
        for (;;) held.push(openSync('/dev/null'))
      } catch {
        setTimeout(() => held.forEach((descriptor) => closeSync(descriptor)), 150)
      }
    }
    const runtime = openRuntime({}, { fault })
    console.log((await (await runtime.plans.get('${plan.id}')).apply()).state, held.length > 0)
    await runtime.close()`
  site.write('b', 'by hand', (await plan.status()).sandboxPath)
  const limited = ['sh', '-c', 'ulimit -n 128; exec "$@"', 'sh', process.execPath]
  expect(await site.start(...limited, '--input-type=module', '-e', script).done).toMatchObject({
    code: 0,
    stdout: 'applied true\n',
  })
})

test.runIf(process.platform === 'linux')('plans that would run out of file descriptors wait for a slot', async () => {
  const site = new Site({ git: false })
  const runtime = site.open()
  await runtime.actions.create({ name: 'kid', steps: steps('echo ran; sleep 0.2') })
  const plans = Array.from({ length: 40 }, (_, index) => ({ name: `c${index}`, action: 'kid' }))
  const action = { steps: [{ name: 'all', children: { maxParallel: 40, plans } }] }
  const plan = await site.plan(runtime, action, { projects: [] })
  const limited = ['sh', '-c', 'ulimit -n 128; exec "$@"', 'sh', process.execPath, BIN]
  const { code, stderr } = await site.start(...limited, 'plan', 'execute', plan.id).done
  expect(code, stderr).toBe(0)
})
