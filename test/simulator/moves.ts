import assert from 'node:assert/strict'
import type { PlanHandle, PlanView } from '../../index.ts'
import { newSteps } from './actor.ts'
import type { Model } from './model.ts'
import type { Try } from './moment.ts'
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

export type CommandName =
  Exclude<Move['name'], 'onward' | 'restart' | 'editSandbox' | 'editProject'> | 'rollbackAsAdvised'

export const positionOf = ({ phase, state }: PlanView) => `${phase}/${state}`
export const isFinal = ({ state }: PlanView) => state === 'applied' || state === 'cancelled'

const EXECUTED = /^execute\/(complete|paused)/
const APPLIED = /^apply\/(applied|constrained)/
const PHASE_DONE = { strategize: /^strategize\/complete/, execute: EXECUTED, apply: APPLIED }
const EXTENSIBLE = /^execute\/(complete|queued)|constrained/
const EDITABLE = /^strategize\/complete|^execute\/(?!cancelled)|constrained/
const AFTER_UNDOS = {
  rollback: /^execute\/queued/,
  replan: /^strategize\/queued/,
  correct: /^strategize\/queued/,
  cancel: /cancelled/,
  retry: EXECUTED,
  'dropped calls': EXECUTED,
}
const REFUSED_WHILE_UNDOING: CommandName[] = [
  'revert',
  'append',
  'addSteps',
  'prompt',
  'followUp',
  'sync',
  'edit',
  'validate',
]
const GOING_ON: CommandName[] = ['execute', 'retry', 'retryFresh', 'retryWithoutUndo', 'resume', 'resumeNow', 'carryOn']

export const cannotDrop = ({ phase, state, errorDetails }: PlanView) =>
  phase === 'execute' && state === 'errored' && errorDetails?.errorCategory === 'merge_conflict'

/** What a user who wants the plan applied would do next. */
export function onward(view: PlanView, { inbox }: Model): CommandName {
  const { reason, requestId } = view.waitingFor ?? {}
  if (reason === 'timer') return 'resumeNow'
  if (reason === 'signal' && inbox.pending.length === 0) return 'signal'
  if (reason === 'approval' && requestId) return 'approve'
  if (cannotDrop(view)) return 'rollbackAsAdvised'
  if (view.state === 'errored') return view.errorDetails?.errorCategory === 'interrupted' ? 'resume' : 'retry'
  if (view.state === 'constrained') return 'retry'
  if (view.state === 'paused') return 'resume'
  return positionOf(view) === 'execute/complete' ? 'apply' : 'execute'
}

/** The rules of the lifecycle, written out apart from the chart. Gives nothing if there is nothing to aim at. */
export async function commandOf(name: CommandName, situation: Situation): Promise<Command | undefined> {
  const undoing = await situation.sim.undoingOf(situation.plan.id)
  if (!undoing) situation.model.undos.maySkip = false
  if (name === 'rollbackWithoutUndo' || name === 'retryWithoutUndo') {
    const ids = [situation.plan.id, ...situation.view.childPlans.map(({ planId }) => planId)]
    for (const id of ids) (await situation.sim.follow(id)).undos.maySkip = true
  }
  const command = await usualCommandOf(name, situation)
  if (!command || !undoing) return command
  if (REFUSED_WHILE_UNDOING.includes(name)) return { ...command, isLegal: false }
  return GOING_ON.includes(name) ? { ...command, leadsTo: AFTER_UNDOS[undoing], confirm: undefined } : command
}

function rollback({ plan, view, model }: Situation, target: string | undefined, undo = true): Command | undefined {
  if (!target) return undefined
  model.askRollback(target)
  const isLegal = !isFinal(view) && model.canReach(target)
  return { isLegal, send: () => plan.rollback(target, { undo }), leadsTo: /^execute\/queued/ }
}

/** Now and then it names a request that is not the open one. */
function verdict({ sim, plan, view, model, pick }: Situation, name: 'approve' | 'reject'): Command {
  const open = view.waitingFor?.reason === 'approval' ? view.waitingFor.requestId : null
  const [by, request] = [sim.unique('person'), open && pick % 7 !== 6 ? open : plan.id]
  const isLegal = request === open
  if (isLegal) model.inbox.sent.set(by, name === 'approve')
  if (isLegal && name === 'approve') model.approved.add(String(model.now.steps[model.now.outputs.length]))
  const confirm = () => assert.ok(!model.inbox.sent.has(by), 'a verdict was lost')
  return { isLegal, send: () => plan[name]({ request, by }), leadsTo: EXECUTED, confirm }
}

