import { isDeepStrictEqual } from 'node:util'
import { isBuiltIn, type Step } from '../../machines/model/action.ts'
import { COMMANDS, type PlanCommand, type Reach } from '../../machines/model/command.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import {
  type ApplyRequest,
  type Goal,
  hasFailed,
  isAtRest,
  isFinal,
  PHASES,
  type Plan,
  positionOf,
} from '../../machines/model/plan.ts'
import { isStillWaiting } from '../../machines/model/waits.ts'
import { explainRefusal } from '../../machines/plan/advice.ts'
import type { Request, UndoOptions } from '../../machines/plan/events.ts'
import { type Move, nextMove, wayOf } from '../../machines/plan/moves.ts'
import { checkAddition, promptStep } from '../../machines/plan/revise.ts'
import { accepts } from '../../machines/plan/snapshot.ts'
import type { PlanScope } from '../activities/activity.ts'
import { warn } from '../activities/owned-plan.ts'
import { settledProject } from '../activities/snapshots.ts'
import { actorOf, SHELL } from '../agents/registry.ts'
import { checkJson } from '../input/json.ts'
import { currentCommit, parentCommit, projectOf } from '../plans/files.ts'
import { assertFingerprint } from '../plans/fingerprint.ts'
import type { Services } from '../services.ts'
import { assertHasSandbox, checkpoint } from './by-hand.ts'
import { assertAwaitsVerdict, assertRequest, decide, isDue, signal } from './consent.ts'
import { edit } from './edit.ts'
import { takeMerge } from './family.ts'
import { checkRestorable, correctionOf, refuseUndone, retry, rollbackTo, undoOptions } from './going-back.ts'
import { asksToPush } from './push.ts'

/** As much of a command as decides whether it is legal. */
interface Gist extends Reach {
  name: PlanCommand['name']
  reload?: boolean
  isOutdated?: boolean
  fromStart?: boolean
  request?: ApplyRequest | string
  now?: boolean
}

function assertWouldNotApply({ through, fromStart }: Gist, plan: Plan): void {
  if (through === 'apply') throw new PlanchartError('INVALID_INPUT', "mayApply: false cannot go with through: 'apply'")
  if (plan.phase !== 'apply' || fromStart || isFinal(plan)) return
  throw new PlanchartError('ILLEGAL_STATE', `Plan ${plan.id} is in ${positionOf(plan)}, so to go on would apply it`)
}

function isIdle(plan: Plan): boolean {
  return plan.nextStep === plan.totalSteps && accepts(plan, 'EXTEND')
}

/** A failed apply is repeated by a retry. It may also be asked for anew, with another branch, mode or message. */
function isAnotherWay({ request }: Gist, plan: Plan): boolean {
  return plan.phase === 'apply' && hasFailed(plan) && !!request && !isDeepStrictEqual(request, plan.applyRequest)
}

/** Some commands stand for another move in some states. */
function moveOf(command: Gist, plan: Plan): Move | undefined {
  const { name } = command
  if (name === 'apply' && isAnotherWay(command, plan)) return 'retry'
  if (name === 'open' && !plan.head) return 'execute'
  if (name === 'follow up' && isIdle(plan)) return 'extend'
  if (name === 'follow up' && wayOf('execute', plan)) return 'prompt'
  // The rollback that a reload asks for ends in `queued`, where there is no failure left to retry.
  if (name === 'retry' && command.reload && accepts(plan, 'RELOAD')) return undefined
  return COMMANDS[name].move
}

