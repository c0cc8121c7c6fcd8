import assert from 'node:assert/strict'
import type { PlanHandle, PlanView } from '../../index.ts'
import { newSteps } from './actor.ts'
import type { Model, Try } from './model.ts'
import type { Move } from './scenario.ts'
import type { Simulation } from './simulation.ts'

export interface Situation {
  sim: Simulation
  plan: PlanHandle
  view: PlanView
  model: Model
  pick: number
}

export interface Command {
  /** Whether the runtime must take it. If not, it must refuse it and change nothing. */
  isLegal: boolean
  send(): Promise<unknown>
  /** Where it must leave the plan, if nothing gets in its way. */
  leadsTo?: RegExp
  /** What else must hold once it has been acknowledged. */
  confirm?(): void
}

export type CommandName = Exclude<Move['name'], 'onward' | 'restart' | 'editSandbox' | 'editProject'>

export const positionOf = ({ phase, state }: PlanView) => `${phase}/${state}`
export const isFinal = ({ state }: PlanView) => state === 'applied' || state === 'cancelled'

const EXECUTED = /^execute\/(complete|paused)/
const APPLIED = /^apply\/(applied|constrained)/
const PHASE_DONE = { strategize: /^strategize\/complete/, execute: EXECUTED, apply: APPLIED }
const EXTENSIBLE = /^execute\/(complete|queued)|constrained/

/** What a user who wants the plan applied would do next. */
export function onward(view: PlanView): CommandName {
  if (view.state === 'errored') return view.errorDetails?.errorCategory === 'interrupted' ? 'resume' : 'retry'
  if (view.state === 'constrained') return 'retry'
  if (view.state === 'paused') return 'resume'
  return positionOf(view) === 'execute/complete' ? 'apply' : 'execute'
}

/** The rules of the lifecycle, written out apart from the chart. Gives nothing if there is nothing to aim at. */
export async function commandOf(name: CommandName, situation: Situation): Promise<Command | undefined> {
  const { sim, plan, view, model, pick } = situation
  const isAt = (pattern: RegExp) => pattern.test(positionOf(view))
  const isOpen = !isFinal(view)
  const choose = <Item>(items: Item[]) => items[pick % items.length]
  const canExecute = isOpen && view.phase !== 'apply' && view.state !== 'errored'
  const apply = { isLegal: isAt(/^execute\/complete|applied/), leadsTo: APPLIED }
  const target = choose([...model.checkpoints.keys()])

  switch (name) {
    case 'strategize':
      return {
        isLegal: isAt(/^strategize\/(queued|paused|complete)/),
        send: () => plan.strategize(),
        leadsTo: PHASE_DONE.strategize,
      }
    case 'execute':
      return { isLegal: canExecute, send: () => plan.execute(), leadsTo: EXECUTED }
    case 'apply':
      return { ...apply, send: () => plan.apply() }
    case 'applyUncommitted':
      return { ...apply, send: () => plan.apply({ noCommit: sim.scenario.hasProject }) }
    case 'applyReviewed': {
      const reviewed = pick % 2 === 0 ? view.lastCheckpointId : target
      if (!reviewed || !isOpen) return undefined
      const isUnmoved = reviewed === model.now.checkpointId && Object.keys(model.edits).length === 0
      return { ...apply, isLegal: apply.isLegal && isUnmoved, send: () => plan.apply({ expectCheckpoint: reviewed }) }
    }
    case 'retry':
      return { isLegal: isAt(/errored|constrained/), send: () => plan.retry(), leadsTo: PHASE_DONE[view.phase] }
    case 'retryFromStart': {
      const { checkpoints } = await plan.checkpoints()
      const base = checkpoints.find(({ kind, superseded }) => kind === 'base' && !superseded)
      if (!base) return undefined
      model.askRollback(base.checkpointId)
      return { isLegal: isAt(/errored|constrained/), send: () => plan.retry({ fromStart: true }), leadsTo: EXECUTED }
    }
    case 'resume':
      if (view.waitingFor?.reason === 'approval') model.approved.add(String(model.now.steps[model.now.outputs.length]))
      return { isLegal: isAt(/queued|paused|errored/), send: () => plan.resume(), leadsTo: PHASE_DONE[view.phase] }
    case 'carryOn':
      return {
        isLegal: view.state !== 'cancelled',
        send: () => plan.carryOn(),
        leadsTo: view.phase === 'apply' ? APPLIED : EXECUTED,
      }
    case 'recover':
      return { isLegal: true, send: () => sim.host.runtime.recover() }
    case 'pause':
      return { isLegal: false, send: () => plan.pause() }
    case 'rollback':
      if (!target) return undefined
      model.askRollback(target)
      return { isLegal: isOpen, send: () => plan.rollback(target), leadsTo: /^execute\/queued/ }
    case 'replan':
      model.askReplan()
      return { isLegal: isOpen, send: () => plan.replan(), leadsTo: /^strategize\/queued/ }
    case 'revert':
    case 'append': {
      const decision = choose((await plan.tree()).decisions.filter(({ chosenOption }) => sim.tries.has(chosenOption)))
      if (!decision) return undefined
      if (name === 'revert') model.askRevert(decision.decisionId, sim.tries.get(decision.chosenOption) as Try)
      const send = () => plan.correct(decision.decisionId, { mode: name, guidance: 'Think again' })
      return { isLegal: isOpen, send, leadsTo: /^strategize\/queued/ }
    }
    case 'addSteps': {
      const steps = newSteps(sim, 1 + (pick % 2))
      const expected = [...model.now.steps, ...steps.map((step) => step.name)]
      const confirm = () => assert.deepEqual(model.now.steps, expected)
      return { isLegal: isAt(EXTENSIBLE), send: () => plan.addSteps(steps), leadsTo: /^execute\/queued/, confirm }
    }
    case 'prompt':
      return { isLegal: isOpen, send: () => plan.prompt('Mind the tests'), leadsTo: new RegExp(positionOf(view)) }
    case 'followUp':
      return {
        isLegal: canExecute || isAt(EXTENSIBLE),
        send: () => plan.prompt('One more thing', { run: true }),
        leadsTo: EXECUTED,
      }
    case 'fork': {
      if (!target || sim.planIds.length > 2) return undefined
      const count = sim.planIds.length + 1
      const confirm = () => assert.equal(sim.planIds.length, count)
      const isLatest = pick % 2 === 0 && view.lastCheckpointId !== null
      return { isLegal: true, send: () => plan.fork(isLatest ? undefined : target), confirm }
    }
    case 'sync': {
      const confirm = () => model.now.checkpointId && assert.deepEqual(model.now.base, sim.project)
      const leadsTo = new RegExp(positionOf(view))
      return { isLegal: isOpen && view.phase !== 'strategize', send: () => plan.sync(), leadsTo, confirm }
    }
    case 'cancel':
      return { isLegal: isOpen, send: () => plan.cancel(), leadsTo: /cancelled/ }
  }
}
