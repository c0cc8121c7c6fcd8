import { join } from 'node:path'
import { expect } from 'vitest'
import { manualClock } from '../../actors/manual-clock.ts'
import type { RuntimeOptions } from '../../index.ts'
import { at, until, type World } from '../support/world.ts'

/** Takes a plan that is half-way through a step from each store to the next, and has the last finish and undo it. */
export async function travelsWhole(world: World, stores: RuntimeOptions[]) {
  const clock = manualClock()
  const made: string[] = []
  const undone: unknown[] = []
  const bot = {
    async execute(_, ctx) {
      const vm = await ctx.once('create', () => (made.push(world.write('vm', 'one', ctx.cwd)), 'vm-1'))
      await ctx.sleep('settle', '2d')
      return [vm, await ctx.waitFor('ci')]
    },
    undo: (_, ctx) => void undone.push(...ctx.calls.flatMap(({ result }) => (result === 'vm-1' ? [result] : []))),
  }
  const runtimes = stores.map((options, index) =>
    world.open({ clock, actors: { bot }, dataDir: join(world.root, `data-${index}`), ...options }),
  )
  const waiting = await world.plan(runtimes[0], { steps: [{ name: 'deploy', actor: 'bot' }] })
  const { waitingFor } = await waiting.execute()
  await waiting.signal('ci', 'green', { id: 'delivery' })
  const run = 'echo vm-2 > "$PLAN_OUTPUT"; exit 1'
  const failed = await world.plan(runtimes[0], {
    steps: [{ name: 'half', run, undo: 'cat "$PLAN_OUTPUT" >> "$NOTES"' }],
  })
  await failed.execute()

  let last = runtimes[0]
  for (const next of runtimes.slice(1)) {
    const { file, warnings } = await last.export(join(world.root, 'plans.planchart'))
    expect([warnings, (await next.import(file)).warnings]).toEqual([[], []])
    expect(await next.gc({ olderThan: '0s' })).toMatchObject({ removed: [], leftovers: [], warnings: [] })
    expect((await next.doctor()).findings).toEqual([])
    last = next
  }
  const plan = await last.plans.get(waiting.id)
  expect((await plan.signal('ci', 'again', { id: 'delivery' })).waitingFor).toEqual(waitingFor)
  void last.serve()
  await clock.advance(2 * 24 * 3_600_000)
  await until(async () => at(await plan.status()) === 'execute/complete')
  expect((await plan.steps()).steps[0].output).toEqual(['vm-1', { payload: 'green' }])
  expect([made.length, world.read('vm', (await plan.status()).sandboxPath)]).toEqual([1, 'one'])
  await plan.cancel()
  await (await last.plans.get(failed.id)).cancel()
  expect([undone, world.noted()]).toEqual([['vm-1'], ['vm-2']])
}