/** Throws unless the chart would take the command. Gives false if there is nothing for it to do. */
export function assertAllowed(command: Gist, plan: Plan, services: Services): boolean {
  const { name, request } = command
  const now = services.clock.now()
  if (typeof request === 'string') assertRequest(plan, request, services)
  if (command.mayApply === false) assertWouldNotApply(command, plan)
  if (asksToPush(command, plan)) return true
  if (name === 'decide') assertAwaitsVerdict(plan)
  if (name === 'checkpoint' || (name === 'open' && plan.head)) assertHasSandbox(plan, services)
  if (name === 'wake') return isDue(plan, now)
  if (name === 'retry' && command.isOutdated && plan.state === 'paused') {
    if (isDue(plan, now) || nextMove(plan) === 'resume') return true
    const why = `Plan ${plan.id} is still waiting (${plan.pausedFor})`
    throw new PlanchartError('ILLEGAL_STATE', `${why}. Reload it under the new version once that wait has ended`)
  }
  const endsSleep = command.now === true && plan.wait?.reason === 'timer'
  if (['execute', 'resume', 'recover'].includes(name) && isStillWaiting(plan, now) && !endsSleep) return false
  const move = moveOf(command, plan)
  const way = move && wayOf(move, plan)
  if (!move || way) return way !== 'nothing'
  throw new PlanchartError('ILLEGAL_STATE', explainRefusal(move, plan, services.planCommandLine))
}

function start({ planActor, services }: PlanScope, phase: 'strategize' | 'execute', goal?: Goal): void {
  const type = wayOf(phase, planActor.plan) as 'START' | 'ADVANCE' | 'RESUME' | 'nothing'
  if (type === 'nothing' || isStillWaiting(planActor.plan, services.clock.now())) return
  // The end of a wait leads on to wherever the plan was going.
  if (!goal && planActor.plan.wakeAt !== undefined) return planActor.send({ type: 'RESUME' })
  planActor.send({ type, goal: goal ?? { phase, stop: phase === 'strategize' } })
}

function extend({ planActor }: PlanScope, steps: Step[]): void {
  const { definition, line } = planActor.history
  const idle = steps.find((step) => actorOf(step, definition.action) === SHELL && !isBuiltIn(step))
  if (idle) {
    const why = `the action ${definition.action.name} has no execution actor that takes a prompt`
    throw new PlanchartError('INVALID_INPUT', `Nothing could run the step "${idle.name}": ${why}`)
  }
  planActor.send({ type: 'EXTEND', steps: checkAddition(line, steps) })
}

/** An approval holds only for the files that were reviewed. */
async function checkUnmoved({ planActor, workspace, services }: PlanScope, expectedId: string): Promise<void> {
  const { head } = planActor.plan
  const isUnmoved = head?.id === expectedId && (await currentCommit(services, planActor.plan)) === head.revision?.commit
  // Once saved, the sandbox is not looked at again, so no later edit can slip in.
  if (isUnmoved) await workspace.saveEdits()
  if (isUnmoved && planActor.plan.head?.id === expectedId) return
  const how =
    planActor.plan.head?.id === expectedId
      ? 'has been edited since'
      : `is now at checkpoint ${planActor.plan.head?.id}, not`
  const advice = `Review it again with ${services.planCommandLine(planActor.plan.id)('diff')}`
  throw new PlanchartError('ILLEGAL_STATE', `The sandbox ${how} ${expectedId}. ${advice}`)
}

/** Once saved, the sandbox is not looked at again, so no later edit can slip in. */
async function checkReviewed({ planActor, workspace, services }: PlanScope, expected: string): Promise<void> {
  await workspace.saveEdits()
  await assertFingerprint(services, planActor.plan, planActor.plan.head?.revision, expected)
}

async function apply(
  scope: PlanScope,
  { request, expectedId }: Extract<PlanCommand, { name: 'apply' }>,
): Promise<void> {
  const { planActor, workspace, services } = scope
  const { mode } = request
  if (mode.kind !== 'commit' && (planActor.plan.parent || !planActor.plan.project)) {
    const why = planActor.plan.parent ? 'A child plan applies to its parent' : 'The plan has no project'
    throw new PlanchartError('INVALID_INPUT', `${why}, so there is no branch or commit to choose`)
  }
  if (mode.kind === 'branch')
    await workspace.repository.checkBranch(mode.name, await projectOf(services, planActor.plan))
  if (expectedId !== undefined) await checkUnmoved(scope, expectedId)
  planActor.send({
    type: hasFailed(planActor.plan) ? 'RETRY' : 'ADVANCE',
    goal: { phase: 'apply', stop: true },
    apply: request,
  })
}

