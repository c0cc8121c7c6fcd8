import { afterAll, expect, test } from 'vitest'
import { COMMANDS, DRIVERS } from './drivers.ts'
import { EXPECTATIONS } from './expectations.ts'
import { graphOf, type Path } from './graph.ts'
import { observe } from './guarantees.ts'
import type { Model } from './model.ts'
import { follow, replay } from './replay.ts'
import type { Rig } from './rig.ts'
import { type Label, VARIANTS, type Variant } from './samples.ts'

/** A command that reaches a plan at work is never refused for want of the plan, so in `committing` it waits. */
const STOPPERS = COMMANDS.filter((label) => /^(pause|rollback|replan|correct|cancel|prompt$)/.test(label))

const cases = new Map<string, [Variant, Path]>()
for (const variant of Object.values(VARIANTS)) {
  for (const [{ place, plan }, path] of graphOf(variant).routes()) {
    const name = plan.state === 'paused' && plan.pausedFor !== 'command' ? `${place} for ${plan.pausedFor}` : place
    if (!cases.has(name)) cases.set(name, [variant, path])
  }
}

let refusals = 0
afterAll(() => console.log(`${refusals} commands refused in ${cases.size} states`))

function codeFor(label: Label, m: Model) {
  const hasNoTarget = label === 'rollback' ? m.checkpoints.length === 0 : label === 'rollback to a step' && !m.finished
  if (hasNoTarget) return 'NOT_FOUND'
  return m.isAtWork && !STOPPERS.includes(label) ? 'PLAN_OWNED' : 'ILLEGAL_STATE'
}

async function refusesTheRest(rig: Rig, m: Model) {
  const before = await observe(rig, m)
  for (const label of COMMANDS) {
    const { from, idle } = EXPECTATIONS[label]
    if (from(m) || (m.is('committing') && STOPPERS.includes(label))) continue
    const outcome = await DRIVERS[label].call!(rig, m).then(
      () => undefined,
      (error) => error,
    )
    expect(outcome?.code, label).toBe(idle?.(m) ? undefined : codeFor(label, m))
    if (outcome?.code === 'ILLEGAL_STATE' && m.is('errored', 'constrained')) {
      expect(outcome.message).toContain(`planchart plan retry ${rig.plan.id}`)
    }
    expect(await observe(rig, m), label).toEqual(before)
    if (outcome) refusals++
  }
  await follow(rig, m, ['annotate'])
}

const isRestoring = ([name]: [string, unknown]) => name.endsWith('.restoring')

test.for([...cases].filter((each) => !isRestoring(each)))(
  '%s refuses every illegal command, and nothing changes',
  async ([, [variant, path]]) => {
    await replay(variant, path, refusesTheRest)
  },
)

test.for([...cases].filter(isRestoring))(
  'a command waits in %s until the files are back',
  async ([, [variant, path]]) => {
    await replay(variant, path, async (rig, m) => {
      const before = await observe(rig, m)
      const cancelling = rig.plan.cancel()
      expect(await observe(rig, m)).toEqual(before)
      await rig.proceed()
      expect((await cancelling).state).toBe('cancelled')
    })
  },
)

test('commands wait for an apply that has begun to write, and are then too late', async () => {
  await replay(...cases.get('apply/processing.committing')!, async (rig, m) => {
    const before = await observe(rig, m)
    const codes = Promise.all(STOPPERS.map((label) => DRIVERS[label].call!(rig, m).catch(({ code }) => code)))
    expect(await observe(rig, m)).toEqual(before)
    await follow(rig, m, ['APPLIED'])
    expect(await codes).toEqual(STOPPERS.map(() => 'ILLEGAL_STATE'))
    expect(rig.world.git('show', '--format=', '--name-only')).toBe('step-0.txt\nstep-1.txt')
  })
})
