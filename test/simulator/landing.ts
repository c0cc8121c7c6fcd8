import assert from 'node:assert/strict'
import { join } from 'node:path'
import type { PlanchartError, PlanHandle, PlanView } from '../../index.ts'
import { checkProject } from './checks.ts'
import { edited, merged } from './files.ts'
import type { Fault } from './scenario.ts'
import type { Simulation } from './simulation.ts'

// What follows an apply, or is a part of one: each is sent again through its faults until it has come to its end.

const MAX_TRIES = 12

async function persist(
  sim: Simulation,
  planId: string,
  faults: Fault[],
  send: (plan: PlanHandle) => Promise<PlanView>,
  isOver: (view: PlanView) => boolean,
) {
  for (let count = 0; count < MAX_TRIES; count++) {
    const plan = await sim.host.plan(planId)
    sim.call = { planId: '', pick: 0, isUpset: false, isStruck: false, asides: [] }
    Object.assign(sim, { fault: faults[count], isExposed: true })
    const result = await Promise.race([send(plan), sim.host.frozen]).catch((error: PlanchartError) => error)
    Object.assign(sim, { fault: undefined, isExposed: false })
    if (sim.host.isDead) await sim.restart()
    if (sim.violations.length > 0) throw sim.violations[0]
    if (sim.call.isStruck) continue
    if (result instanceof Error && !result.message.includes('has nothing to undo')) throw result
    if (result instanceof Error || isOver(result as PlanView)) return
  }
  assert.fail('It never came to an end')
}

const faultsOf = ({ scenario }: Simulation) => scenario.moves.flatMap(({ fault }) => fault ?? []).slice(0, 3)

/** The files go back to what they were, under a later edit, and every undo runs in its turn. */
export async function undoApplied(sim: Simulation) {
  const [planId = '', fork] = sim.planIds
  const { change, undos, now } = await sim.follow(planId)
  if (!change || fork) return
  sim.note('command: undo')
  if (sim.scenario.hasProject) sim.editProject({ 'later.txt': sim.unique('user') })
  undos.move(now.deeds, [])
  const send = (plan: PlanHandle) => plan.undo({ apply: true })
  await persist(sim, planId, faultsOf(sim), send, ({ state }) => state === 'applied')
  assert.deepEqual((await sim.follow(planId)).undos.owed, [], 'an applied plan was not all undone')
  sim.project = merged(change.after, change.before, sim.project)
  checkProject(sim)
}

/** With every flag at once, each step's commit is made once and pushed, and what is left out is in none. */
export async function landInSteps(sim: Simulation) {
  const origin = join(sim.root, 'origin.git')
  sim.git('init', '-q', '--bare', origin)
  sim.git('remote', 'add', 'origin', origin)
  sim.editProject({ 'hooks/commit-msg': '#!/bin/sh\necho Seen >> "$1"' })
  sim.git('add', '--chmod=+x', 'hooks')
  sim.git('checkout', 'hooks')
  sim.commit()
  sim.git('config', 'core.hooksPath', 'hooks')
  const start = sim.git('rev-parse', 'HEAD')

  const { actions, plans } = sim.host.runtime
  const steps = ['one', 'two'].map((name) => ({ name, run: `echo ${name} | tee ${name} > unwanted` }))
  await actions.create({ name: 'landing', steps })
  const { planId } = await (await plans.use('landing', { projects: ['app'] })).execute()
  sim.note('command: apply in steps')
  const send = async (plan: PlanHandle) =>
    (await plan.status()).state === 'errored'
      ? plan.retry()
      : plan.apply({ except: ['unwanted'], commitPerStep: true, verify: true, push: true })
  const aimed = sim.scenario.moves
    .slice(0, 2)
    .map(({ pick, plan }) => ({ at: 'apply.', skip: pick % 11, isCrash: plan > 0 }))
  await persist(sim, planId, [...aimed, ...faultsOf(sim)], send, ({ applied }) => applied?.push?.state === 'done')

  const log = sim.git('--git-dir', origin, 'log', '--reverse', '--format=%s %b', '--name-only', `${start}..main`)
  const commits = ['one', 'two'].map((name) => `${name} local/landing Plan-Id: ${planId} Seen ${name}`)
  assert.equal(log.replaceAll(/\s+/g, ' '), commits.join(' '))
  assert.equal(sim.git('status', '--short'), '')
  sim.project = edited(sim.project, { one: 'one', two: 'two' })
  checkProject(sim)
}