async function sync(scope: PlanScope): Promise<void> {
  const { planActor, workspace, services } = scope
  await workspace.saveEdits()
  const { head, parent } = planActor.plan
  if (!head?.revision) return
  const { warnings, ...merged } = parent
    ? await workspace.repository.syncWith(head.revision, await parentCommit(services, parent))
    : await workspace.repository.sync(head.revision, await settledProject(scope))
  warn(planActor, warnings)
  planActor.send({ type: 'SYNC', merged: merged.revision.base === head.revision.base ? null : merged })
}

/** An apply that has begun to write is not interrupted. */
async function untilStoppable({ planActor }: PlanScope): Promise<void> {
  const isFree = ({ substate }: Plan): boolean => substate !== 'committing'
  while (!isFree(planActor.plan) && !planActor.failure) await planActor.until(isFree)
}

async function shutDown(scope: PlanScope, now: boolean): Promise<void> {
  await untilStoppable(scope)
  const { plan, failure } = scope.planActor
  if (failure || isAtRest(plan)) return
  if (plan.substate === 'undoing') {
    if (now)
      scope.planActor.send({ type: 'INTERRUPT', message: 'Its host closed while it was undoing.', isBlameless: true })
    return
  }
  // A pause that a person asked for is not one that recovery should undo.
  const reason = plan.substate === 'finishing' && plan.pausedFor === 'command' ? 'command' : 'shutdown'
  scope.planActor.send({ type: 'PAUSE', now: now || plan.awaitsChildren, reason })
}

/** For requests that can meet a plan at work, which may have moved on since the command was vetted. */
async function intervene(scope: PlanScope, command: PlanCommand, request: () => Request): Promise<void> {
  await untilStoppable(scope)
  assertAllowed(command, scope.planActor.plan, scope.services)
  scope.planActor.send(request())
}

type Retreat = Extract<PlanCommand, { name: 'rollback' | 'correct' | 'replan' | 'cancel' }>

function requestFor({ planActor: { history } }: PlanScope, command: Retreat): Extract<Request, { undo?: UndoOptions }> {
  if (command.name === 'rollback') return rollbackTo(history, command.checkpointId)
  if (command.name === 'correct') return correctionOf(history, command)
  return { type: command.name === 'replan' ? 'REPLAN' : 'CANCEL', reason: command.reason }
}

async function goBack(scope: PlanScope, command: Retreat): Promise<void> {
  const { workspace, planActor, services } = scope
  const request = requestFor(scope, command)
  const target = 'to' in request ? request.to?.head?.id : undefined
  const isLeaving = command.name !== 'correct' || command.mode === 'revert'
  await checkRestorable(scope, target)
  if (target) refuseUndone(services, planActor.plan.id, planActor.history, target)
  const undo = isLeaving ? await undoOptions(scope, command.undo, target, command.name === 'cancel') : undefined
  // Nothing stops a cancel. Tidying tries again, and if it fails too it keeps the sandbox and says why.
  if (command.name === 'cancel') await workspace.saveEdits({ isLeaving, canWait: true }).catch(() => {})
  else await workspace.saveEdits({ isLeaving })
  return intervene(scope, command, () => ({ ...requestFor(scope, command), undo }))
}

function goalOf({ name, through, mayApply, apply }: PlanCommand, planActor: PlanScope['planActor']): Goal | undefined {
  if (mayApply !== false) return through && { phase: through, stop: false, ...(apply && { apply }) }
  const onlyStrategizes = planActor.plan.phase === 'strategize' && !through && (name === 'retry' || name === 'resume')
  if (!onlyStrategizes) return { phase: 'execute', stop: true }
  // To rule out the apply is no leave to execute.
  return { phase: 'strategize', stop: false, ...lastingGoal(planActor), withholdsApply: true }
}

