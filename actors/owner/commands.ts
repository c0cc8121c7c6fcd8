import type { Step } from '../../machines/action.ts'
import { explainRefusal } from '../../machines/advice.ts'
import { PlanchartError } from '../../machines/errors.ts'
import type { Request } from '../../machines/events.ts'
import { type History, LISTED_STEPS } from '../../machines/history.ts'
import type { JsonObject } from '../../machines/json.ts'
import { LIMITS } from '../../machines/limits.ts'
import { wayOf } from '../../machines/moves.ts'
import { type ApplyRequest, isAtRest, type Plan } from '../../machines/plan.ts'
import type { Definition } from '../../machines/records.ts'
import { firstChangedStep, restorationOf, revise } from '../../machines/revise.ts'
import { accepts } from '../../machines/snapshot.ts'
import { bindArguments, stepsOf } from '../../store/input/arguments.ts'
import { checkJson } from '../../store/input/json.ts'
import type { Services } from '../services.ts'
import { projectOf, warn } from './sandbox.ts'
import type { Tenure } from './tenure.ts'

/** A checked call on a plan. It is plain data, so that it can be sent to the process that owns the plan. */
export type Command =
  | { name: 'strategize' | 'execute' | 'resume' | 'sync' }
  | { name: 'apply'; request: ApplyRequest }
  | { name: 'retry'; reload: boolean; fromStart: boolean }
  | { name: 'pause'; now: boolean }
  | { name: 'rollback'; checkpointId: string }
  | { name: 'replan' | 'cancel'; reason: string | undefined }
  | { name: 'annotate'; details: JsonObject }
  /** Resume on behalf of a host that went away. */
  | { name: 'recover' }
  /** Only settle what a crash left. */
  | { name: 'adopt' }
  /** Only checkpoint the edits that were made by hand. */
  | { name: 'save' }

/** Whether it may be taken while the plan is at work. The others would start work, which only one owner may do. */
export function reachesOwner({ name }: Command): boolean {
  return ['pause', 'rollback', 'replan', 'cancel', 'annotate'].includes(name)
}

/** Throws unless the chart would take the command. Gives false if there is nothing for it to do. */
export function vet(command: { name: Command['name']; reload?: boolean }, plan: Plan, services: Services): boolean {
  const { name } = command
  if (name === 'annotate' || name === 'adopt' || name === 'save') return true
  // The rollback that a reload asks for ends in `queued`, where there is no failure left to retry.
  const isReload = name === 'retry' && command.reload && accepts(plan, 'RELOAD')
  const way = isReload || wayOf(name === 'recover' ? 'resume' : name, plan)
  if (way) return way !== 'nothing'
  throw new PlanchartError('ILLEGAL_STATE', explainRefusal(name, plan, services.spellFor(plan.id)))
}

function listedSteps({ action, args }: Definition): Step[] | null {
  return action.strategyActor === LISTED_STEPS ? stepsOf(action, args) : null
}

function rollbackTo(history: History, checkpointId: string): Request {
  const target = history.checkpoints.get(checkpointId)
  if (!target) throw new PlanchartError('NOT_FOUND', `The plan has no checkpoint ${checkpointId}`)
  return { type: 'ROLLBACK', to: restorationOf(history, target, () => listedSteps(history.definition)) }
}

async function checkRestorable({ held, sandbox, services }: Tenure, checkpointId: string): Promise<void> {
  const revision = held.history.checkpoints.get(checkpointId)?.revision
  if (!revision || (await sandbox.repository.canRestore(revision))) return
  const newest = await newestRestorable({ held, sandbox })
  const spell = services.spellFor(held.plan.id)
  const advice = newest ? `The newest that can be restored is ${newest}` : `None is left. Next: ${spell('replan')}`
  throw new PlanchartError('STORE_DAMAGED', `The files of checkpoint ${checkpointId} are gone. ${advice}`)
}

export async function newestRestorable({ held, sandbox }: Pick<Tenure, 'held' | 'sandbox'>): Promise<string | null> {
  const { head } = held.plan
  if (!head?.revision || (await sandbox.repository.canRestore(head.revision))) return head?.id ?? null
  for (const { checkpointId, revision } of held.history.lineage().reverse()) {
    if (revision && (await sandbox.repository.canRestore(revision))) return checkpointId
  }
  return null
}

/** Edits made by hand are checkpointed before any event acts on the sandbox. */
async function saveEdits({ held, sandbox }: Tenure): Promise<void> {
  if (!isAtRest(held.plan) || !held.plan.head?.revision) return
  await held.claim()
  await sandbox.save()
}

