import { isDeepStrictEqual } from 'node:util'
import type { Step } from '../../machines/model/action.ts'
import type { Correction } from '../../machines/model/command.ts'
import { decisionsIn } from '../../machines/model/decisions.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { type Checkpoint, type History, LISTED_STEPS } from '../../machines/model/history.ts'
import type { Goal, Plan } from '../../machines/model/plan.ts'
import type { Definition } from '../../machines/model/records.ts'
import { warnOfHiddenFailures } from '../../machines/model/scripts.ts'
import { Trail } from '../../machines/model/trail.ts'
import { type Deed, finishName } from '../../machines/model/undos.ts'
import type { Request, UndoOptions } from '../../machines/plan/events.ts'
import { firstChangedStep, restorationOf, reversionOf, revise } from '../../machines/plan/revise.ts'
import { accepts } from '../../machines/plan/snapshot.ts'
import type { PlanScope } from '../activities/activity.ts'
import { newestRestorable } from '../activities/snapshots.ts'
import { SHELL } from '../agents/registry.ts'
import { stepsOf } from '../input/arguments.ts'
import { definitionOf } from '../plans/create.ts'
import { reloadUndo } from '../plans/undo-plan.ts'
import { inheritedUndos, type OwedUndo, previewUndos } from '../plans/undos.ts'
import type { Services } from '../services.ts'

export function listedSteps({ action, args }: Definition): Step[] | null {
  return action.strategyActor === LISTED_STEPS ? stepsOf(action, args) : null
}

export function rollbackTo(history: History, checkpointId: string): Extract<Request, { type: 'ROLLBACK' }> {
  const target = history.checkpoints.get(checkpointId)
  if (!target) throw new PlanchartError('NOT_FOUND', `The plan has no checkpoint ${checkpointId}`)
  return { type: 'ROLLBACK', to: restorationOf(history, target, () => listedSteps(history.definition)) }
}

export function correctionOf(
  history: History,
  { decisionId, mode, guidance }: Correction,
): Extract<Request, { type: 'CORRECT' }> {
  const decision = decisionsIn(history.line.decisions).find((live) => live.decisionId === decisionId)
  if (!decision)
    throw new PlanchartError(
      'ILLEGAL_STATE',
      `Decision ${decisionId} has been superseded, so there is nothing to correct`,
    )
  const { name, strategyActor, executionActor } = history.definition.action
  if (mode === 'append' && strategyActor === LISTED_STEPS && executionActor === SHELL) {
    throw new PlanchartError(
      'ILLEGAL_STATE',
      `The action ${name} only runs its own commands, so no actor could carry the guidance out`,
    )
  }
  return { type: 'CORRECT', decisionId, guidance, to: mode === 'revert' ? reversionOf(history, decision) : null }
}

export async function checkRestorable(scope: PlanScope, checkpointId: string | null | undefined): Promise<void> {
  const { planActor, workspace, services } = scope
  const revision = planActor.history.checkpoints.get(checkpointId ?? '')?.revision
  if (!revision || (await workspace.repository.canRestore(revision))) return
  const newest = await newestRestorable(scope)
  const commandLine = services.planCommandLine(planActor.plan.id)
  const advice = newest
    ? `The newest that can be restored is ${newest}`
    : `None is left. Next: ${commandLine('replan')}`
  throw new PlanchartError('STORE_DAMAGED', `The files of checkpoint ${checkpointId} are gone. ${advice}`)
}

/** What has been undone is gone, so no rollback may lead forward to where the plan relies on it. */
export function refuseUndone(
  { planCommandLine }: Services,
  planId: string,
  history: History,
  checkpointId: string,
): void {
  const lost = ({ line }: Checkpoint): { stepIndex: number } | undefined => {
    const recorded = new Set(line.calls.slice().map(({ idempotencyKey }) => idempotencyKey))
    const isReliedOn = ({ kind, name }: Deed): boolean => kind === 'finish' || kind === 'child' || recorded.has(name)
    // A fork has no deeds for the steps that it inherited, which a cancel that failed may have undone.
    const stepIndex = line.results.slice().findIndex((each) => history.ledger.undone.has(finishName(each.checkpointId)))
    if (stepIndex >= 0) return { stepIndex }
    return line.deeds.slice().find((deed) => history.ledger.undone.has(deed.name) && isReliedOn(deed))
  }
  const lineage = history.ledger.undone.size > 0 ? history.lineage(checkpointId) : []
  const target = lineage.at(-1)
  const deed = target && lost(target)
  if (!deed) return
  const furthest = String(lineage.findLast((checkpoint) => !lost(checkpoint))?.checkpointId)
  throw new PlanchartError(
    'ILLEGAL_STATE',
    `Step "${target.line.steps.at(deed.stepIndex)?.name}" has been undone, so a rollback cannot go forward over it. ` +
      `The furthest that it can reach: ${planCommandLine(planId)('rollback', furthest)}`,
  )
}

/** The undos that a move to this checkpoint would run; with none, a move that leaves everything. */
export function undosOnTheWay(
  services: Services,
  plan: Plan,
  history: History,
  checkpointId?: string | null,
): Promise<OwedUndo[]> {
  const kept = history.checkpoints.get(checkpointId ?? '')?.line.deeds ?? Trail.of()
  return previewUndos(services, plan, history, history.ledger.owedAfter(history.line.deeds, kept))
}

export async function refuseLackedActors(services: Services, undos: OwedUndo[]): Promise<void> {
  for (const { actor, step } of undos) {
    if (actor === undefined || (await services.registry.find(actor))?.undo) continue
    const ways = 'Make this move in a process that has it, or skip the undos with --no-undo'
    throw new PlanchartError(
      'ILLEGAL_STATE',
      `Step "${step.name}" has to be undone by the actor ${actor}, which this process lacks. ${ways}`,
    )
  }
}