/** Nobody takes a defined action's plan from phase to phase, so a retry or a resume goes as far as it was started to. */
function lastingGoal({ plan, history }: PlanScope['planActor']): Goal | undefined {
  const { phase, stop, apply } = plan.goal
  const stillHolds = !stop && PHASES.indexOf(phase) >= PHASES.indexOf(plan.phase)
  return stillHolds && history.definition.action.isDefined && !plan.parent ? { phase, stop, apply } : undefined
}

/** Sends the events that a vetted command stands for. */
export async function carryOut(scope: PlanScope, command: PlanCommand): Promise<void> {
  const { planActor, workspace } = scope
  const goal = goalOf(command, planActor)
  if (command.expectFiles !== undefined) await checkReviewed(scope, command.expectFiles)
  switch (command.name) {
    case 'strategize':
      return start(scope, 'strategize', goal)
    case 'execute':
      return start(scope, 'execute', command.stop ? { phase: 'execute', stop: true } : goal)
    case 'apply':
      return apply(scope, command)
    case 'resume':
      return planActor.send({ type: 'RESUME', goal: goal ?? lastingGoal(planActor), now: command.now, by: command.by })
    case 'recover':
      return planActor.send({ type: 'RESUME', as: 'recovery' })
    case 'retry':
      return retry(scope, { ...command, goal: goal ?? lastingGoal(planActor) })
    case 'sync':
      return sync(scope)
    case 'extend':
      await workspace.saveEdits()
      return extend(scope, command.steps)
    case 'edit':
      return edit(scope, command)
    case 'validate':
      return planActor.send({ type: 'VALIDATE' })
    case 'open':
      if (planActor.plan.head) return workspace.ensure()
      return start(scope, 'execute', { phase: 'execute', stop: true, validations: 'skip' })
    case 'checkpoint':
      return checkpoint(scope, command.label)
    case 'follow up':
      await workspace.saveEdits()
      if (isIdle(planActor.plan)) extend(scope, [promptStep(planActor.history.line, 'prompt', command.text)])
      else planActor.send({ type: 'PROMPT', text: command.text })
      return start(scope, 'execute', goal)
    case 'prompt':
      return intervene(scope, command, () => ({ type: 'PROMPT', text: command.text }))
    case 'pause':
      return intervene(scope, command, () => ({
        type: 'PAUSE',
        now: command.now,
        keep: command.keep,
        reason: 'command',
      }))
    case 'shut down':
      return shutDown(scope, command.now)
    case 'rollback':
    case 'correct':
    case 'replan':
    case 'cancel':
      return goBack(scope, command)
    case 'decide':
      return decide(scope, command)
    case 'signal':
      return signal(scope, command)
    case 'wake':
      return planActor.send({ type: 'RESUME', as: 'wake' })
    case 'merge':
      await workspace.saveEdits()
      return takeMerge(scope, command)
    case 'take back':
      return planActor.send({ type: 'TAKE_BACK', planId: command.planId })
    case 'mark undone': {
      const { step: name, planId, deeds } = command
      return planActor.send({ type: 'UNDO_DONE', name, planId, deeds, skipped: false })
    }
    case 'annotate':
      checkJson({ ...planActor.plan.hostDetails, ...command.details }, 'errorDetails', LIMITS.hostDetailsBytes)
      return planActor.send({ type: 'ANNOTATE', details: command.details })
    case 'relocate':
      return planActor.send({ type: 'RELOCATE', moved: command.moved, actionFile: command.actionFile })
    case 'take':
      return planActor.claim()
    case 'save':
      return workspace.saveEdits({ isInUse: true })
    case 'adopt':
  }
}