/** The action as it is now, from its file if it has one. */
async function currentDefinition({ held, services }: Tenure): Promise<Definition> {
  const { archived: _, file, ...action } = await services.catalog.actions.reread(held.plan.action)
  const { givenArgs } = held.history.definition
  return { action, file, givenArgs, args: bindArguments(action.arguments, givenArgs) }
}

function refuseChangedSteps({ held: { plan, history }, services }: Tenure, listed: Step[]): void {
  const changed = firstChangedStep(history.line, listed)
  if (changed < 0) return
  const before = history.checkpoints.get(history.line.results.at(changed)?.checkpointId ?? '')?.parentId ?? ''
  const spell = services.spellFor(plan.id)
  throw new PlanchartError(
    'ILLEGAL_STATE',
    `Step "${history.line.steps.at(changed)?.name}" has changed, but has already finished. ` +
      `Go back to before it with ${spell('rollback', before)}, and then reload.`,
  )
}

async function retry(tenure: Tenure, { reload, fromStart }: { reload: boolean; fromStart: boolean }): Promise<void> {
  const { held } = tenure
  const { history } = held
  const base = fromStart ? held.plan.baseId : null
  const definition = reload ? await currentDefinition(tenure) : null
  const listed = definition && history.line.listedBy && listedSteps(definition)
  if (listed && !base) refuseChangedSteps(tenure, listed)

  if (base) {
    await checkRestorable(tenure, base)
    await saveEdits(tenure)
    held.send(rollbackTo(history, base))
    await held.claim()
  }
  if (definition) held.send({ type: 'RELOAD', definition, revised: listed && revise(history.line, listed) })
  held.send(accepts(held.plan, 'RETRY') ? { type: 'RETRY' } : { type: 'RESUME', as: 'retry' })
}

async function sync(tenure: Tenure): Promise<void> {
  const { held, sandbox, services } = tenure
  await saveEdits(tenure)
  const revision = held.plan.head?.revision
  if (!revision) return
  const { warnings, ...merged } = await sandbox.repository.sync(revision, await projectOf(services, held.plan))
  warn(held, warnings)
  if (merged.revision.base !== revision.base) held.send({ type: 'SYNC', merged })
}

/** For requests that can meet a plan at work, which may have moved on since the command was vetted. */
async function intervene(tenure: Tenure, command: Command, request: () => Request): Promise<void> {
  const { held, services } = tenure
  while (held.plan.substate === 'committing' && !held.failure)
    await held.until((plan) => plan.substate !== 'committing')
  vet(command, held.plan, services)
  held.send(request())
}

/** Sends the events that a vetted command stands for. */
export async function carryOut(tenure: Tenure, command: Command): Promise<void> {
  const { held, sandbox, services } = tenure
  switch (command.name) {
    case 'strategize':
    case 'execute': {
      const goal = { phase: command.name, stop: command.name === 'strategize' }
      return held.send({ type: wayOf(command.name, held.plan) as 'START' | 'ADVANCE' | 'RESUME', goal })
    }
    case 'apply': {
      const { mode } = command.request
      if (mode.kind === 'branch' && held.plan.project) {
        await sandbox.repository.checkBranch(mode.name, await projectOf(services, held.plan))
      }
      return held.send({ type: 'ADVANCE', goal: { phase: 'apply', stop: true }, apply: command.request })
    }
    case 'resume':
      return held.send({ type: 'RESUME' })
    case 'recover':
      return held.send({ type: 'RESUME', as: 'recovery' })
    case 'retry':
      return retry(tenure, command)
    case 'sync':
      return sync(tenure)
    case 'pause':
      return intervene(tenure, command, () => ({ type: 'PAUSE', now: command.now, reason: 'command' }))
    case 'rollback':
      await checkRestorable(tenure, command.checkpointId)
      await saveEdits(tenure)
      return intervene(tenure, command, () => rollbackTo(held.history, command.checkpointId))
    case 'replan':
    case 'cancel': {
      await saveEdits(tenure)
      const type = command.name === 'replan' ? 'REPLAN' : 'CANCEL'
      return intervene(tenure, command, () => ({ type, reason: command.reason }))
    }
    case 'annotate':
      checkJson({ ...held.plan.hostDetails, ...command.details }, 'errorDetails', LIMITS.hostDetailsBytes)
      return held.send({ type: 'ANNOTATE', details: command.details })
    case 'save':
      return saveEdits(tenure)
    case 'adopt':
  }
}
