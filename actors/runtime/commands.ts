import { isDeepStrictEqual } from 'node:util'
import type { Step } from '../../machines/model/action.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { JsonObject } from '../../machines/model/json.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { type ApplyRequest, hasFailed, type Plan } from '../../machines/model/plan.ts'
import { explainRefusal } from '../../machines/plan/advice.ts'
import type { EventOf, Request } from '../../machines/plan/events.ts'
import { type Move, wayOf } from '../../machines/plan/moves.ts'
import { checkAddition, promptStep } from '../../machines/plan/revise.ts'
import { accepts } from '../../machines/plan/snapshot.ts'
import { warn } from '../activities/workspace.ts'
import { actorOf, SHELL } from '../agents/registry.ts'
import { checkJson } from '../input/json.ts'
import { takeMerge } from '../plans/family.ts'
import { checkApplyMode, currentCommit, parentCommit, projectOf, settledProject } from '../plans/files.ts'
import type { Services } from '../services.ts'
import { take } from './detached.ts'
import { type Correction, checkRestorable, correctionOf, retry, rollbackTo } from './going-back.ts'
import type { Tenure } from './tenure.ts'

/** How a move that starts work is carried out. */
export interface Reach {
  /** Hand the work to the cluster's workers, and resolve as soon as that is on disk. */
  detach?: boolean
  /** Go on through this phase, whatever the automation profile would ask first. */
  through?: 'execute' | 'apply'
}

/** A checked call on a plan. It is plain data, so that it can be sent to the process that owns the plan. */
export type PlanCommand = Reach & Call

type Call =
  | { name: 'strategize' | 'resume' | 'sync' }
  /** With `stop`, it does not go on to apply, whatever the automation profile says. */
  | { name: 'execute'; stop?: true }
  | { name: 'apply'; request: ApplyRequest; expectedId?: string }
  | { name: 'retry'; reload: boolean; fromStart: boolean }
  | { name: 'pause'; now: boolean; keep: boolean }
  | { name: 'rollback'; checkpointId: string }
  | { name: 'replan' | 'cancel'; reason: string | undefined }
  | { name: 'extend'; steps: Step[] }
  | { name: 'prompt'; text: string }
  /** A prompt, and then the work that it calls for. */
  | { name: 'follow up'; text: string }
  | ({ name: 'correct' } & Correction)
  | { name: 'annotate'; details: JsonObject }
  | ({ name: 'relocate' } & Pick<EventOf<'RELOCATE'>, 'moved' | 'actionFile'>)
  /** A child offers its work, merged onto this checkpoint. */
  | { name: 'merge'; childId: string; onto: string; commit: string | null }
  /** Resume on behalf of a host that went away. */
  | { name: 'recover' }
  /** Run a detached plan, as its worker. */
  | { name: 'take' }
  /** Only settle what a crash left. */
  | { name: 'adopt' }
  /** Only checkpoint the edits that were made by hand. */
  | { name: 'save' }

/** As much of a command as decides whether it is legal. */
type Gist = { name: PlanCommand['name']; reload?: boolean; request?: ApplyRequest }

/** These leave a plan in the state that it is in, and so are done as soon as they are on disk. */
export function isNote({ name }: PlanCommand): boolean {
  return name === 'annotate' || name === 'prompt' || name === 'merge'
}

/** Whether it may be taken while the plan is at work. The others would start work, which only one owner may do. */
export function reachesOwner(command: PlanCommand): boolean {
  return isNote(command) || ['pause', 'rollback', 'replan', 'correct', 'cancel'].includes(command.name)
}

function isIdle(plan: Plan): boolean {
  return plan.nextStep === plan.totalSteps && accepts(plan, 'EXTEND')
}

/** A failed apply is repeated by a retry. It may also be asked for anew, with another branch, mode or message. */
function isAnotherWay({ request }: Gist, plan: Plan): boolean {
  return plan.phase === 'apply' && hasFailed(plan) && !!request && !isDeepStrictEqual(request, plan.applyRequest)
}

