import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import type { PlanchartError } from '../../index.ts'
import { checkEnd, checkPlan, checkProject, checkRefusedApply } from './checks.ts'
import { conflictsIn, writeFiles } from './files.ts'
import { landInSteps, undoApplied } from './landing.ts'
import { Model } from './model.ts'
import { filesWithoutCalls, type Moment, reliedOn } from './moment.ts'
import { type CommandName, cannotDrop, commandOf, isFinal, onward, positionOf } from './moves.ts'
import { type Move, SHARED_FILES } from './scenario.ts'
import type { Simulation } from './simulation.ts'

const MAX_COMMANDS_TO_FINISH = 200
const OTHER_WAYS: Partial<Record<CommandName, CommandName>> = { retry: 'retryFresh', approve: 'reject' }

/** The least of commands. Like any other, it first settles what a crash left. */
async function touch(sim: Simulation, planId: string) {
  const view = await (await sim.host.plan(planId)).updateErrorDetails({ touched: true })
  await checkPlan(sim, planId, true)
  return view
}

/** A fork that was reported as failed may have been made all the same. */
async function findFork(sim: Simulation, source: Model) {
  const { plans } = await sim.host.runtime.plans.list()
  const fork = plans.find((view) => !view.parentPlanId && !sim.planIds.includes(view.planId))
  if (!fork) return
  const model = new Model(sim, fork.planId)
  // What a fork inherited is not among its own deeds.
  model.checkpoints = new Map([...source.checkpoints].map(([id, moment]) => [id, { ...moment, deeds: [] }]))
  model.now = model.checkpoints.get(String(fork.lastCheckpointId)) as Moment
  model.inherited = [...source.inherited, ...reliedOn(source.checkpoints.get(String(fork.lastCheckpointId)) as Moment)]
  model.sequence = Number((await sim.host.store.read(fork.planId))?.sequence)
  const own = (await (await sim.host.plan(fork.planId)).checkpoints()).checkpoints
  for (const id of model.checkpoints.keys())
    if (!own.some((each) => each.checkpointId === id)) model.checkpoints.delete(id)
  sim.models.set(fork.planId, model)
  sim.planIds.push(fork.planId)
  assert.equal(positionOf(await checkPlan(sim, fork.planId, true)), 'execute/queued')
}

/** Sends one command with the faults let loose, and holds what comes of it to the model. */
async function perform(sim: Simulation, planId: string, name: CommandName, pick = 0) {
  const plan = await sim.host.plan(planId)
  const [view, model] = [await plan.status(), await sim.follow(planId)]
  const command = await commandOf(name, { sim, plan, view, model, pick })
  if (!command) return
  sim.note(
    command.isLegal ? `command: ${name}` : 'refused',
    `${name} on ${sim.planIds.indexOf(planId)} in ${positionOf(view)}`,
  )

  const call = { planId: name === 'recover' ? '' : planId, pick, isUpset: false, isStruck: false, asides: [] }
  sim.call = call
  sim.isExposed = true
  const results = await Promise.allSettled([Promise.race([command.send(), sim.host.frozen])])
  results.push(...(await Promise.allSettled(sim.call.asides)))
  sim.isExposed = false
  if (sim.host.isDead || sim.host.isClosed) await sim.restart()
  if (sim.violations.length > 0) throw sim.violations[0]

  const refusal: PlanchartError | undefined = results.find((result) => result.status === 'rejected')?.reason
  const isAcknowledged = results[0]?.status === 'fulfilled' && !call.isStruck
  await sim.follow(planId)
  if (name === 'fork') await findFork(sim, model)
  for (const id of call.isStruck || name === 'recover' ? sim.planIds : []) {
    // The project is only whole again once a half-written apply has been settled.
    const { phase } = await checkPlan(sim, id, false)
    if (call.isStruck && phase === 'apply') await touch(sim, id)
  }
  const after = await checkPlan(sim, planId, isAcknowledged && command.isLegal && name !== 'fork' && !!command.leadsTo)
  checkProject(sim)

  if (!call.isStruck && !command.isLegal) {
    assert.equal(refusal?.code, 'ILLEGAL_STATE', `${name} must be refused in ${positionOf(view)}`)
    assert.equal(positionOf(after), positionOf(view))
  } else if (!call.isStruck) {
    // A command that is stopped from elsewhere, or by a close, still gives its outcome.
    if (results[0]?.status === 'rejected') throw refusal
    if (refusal && refusal.code !== 'ILLEGAL_STATE') throw refusal
    if (!refusal) assert.deepEqual([...model.asked.keys()], [], 'an acknowledged command was lost')
    if (cannotDrop(after)) assert.notDeepEqual(conflictsIn(filesWithoutCalls(model.now)), [], 'a drop with no conflict')
    else if (!call.isUpset) {
      if (command.leadsTo) assert.match(positionOf(after), command.leadsTo, `${name}: ${after.errorMessage}`)
      if (after.state === 'constrained' && /apply|retry|resume/.test(name)) await checkRefusedApply(sim, planId)
      command.confirm?.()
    }
  }
  model.asked.clear()
}