/** Drops the next step, puts a new one before it, or adds one after all. */
async function edit({ sim, plan, view, model, pick }: Situation): Promise<Command> {
  const [{ steps: before }, fresh] = [await plan.unfinishedSteps(), newSteps(sim, 1)]
  const dropped = before.length > 0 ? before.slice(1) : fresh
  const steps = [dropped, [...fresh, ...before], [...before, ...fresh]][pick % 3] ?? []
  const { outputs, children } = model.now
  const hasBegun = children.length > 0 || model.isUndoable
  const abandons = hasBegun && before.length > 0 && steps[0]?.name !== before[0]?.name
  const expected = [...model.now.steps.slice(0, outputs.length), ...steps.map(({ name }) => name)]
  return {
    isLegal: EDITABLE.test(positionOf(view)) && !abandons,
    send: () => plan.edit(steps),
    confirm: () => assert.deepEqual(model.now.steps, expected),
  }
}

async function usualCommandOf(name: CommandName, situation: Situation): Promise<Command | undefined> {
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
    case 'retryFresh': {
      const isLegal = isAt(/errored|constrained/)
      const drops = model.drops + (model.now.calls.length > 0 && view.phase === 'execute' ? 1 : 0)
      model.mayDrop ||= isLegal
      const confirm = () => assert.ok(model.drops >= drops, 'a fresh retry kept its calls')
      return { isLegal, send: () => plan.retry({ fresh: true }), leadsTo: PHASE_DONE[view.phase], confirm }
    }
    case 'retryWithoutUndo':
      return {
        isLegal: isAt(/errored|constrained/),
        send: () => plan.retry({ undo: false }),
        leadsTo: PHASE_DONE[view.phase],
      }
    case 'retryFromStart': {
      const { checkpoints } = await plan.checkpoints()
      const base = checkpoints.find(({ kind, superseded }) => kind === 'base' && !superseded)
      if (!base) return undefined
      model.askRollback(base.checkpointId)
      return { isLegal: isAt(/errored|constrained/), send: () => plan.retry({ fromStart: true }), leadsTo: EXECUTED }
    }
    case 'resume':
    case 'resumeNow':
      model.inbox.mayWake ||= name === 'resumeNow'
      if (view.waitingFor?.reason === 'approval') model.approved.add(String(model.now.steps[model.now.outputs.length]))
      return {
        isLegal: isAt(/queued|paused|errored/),
        send: () => plan.resume({ now: name === 'resumeNow' }),
        leadsTo: PHASE_DONE[view.phase],
      }
    case 'signal': {
      const [payload, id] = [sim.unique('payload'), pick % 4 === 3 ? 'delivery' : undefined]
      const isRepeat = id !== undefined && model.inbox.ids.has(id)
      const confirm = () => assert.equal(model.inbox.has(payload), !isRepeat, 'a signal must be stored once')
      return { isLegal: isOpen || isRepeat, send: () => plan.signal('signal', payload, { id }), confirm }
    }
    case 'approve':
    case 'reject':
      return verdict(situation, name)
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
      return rollback(situation, target)
    case 'rollbackWithoutUndo':
      return rollback(situation, target, false)
    case 'rollbackToCall': {
      const calls = (await plan.checkpoints()).checkpoints.filter(({ kind }) => kind === 'call')
      return rollback(situation, choose(calls)?.checkpointId)
    }
    case 'rollbackAsAdvised':
      return rollback(
        situation,
        [...model.checkpoints.keys()].find((id) => view.nextCommands[0]?.includes(id)),
      )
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
    case 'edit':
      return edit(situation)
    case 'validate': {
      const isDone = model.now.checkpointId !== null && model.now.outputs.length === model.now.steps.length
      const isLegal = isDone && isAt(/^execute\/(?!cancelled)|constrained/) && view.waitingFor?.reason !== 'answer'
      return { isLegal, send: () => plan.validate(), leadsTo: /^execute\/complete/ }
    }
    case 'checkpoint': {
      const label = pick % 2 === 0 ? sim.unique('label') : undefined
      if (label) model.labels.add(label)
      const confirm = () => assert.deepEqual(model.edits, {}, 'a checkpoint left edits unsaved')
      return { isLegal: isOpen && model.now.checkpointId !== null, send: () => plan.checkpoint({ label }), confirm }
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