/** The move that the chart must allow. Bookkeeping needs none. */
function moveOf(command: Gist, plan: Plan): Move | undefined {
  switch (command.name) {
    case 'annotate':
    case 'relocate':
    case 'merge':
    case 'take':
    case 'adopt':
    case 'save':
      return undefined
    case 'recover':
      return 'resume'
    case 'apply':
      return isAnotherWay(command, plan) ? 'retry' : 'apply'
    case 'follow up':
      return isIdle(plan) ? 'extend' : wayOf('execute', plan) ? 'prompt' : 'execute'
    case 'retry':
      // The rollback that a reload asks for ends in `queued`, where there is no failure left to retry.
      return command.reload && accepts(plan, 'RELOAD') ? undefined : 'retry'
    default:
      return command.name
  }
}

/** Throws unless the chart would take the command. Gives false if there is nothing for it to do. */
export function assertAllowed(command: Gist, plan: Plan, { planCommandLine }: Services): boolean {
  const move = moveOf(command, plan)
  const way = move && wayOf(move, plan)
  if (!move || way) return way !== 'nothing'
  throw new PlanchartError('ILLEGAL_STATE', explainRefusal(move, plan, planCommandLine))
}

function start({ held }: Tenure, phase: 'strategize' | 'execute', goal?: Plan['goal']): void {
  const type = wayOf(phase, held.plan) as 'START' | 'ADVANCE' | 'RESUME' | 'nothing'
  if (type !== 'nothing') held.send({ type, goal: goal ?? { phase, stop: phase === 'strategize' } })
}

function extend({ held }: Tenure, steps: Step[]): void {
  const { definition, line } = held.history
  const idle = steps.find((step) => actorOf(step, definition.action) === SHELL && !(step.run ?? step.children))
  if (idle) {
    const why = `the action ${definition.action.name} has no execution actor that takes a prompt`
    throw new PlanchartError('INVALID_INPUT', `Nothing could run the step "${idle.name}": ${why}`)
  }
  held.send({ type: 'EXTEND', steps: checkAddition(line, steps) })
}

/** An approval holds only for the files that were reviewed. */
async function checkUnmoved({ held, sandbox, services }: Tenure, expectedId: string): Promise<void> {
  const { head } = held.plan
  const isUnmoved = head?.id === expectedId && (await currentCommit(services, held.plan)) === head.revision?.commit
  // Once saved, the sandbox is not looked at again, so no later edit can slip in.
  if (isUnmoved) await sandbox.saveEdits()
  if (isUnmoved && held.plan.head?.id === expectedId) return
  const how =
    held.plan.head?.id === expectedId ? 'has been edited since' : `is now at checkpoint ${held.plan.head?.id}, not`
  const advice = `Review it again with ${services.planCommandLine(held.plan.id)('diff')}`
  throw new PlanchartError('ILLEGAL_STATE', `The sandbox ${how} ${expectedId}. ${advice}`)
}

async function apply(tenure: Tenure, { request, expectedId }: Extract<PlanCommand, { name: 'apply' }>): Promise<void> {
  const { held, sandbox, services } = tenure
  const { mode } = request
  if (mode.kind !== 'commit' && (held.plan.parent || !held.plan.project)) {
    const why = held.plan.parent ? 'A child plan applies to its parent' : 'The plan has no project'
    throw new PlanchartError('INVALID_INPUT', `${why}, so there is no branch or commit to choose`)
  }
  checkApplyMode(mode, held.plan.project)
  if (mode.kind === 'branch') await sandbox.repository.checkBranch(mode.name, await projectOf(services, held.plan))
  if (expectedId !== undefined) await checkUnmoved(tenure, expectedId)
  held.send({ type: hasFailed(held.plan) ? 'RETRY' : 'ADVANCE', goal: { phase: 'apply', stop: true }, apply: request })
}

