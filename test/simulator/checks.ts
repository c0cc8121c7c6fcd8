import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { conflictsIn, readFiles } from './files.ts'
import { isFinal, positionOf } from './moves.ts'
import type { Simulation } from './simulation.ts'

/** What holds after every command, whatever befell it. A sandbox is only in order if nothing did. */
export async function checkPlan(sim: Simulation, planId: string, isTidy: boolean) {
  const model = await sim.follow(planId)
  const plan = await sim.host.plan(planId)
  const [view, { steps }] = await Promise.all([plan.status(), plan.steps()])
  const { now } = model

  const running = [view, ...view.childPlans].filter(({ state }) => state === 'processing')
  assert.deepEqual(running, [], 'work goes on, or seems to, though its command is over')
  assert.ok(isFinal(view) || view.nextCommands.length > 0, `${positionOf(view)} names no way on`)
  assert.deepEqual(
    steps.map(({ name, output }) => [name, output]),
    now.steps.map((name, index) => [name, now.outputs[index] ?? null]),
  )
  assert.deepEqual(
    [view.totalSteps, view.lastCompletedStep, view.lastCheckpointId],
    [now.steps.length, now.outputs.length - 1, now.checkpointId],
  )
  assert.equal(model.applies, view.state === 'applied' ? 1 : 0)
  if (positionOf(view) === 'execute/complete') assert.equal(now.outputs.length, now.steps.length)
  if (model.undos.owed.length > 0) assert.ok(await sim.undoingOf(planId), 'undos are owed, and the plan has forgotten')
  if (view.state === 'cancelled') assert.deepEqual([...now.deeds, ...model.undos.owed], [], 'a cancel left deeds')
  if (
    sim.scenario.hasProject &&
    isTidy &&
    (now.checkpointId || !(await sim.undoingOf(planId))) &&
    view.sandboxPath &&
    existsSync(view.sandboxPath)
  ) {
    assert.deepEqual(readFiles(view.sandboxPath), model.files, 'the sandbox')
  }
  return view
}

export function checkProject(sim: Simulation) {
  if (sim.scenario.hasProject) assert.deepEqual(readFiles(sim.folder), sim.project, 'the project')
}

export async function checkRefusedApply(sim: Simulation, planId: string) {
  assert.notDeepEqual(conflictsIn((await sim.follow(planId)).candidate), [], 'apply refused with no conflict')
}

/** What holds once the faults have stopped and every plan has been seen through. */
export async function checkEnd(sim: Simulation) {
  const { plans, damaged } = await sim.host.runtime.plans.list()
  assert.deepEqual([damaged, await sim.host.store.verify()], [[], []])
  assert.deepEqual(plans.filter((view) => !isFinal(view)).map(positionOf), [], 'plans were left open')
  for (const { planId } of plans) {
    const { isCancelled, isMerged, now, undos } = await sim.follow(planId)
    if (!isMerged) assert.deepEqual([...undos.owed, ...(isCancelled ? now.deeds : [])], [], 'undos never ran')
  }
  checkProject(sim)
  if (!sim.scenario.hasProject) return

  const committed = plans.filter((view) => view.applied?.commit && !view.parentPlanId)
  const commits = sim.git('log', '--grep=^Plan-Id:', '--format=%H').split('\n').filter(Boolean)
  assert.deepEqual(commits.sort(), committed.map((view) => String(view.applied?.commit)).sort(), 'the commits')
  assert.equal(sim.git('diff', '--cached', '--name-only'), '', 'the index is behind the branch')
  assert.ok(!existsSync(join(sim.folder, '.git/index.lock')), 'a lock was left in the project')
}