/** Refuses a move back whose undos this process could not run. */
export async function undoOptions(
  { services, planActor }: PlanScope,
  undo: boolean | undefined,
  checkpointId?: string | null,
  isCancelling = false,
): Promise<UndoOptions> {
  const { plan, history } = planActor
  const undos = plan.hasUndos || plan.hasChildren ? await undosOnTheWay(services, plan, history, checkpointId) : []
  const inherited = isCancelling ? await inheritedUndos(services, plan) : []
  const toRun = undo === false ? [] : [...undos, ...inherited.filter(({ obstacle }) => !obstacle)]
  await refuseLackedActors(services, toRun)
  return { skip: undo === false, inChildren: undos.length + inherited.length > 0 }
}

function refuseChangedSteps({ planActor: { plan, history }, services }: PlanScope, listed: Step[]): void {
  const changed = firstChangedStep(history.line, listed)
  if (changed < 0) return
  const before = history.line.results.at(changed - 1)?.checkpointId ?? String(plan.baseId)
  throw new PlanchartError(
    'ILLEGAL_STATE',
    `Step "${history.line.steps.at(changed)?.name}" has changed, but has already finished. ` +
      `Go back to before it with ${services.planCommandLine(plan.id)('rollback', before)}, and then reload.`,
  )
}

/** After a revert the strategy has yet to list the rest. If a reload did, the strategy would add a step of its own. */
function isCutShort({ definition, line }: History): boolean {
  return listedSteps(definition)?.some(({ name }) => !line.steps.find(name) && !line.rejected.includes(name)) ?? false
}

/** All that a run of `setup` depends on. It can take minutes, so a reload repeats it only if this has changed. */
function setupOf({ action, args }: Definition): unknown {
  const { run, shell = action.shell, cwd, env } = action.setup ?? {}
  return [run, shell, cwd, env, args]
}

/** A retry may first go back to the start, and may take the action's current definition. */
export async function retry(
  scope: PlanScope,
  options: { reload: boolean; fromStart: boolean; fresh?: boolean; undo?: boolean; goal?: Goal },
): Promise<void> {
  const { planActor, workspace, services } = scope
  const { history } = planActor
  const base = options.fromStart ? planActor.plan.baseId : null
  const current = options.reload ? await services.catalog.actions.reread(planActor.plan.action) : undefined
  const reloaded = current && (await definitionOf(services, current, history.definition.givenArgs))
  if (reloaded && planActor.plan.undoOf) reloaded.definition = reloadUndo(planActor.plan, history, reloaded.definition)
  const listed = (reloaded && history.line.listedBy && listedSteps(reloaded.definition)) ?? null
  if (listed && !base) refuseChangedSteps(scope, listed)

  if (base) {
    await checkRestorable(scope, base)
    const undo = { ...(await undoOptions(scope, options.undo, base)), defer: true }
    await workspace.saveEdits({ isLeaving: true })
    planActor.send({ ...rollbackTo(history, base), undo })
    await planActor.claim()
  }
  const revised = listed && !isCutShort(history) ? revise(history.line, listed) : null
  if (reloaded && !isDeepStrictEqual(setupOf(reloaded.definition), setupOf(history.definition))) {
    planActor.send({ type: 'SANDBOX', checkout: { ...planActor.plan.checkout, setUp: false } })
  }
  const { action, actionFile: oldFile } = planActor.plan
  if (reloaded?.actionFile && oldFile && reloaded.actionFile !== oldFile) {
    // Two files can give one name to different actions, and `run` registers whichever it was given last.
    planActor.send({
      type: 'WARN',
      message: `The action ${action} now comes from ${reloaded.actionFile}, not ${oldFile}.`,
    })
  }
  const known = warnOfHiddenFailures(history.definition.action)
  const warnings = reloaded ? warnOfHiddenFailures(reloaded.definition.action) : []
  for (const message of warnings) if (!known.includes(message)) planActor.send({ type: 'WARN', message })
  const wasEdited = !history.line.listedBy && planActor.plan.phase !== 'strategize'
  if (reloaded && wasEdited && !isDeepStrictEqual(listedSteps(reloaded.definition), listedSteps(history.definition))) {
    const editing = services.planCommandLine(planActor.plan.id)('edit')
    const message = `The action's steps have changed, but the plan keeps its own, which were edited. Change them with ${editing}`
    planActor.send({ type: 'WARN', message })
  }
  // Or a validation that is only due at apply would seem to have been mended.
  const validatesAgain = planActor.plan.goal.validations === 'only' && history.definition.action.validateAt === 'apply'
  const reload = reloaded && { ...reloaded, revised }
  const { state, pausedFor, goal: lastGoal } = planActor.plan
  if (reload && state !== 'paused') planActor.send({ type: 'RELOAD', ...reload })
  const goal: Goal = {
    phase: planActor.plan.phase,
    stop: false,
    // The end of a wait, or of a shutdown, leads on to wherever the plan was going.
    ...(state === 'paused' && pausedFor !== 'command' && lastGoal),
    ...(validatesAgain && { validations: 'only' }),
    ...options.goal,
    ...(options.reload && { reload: true }),
    ...(options.undo === false && { skipsUndos: true }),
  }
  const how = { goal, fresh: options.fresh, undo: { skip: options.undo === false } }
  if (state === 'paused') return planActor.send({ type: 'RESUME', as: 'retry', ...how, reload })
  planActor.send(accepts(planActor.plan, 'RETRY') ? { type: 'RETRY', ...how } : { type: 'RESUME', as: 'retry', ...how })
}
