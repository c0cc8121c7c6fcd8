import type { Head, Plan } from '../../model/plan.ts'
import type { JournalRecord, NewCheckpoint } from '../../model/records.ts'
import type { EventOf } from '../events.ts'
import { combine, type Effect, intervene } from './effect.ts'
import { discardTry } from './tries.ts'

export function headOf({ checkpointId, revision, conflicts }: NewCheckpoint): Head {
  return { id: checkpointId, revision, conflicts }
}

/** The sandbox is about to leave the head's files. If it already may have, the earlier note stands. */
function openWriting({ writing, head, running, nextStep }: Plan): Plan['writing'] {
  return writing ?? (head?.revision ? { from: head, stepIndex: running ? nextStep : null, keep: false } : null)
}

export function addCheckpoint(plan: Plan, checkpoint: NewCheckpoint, keep = false): Effect {
  const { kind, parentId } = checkpoint
  const isKept = (keep || plan.writing?.keep === true) && parentId === plan.head?.id
  const superseded = kind === 'partial' && !isKept
  const saved = headOf(checkpoint)
  // The others record what the sandbox holds. These two are made apart from it, and it has yet to follow them.
  const isAhead = kind === 'sync' || kind === 'child'
  return {
    set: {
      hasCheckpoint: true,
      head: superseded ? plan.head : saved,
      baseId: kind === 'base' ? saved.id : plan.baseId,
      writing: isAhead ? openWriting(plan) : plan.writing && { from: saved, stepIndex: null, keep: false },
    },
    records: [{ type: 'checkpoint.created', ...checkpoint, superseded }],
  }
}

export function recordCheckpoint(plan: Plan, event: EventOf<'CHECKPOINT'>): Effect {
  return addCheckpoint(plan, { checkpointId: event.id, ...event.checkpoint }, event.keep)
}

export function mergeChild(plan: Plan, { id, childId, link, onto, commit }: EventOf<'CHILD_DONE'>): Effect {
  const { revision: before, conflicts = [] } = plan.head ?? {}
  const revision = before && commit ? { ...before, commit } : null
  const place = { kind: 'child', stepIndex: link.stepIndex, label: link.name, parentId: onto } as const
  return addCheckpoint(plan, {
    checkpointId: id,
    ...place,
    revision,
    conflicts,
    child: { name: link.name, planId: childId },
  })
}

export function noteSandbox(
  plan: Plan,
  { writing, keep = false, checkout = plan.checkout }: EventOf<'SANDBOX'>,
): Effect {
  if (writing === undefined) return { set: { checkout } }
  const opened = writing ? openWriting(plan) : null
  return { set: { checkout, writing: opened && { ...opened, keep } } }
}

export function sync(plan: Plan, { id, merged }: EventOf<'SYNC'>): Effect {
  const synced: Effect = { set: { isSynced: true } }
  if (!merged || !plan.head) return synced
  const conflicts = [...new Set([...plan.head.conflicts, ...merged.conflicts])]
  const common = { kind: 'sync', stepIndex: null, label: 'Merged the project in' } as const
  const checkpoint = { ...common, checkpointId: id, parentId: plan.head.id, revision: merged.revision, conflicts }
  return combine(addCheckpoint(plan, checkpoint), synced)
}

/** What all ways back share: finished steps are undone, and will run under new idempotency keys. */
export function goBack(plan: Plan, firstUndone: number): Effect {
  const records: JournalRecord[] = discardTry(plan).records ?? []
  for (let stepIndex = plan.nextStep - 1; stepIndex >= firstUndone; stepIndex--) {
    records.push({ type: 'step.discarded', stepIndex, try: null })
  }
  const timestamps = { ...plan.timestamps, executeCompletedAt: null }
  const fresh = {
    epoch: plan.epoch + 1,
    running: false,
    awaitsChildren: false,
    approved: false,
    tries: 0,
    retries: 0,
    fixes: 0,
  }
  const writing = openWriting(plan)
  return { set: { ...fresh, correction: null, writing: writing && { ...writing, keep: false }, timestamps }, records }
}

export function rollBack(plan: Plan, event: EventOf<'ROLLBACK'>): Effect {
  const { head, baseId, label, nextStep, totalSteps, firstUndone, revised } = event.to
  return combine(
    goBack({ ...plan, head: plan.head ?? head }, firstUndone),
    { set: { head, baseId, nextStep, totalSteps }, records: [{ type: 'checkpoint.restored', checkpointId: head.id }] },
    revised ? { records: [{ type: 'steps.planned', ...revised, listed: true }] } : {},
    intervene({ ...plan, head }, event, event.as ?? 'rollback', `Back to "${label}".`),
  )
}

export function replan(plan: Plan, event: EventOf<'REPLAN'>): Effect {
  return combine(
    goBack(plan, 0),
    { set: { head: null, baseId: null, nextStep: 0, totalSteps: 0 }, records: [{ type: 'plan.replanned' }] },
    intervene({ ...plan, head: null }, event, 'replan', event.reason),
  )
}
