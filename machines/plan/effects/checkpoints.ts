import type { Plan } from '../../model/plan.ts'
import type { EventOf } from '../events.ts'
import { combine, type Effect, intervene } from './effect.ts'
import { addCheckpoint, goBack, leave, openWriting } from './parts.ts'

export function recordCheckpoint(plan: Plan, event: EventOf<'CHECKPOINT'>): Effect {
  const { kind, revision } = event.checkpoint
  // One that only gives the same files a label has passed whatever they have.
  const hasPassed =
    kind === 'manual' && plan.validated === plan.head?.id && revision?.commit === plan.head.revision?.commit
  return combine(
    addCheckpoint(plan, { checkpointId: event.id, ...event.checkpoint }, event.keep),
    hasPassed ? { set: { validated: event.id } } : {},
  )
}

export function mergeChild(plan: Plan, { id, at, childId, link, onto, commit }: EventOf<'CHILD_DONE'>): Effect {
  const { revision: before, conflicts = [] } = plan.head ?? {}
  const revision = before && commit ? { ...before, commit } : null
  const place = { kind: 'child', stepIndex: link.stepIndex, label: link.name, parentId: onto } as const
  // Whoever serves the parent may now take it on.
  const wakeAt = plan.state === 'paused' && plan.pausedFor === 'children' ? Date.parse(at) : plan.wakeAt
  return combine(
    addCheckpoint(plan, {
      checkpointId: id,
      ...place,
      revision,
      conflicts,
      child: { name: link.name, planId: childId },
    }),
    { set: { wakeAt } },
  )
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

export function rollBack(plan: Plan, event: EventOf<'ROLLBACK'>): Effect {
  const { head, baseId, label, nextStep, totalSteps, firstUndone, revised } = event.to
  return combine(
    goBack({ ...plan, head: plan.head ?? head }, firstUndone),
    { set: { head, baseId, nextStep, totalSteps }, records: [{ type: 'checkpoint.restored', checkpointId: head.id }] },
    revised ? { records: [{ type: 'steps.planned', ...revised, listed: true }] } : {},
    leave(plan, event.undo?.defer ? 'retry' : 'rollback', event.undo),
    intervene({ ...plan, head }, event, event.as ?? 'rollback', `Back to "${label}".`),
  )
}

export function replan(plan: Plan, event: EventOf<'REPLAN'>): Effect {
  return combine(
    goBack(plan, 0),
    { set: { head: null, baseId: null, nextStep: 0, totalSteps: 0 }, records: [{ type: 'plan.replanned' }] },
    leave(plan, 'replan', event.undo),
    intervene({ ...plan, head: null }, event, 'replan', event.reason),
  )
}
