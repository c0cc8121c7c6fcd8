import { mkdir, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { PlanchartError, WorkError } from '../../machines/model/errors.ts'
import { isWanted } from '../../machines/model/family.ts'
import type { Revision } from '../../machines/model/files.ts'
import type { Json } from '../../machines/model/json.ts'
import { isFinal } from '../../machines/model/plan.ts'
import type { Undoing, UndoReason } from '../../machines/model/undos.ts'
import type { Report } from '../../machines/plan/events.ts'
import type { UndoContext } from '../agents/actor.ts'
import { classify } from '../agents/classify/index.ts'
import { argumentVariables } from '../input/arguments.ts'
import { loadInput } from '../input/load.ts'
import { confinementOf } from '../plans/confinement.ts'
import { childrenOf } from '../plans/family.ts'
import { expand, hasMerged, inheritedByForks, inheritedUndos, type OwedUndo, reliance } from '../plans/undos.ts'
import { type Activity, TryFailed, unlessAborted } from './activity.ts'
import { contextOf, copy, proseOf } from './context.ts'
import { warn } from './owned-plan.ts'
import { setUp } from './setup.ts'
import { shell } from './shell.ts'
import { asText, outputFile, unfinishedOutput, variablesOf } from './step-output.ts'
import { Try } from './try.ts'

export const STAYS = 'what it did outside the sandbox stays'

class UndoFailed extends WorkError {
  override readonly name = 'UndoFailed'
}

/** A child that has not been merged runs its own undos, as it is cancelled. */
async function cancelChildren(activity: Activity, { reason, skip }: Undoing): Promise<void> {
  const { plan, peers, services, signal } = activity
  for (const { id, body } of (await childrenOf(services.store, plan.id)).reverse()) {
    if (isFinal(body) || !body.parent || (reason !== 'cancel' && isWanted(body.parent, plan))) continue
    const cancel = peers.perform(id, { name: 'cancel', reason: 'Its parent no longer needs it.', undo: !skip })
    const refusal = await unlessAborted(cancel, signal).then(
      () => undefined,
      (error: Error) => error,
    )
    const { body: child } = await peers.read(id)
    if (!isFinal(child))
      throw new UndoFailed('undo', `Child "${body.parent.name}" (${id}): ${refusal?.message ?? child.error?.message}`)
  }
}

/** The files that the step left: its checkpoint, or the last that was taken while it ran. */
function filesOf({ history, finish, start }: OwedUndo): Revision | null | undefined {
  if (finish) return history.checkpoints.get(finish.checkpointId)?.revision
  const all = [...history.checkpoints.values()]
  const last = all.findLast(({ line }) => line.start?.name === start.name)
  return (last ?? all.findLast(({ line }) => line.results.length === start.stepIndex))?.revision
}

async function outputOf({ services }: Activity, { plan, finish }: OwedUndo): Promise<Json | undefined> {
  return finish && services.journal.output(plan.id, finish.sequence)
}

/** What an unfinished step had written to `PLAN_OUTPUT`. After a crash, only the file has that. */
async function writtenBy(
  { services, plan }: Activity,
  { history, plan: { id }, start: { idempotencyKey } }: OwedUndo,
): Promise<string> {
  const onDisk = await unfinishedOutput(outputFile(services.dataDir, plan, idempotencyKey))
  const sequence = onDisk === '' && history.ledger.results.get(idempotencyKey)
  const event = sequence ? await services.journal.event(id, sequence) : undefined
  return (event?.type === 'step.undoable' && event.output) || onDisk
}

async function runCommand(attempt: Try, undo: OwedUndo, run: string, written: string): Promise<void> {
  const { activity } = attempt
  const { services } = activity
  const { plan, history, step, start, finish } = undo
  const output = await outputOf(activity, undo)
  const file = outputFile(services.dataDir, activity.plan, start.idempotencyKey)
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
  await writeFile(file, output === undefined ? written : asText(output ?? ''))
  const line = finish
    ? history.checkpoints.get(finish.checkpointId)?.line
    : [...history.checkpoints.values()].findLast((each) => each.line.results.length === start.stepIndex)?.line
  const env = {
    ...argumentVariables(history.definition.args),
    PLAN_ID: plan.id,
    PLAN_STEP: String(start.stepIndex),
    ...(await variablesOf(services, plan.id, line ?? history.line, step)),
    PLAN_OUTPUT: file,
  }
  await shell(attempt, { run, shell: step.shell ?? history.definition.action.shell ?? 'sh', cwd: step.cwd, env })
}

async function runActor(attempt: Try, undo: OwedUndo, name: string, reason: UndoReason): Promise<void> {
  const { activity } = attempt
  const { journal, registry } = activity.services
  const { plan, history, step, start } = undo
  const actor = await registry.find(name)
  if (!actor?.undo) throw new PlanchartError('ILLEGAL_STATE', `This process has no actor ${name} with an undo`)
  const calls: UndoContext['calls'] = []
  for (const { name: idempotencyKey, callName } of undo.calls) {
    const sequence = history.ledger.results.get(idempotencyKey)
    const event = sequence === undefined ? undefined : await journal.event(plan.id, sequence)
    const result = event?.type === 'call.recorded' ? event.result : undefined
    calls.push({ name: callName, ...(result !== undefined && { result }), idempotencyKey })
  }
  const context = contextOf(attempt, await loadInput())
  await actor.undo(
    { index: start.stepIndex, ...copy(step) },
    {
      planId: plan.id,
      action: proseOf(history.definition),
      args: copy(history.definition.args),
      labels: context.labels,
      cwd: context.cwd,
      signal: context.signal,
      log: (...values) => context.log(...values),
      exec: (command, options) => context.exec(command, options),
      output: await outputOf(activity, undo),
      calls,
      idempotencyKey: start.idempotencyKey,
      reason,
    },
  )
}

async function run(activity: Activity, undo: OwedUndo, reason: UndoReason): Promise<void> {
  const { workspace, services } = activity
  const { step, actor, start } = undo
  // Read first, since a sandbox that has to be made anew loses it.
  const written = await writtenBy(activity, undo)
  const files = filesOf(undo)
  if (files) await workspace.visit(activity, files)
  await setUp(activity, files ?? null).catch((thrown: unknown) => {
    if (!(thrown instanceof TryFailed) || activity.isStopped) throw thrown
    warn(activity, [`Setup failed, so the undo of "${step.name}" runs without it.`])
  })
  const { idempotencyKey } = start
  const task = {
    title: `The undo of "${step.name}"`,
    label: `undo ${step.name}`,
    timeoutMs: step.timeoutMs,
    idempotencyKey,
    confinement: await confinementOf(services, undo.plan, undo.history.definition),
  }
  const attempt = new Try(activity, { ...task, mode: actor ? 'function' : 'shell' })
  await attempt.run(() =>
    actor ? runActor(attempt, undo, actor, reason) : runCommand(attempt, undo, String(step.undo), written),
  )
  await services.fault('undo.ran')
}

function failure({ secrets }: Activity, { step }: OwedUndo, thrown: unknown): TryFailed {
  const { cause, mode } = thrown instanceof TryFailed ? thrown : { cause: thrown, mode: 'runtime' }
  const { message, traceback } = classify(cause, mode, secrets)
  const title = `The undo of "${step.name}"`
  return new TryFailed(
    new UndoFailed('undo', message.startsWith(title) ? message : `${title} failed: ${message}`, { output: traceback }),
    mode,
  )
}

export function runUndo(activity: Activity, undo: OwedUndo, reason: UndoReason): Promise<void> {
  return run(activity, undo, reason).catch((thrown) => Promise.reject(failure(activity, undo, thrown)))
}

/** The last of a source and its forks to be cancelled runs the undos that the others had to skip. */
async function undoInherited(activity: Activity, { reason, skip }: Undoing): Promise<void> {
  for (const owed of await inheritedUndos(activity.services, activity.plan)) {
    const { step, plan, deeds } = owed
    const why = skip ? STAYS : owed.obstacle
    if (why) warn(activity, [`The undo of the inherited step "${step.name}" was skipped: ${why}.`])
    else await runUndo(activity, owed, reason)
    activity.send({ type: 'UNDO_DONE', name: step.name, planId: plan.id, deeds, skipped: why !== undefined })
    await activity.durable()
  }
}

/** Runs the undos that are owed, the newest first. Each is journaled as it ends, and so is not run again. */
export async function undo(activity: Activity): Promise<Report> {
  const { history, services, workspace } = activity
  const undoing = activity.plan.undoing as Undoing
  // What the stopped step left is saved first: its undo runs on those files.
  await workspace.save(activity, { isLeaving: true })
  if (activity.plan.hasChildren) await cancelChildren(activity, undoing)
  await activity.durable()
  const { plan } = activity
  const parent = plan.parent && (await services.journal.find(plan.parent.planId))
  if (parent && hasMerged(await services.journal.history(parent), plan.id)) return { type: 'UNDONE' }
  const heirs = await inheritedByForks(services, plan, history)
  for (const owed of await expand(services, plan, history, history.ledger.owed, history.ledger.undone)) {
    const { step, finish, deeds } = owed
    const heir = deeds.map((name) => heirs.get(name)).find(Boolean)
    const calls = owed.calls.filter(({ name }) => !heirs.has(name))
    const isInherited = heir !== undefined && (heirs.has(finish?.name ?? '') || calls.length === 0 || !owed.actor)
    const skipped = undoing.skip || isInherited
    const why = undoing.skip ? STAYS : reliance(String(heir))
    const leftTo = isInherited && !undoing.skip ? heir : undefined
    const later = leftTo && undoing.reason === 'cancel' ? ' It runs when the last such fork is cancelled.' : ''
    if (skipped || heir)
      warn(activity, [`The undo of "${step.name}" was skipped${skipped ? '' : ' in part'}: ${why}.${later}`])
    if (!skipped) await runUndo(activity, { ...owed, calls }, undoing.reason)
    activity.send({ type: 'UNDO_DONE', name: step.name, planId: owed.plan.id, deeds, skipped, heir: leftTo })
    await activity.durable()
  }
  if (undoing.reason === 'cancel') await undoInherited(activity, undoing)
  return { type: 'UNDONE' }
}