async function sync(tenure: Tenure): Promise<void> {
  const { held, sandbox, services } = tenure
  await sandbox.saveEdits()
  const { head, parent } = held.plan
  if (!head?.revision) return
  const { warnings, ...merged } = parent
    ? await sandbox.repository.syncWith(head.revision, await parentCommit(services, parent))
    : await sandbox.repository.sync(head.revision, await settledProject(tenure))
  warn(held, warnings)
  held.send({ type: 'SYNC', merged: merged.revision.base === head.revision.base ? null : merged })
}

/** For requests that can meet a plan at work, which may have moved on since the command was vetted. */
async function intervene({ held, services }: Tenure, command: PlanCommand, request: () => Request): Promise<void> {
  const isFree = ({ substate }: Plan): boolean => substate !== 'committing'
  while (!isFree(held.plan) && !held.failure) await held.until(isFree)
  assertAllowed(command, held.plan, services)
  held.send(request())
}

/** Sends the events that a vetted command stands for. */
export async function carryOut(tenure: Tenure, command: PlanCommand): Promise<void> {
  const { held, sandbox } = tenure
  const goal = command.through && { phase: command.through, stop: false }
  switch (command.name) {
    case 'strategize':
      return start(tenure, 'strategize', goal)
    case 'execute':
      return start(tenure, 'execute', command.stop ? { phase: 'execute', stop: true } : goal)
    case 'apply':
      return apply(tenure, command)
    case 'resume':
      return held.send({ type: 'RESUME', goal })
    case 'recover':
      return held.send({ type: 'RESUME', as: 'recovery' })
    case 'retry':
      return retry(tenure, { ...command, goal })
    case 'sync':
      return sync(tenure)
    case 'extend':
      await sandbox.saveEdits()
      return extend(tenure, command.steps)
    case 'follow up':
      await sandbox.saveEdits()
      if (isIdle(held.plan)) extend(tenure, [promptStep(held.history.line, 'prompt', command.text)])
      else held.send({ type: 'PROMPT', text: command.text })
      return start(tenure, 'execute')
    case 'prompt':
      return intervene(tenure, command, () => ({ type: 'PROMPT', text: command.text }))
    case 'pause':
      return intervene(tenure, command, () => ({
        type: 'PAUSE',
        now: command.now,
        keep: command.keep,
        reason: 'command',
      }))
    case 'rollback':
      await checkRestorable(tenure, command.checkpointId)
      await sandbox.saveEdits({ isLeaving: true })
      return intervene(tenure, command, () => rollbackTo(held.history, command.checkpointId))
    case 'correct':
      await checkRestorable(tenure, correctionOf(held.history, command).to?.head?.id)
      await sandbox.saveEdits({ isLeaving: command.mode === 'revert' })
      return intervene(tenure, command, () => correctionOf(held.history, command))
    case 'replan':
      await sandbox.saveEdits({ isLeaving: true })
      return intervene(tenure, command, () => ({ type: 'REPLAN', reason: command.reason }))
    case 'cancel':
      // Nothing stops a cancel. Tidying tries again, and if it fails too it keeps the sandbox and says why.
      await sandbox.saveEdits({ isLeaving: true, canWait: true }).catch(() => {})
      return intervene(tenure, command, () => ({ type: 'CANCEL', reason: command.reason }))
    case 'merge':
      await sandbox.saveEdits()
      return takeMerge(tenure, command)
    case 'annotate':
      checkJson({ ...held.plan.hostDetails, ...command.details }, 'errorDetails', LIMITS.hostDetailsBytes)
      return held.send({ type: 'ANNOTATE', details: command.details })
    case 'relocate':
      return held.send({ type: 'RELOCATE', moved: command.moved, actionFile: command.actionFile })
    case 'take':
      return take(tenure)
    case 'save':
      return sandbox.saveEdits()
    case 'adopt':
  }
}