async function editSandbox(sim: Simulation, planId: string, paths: string[]) {
  const { sandboxPath } = await touch(sim, planId)
  if (!sandboxPath || !existsSync(sandboxPath)) return
  const model = await sim.follow(planId)
  // After a replan, the sandbox stays only for the undos.
  if (!model.now.checkpointId) return
  const edits = Object.fromEntries(paths.map((path) => [path, sim.unique('hand')]))
  writeFiles(sandboxPath, edits)
  model.edits = { ...model.edits, ...edits }
  sim.note('edit in the sandbox', paths.join())
}

async function statusOf(sim: Simulation, planId: string) {
  return (await sim.host.plan(planId)).status()
}

async function makeMove(sim: Simulation, { name, plan, pick, fault }: Move) {
  const planId = String(sim.planIds[plan % sim.planIds.length])
  const path = String(SHARED_FILES[pick % SHARED_FILES.length])
  sim.fault = fault ?? sim.fault
  if (name === 'editSandbox') return editSandbox(sim, planId, [path])
  if (name === 'restart') {
    sim.note('restart')
    return sim.restart()
  }
  if (name === 'editProject') {
    sim.note('edit in the project', path)
    sim.editProject({ [path]: sim.unique('user') })
    return pick % 2 === 0 ? sim.commit() : undefined
  }
  if (name !== 'onward') return perform(sim, planId, name, pick)
  const next = onward(await statusOf(sim, planId), await sim.follow(planId))
  // Left to chance, these would seldom meet the one state that they are for.
  return perform(sim, planId, (pick % 3 === 2 && OTHER_WAYS[next]) || next, pick)
}

async function finish(sim: Simulation, planId: string) {
  for (let count = 0; count < MAX_COMMANDS_TO_FINISH; count++) {
    const view = await statusOf(sim, planId)
    if (isFinal(view)) return sim.note(`plan ${view.state}`)
    if (view.state === 'constrained') {
      await perform(sim, planId, 'sync')
      await editSandbox(sim, planId, conflictsIn((await sim.follow(planId)).files))
    }
    await perform(sim, planId, onward(view, await sim.follow(planId)))
  }
  assert.fail(`The plan is stuck in ${positionOf(await statusOf(sim, planId))}`)
}

export async function play(sim: Simulation) {
  await sim.begin()
  for (const move of sim.scenario.moves) await makeMove(sim, move)

  // A fault that is still waiting gets its chance on the way to the end, where apply is.
  for (const planId of sim.planIds) await finish(sim, planId)
  sim.fault = undefined
  await perform(sim, String(sim.planIds[0]), 'recover')
  await checkEnd(sim)
  await undoApplied(sim)
  if (sim.scenario.hasProject && sim.scenario.moves.length % 3 === 0) await landInSteps(sim)
}
