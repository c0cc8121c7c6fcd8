import type { Plan } from '../../model/plan.ts'
import type { EventOf } from '../events.ts'
import type { Effect } from './effect.ts'

export function noteUndoable({ nextStep }: Plan, { idempotencyKey, output }: EventOf<'UNDOABLE'>): Effect {
  return { set: { hasUndos: true }, records: [{ type: 'step.undoable', stepIndex: nextStep, idempotencyKey, output }] }
}

export function recordUndo(_plan: Plan, { name, planId, deeds, skipped, heir }: EventOf<'UNDO_DONE'>): Effect {
  return { set: { crashes: 0 }, records: [{ type: 'undo.completed', name, planId, deeds, skipped, heir }] }
}

export function noteUndoPlan(_plan: Plan, { planId }: EventOf<'TAKE_BACK'>): Effect {
  return { set: { undoPlanId: planId }, records: [{ type: 'plan.undo_planned', planId }] }
}

export function finishUndoing(): Effect {
  return { set: { undoing: undefined } }
}
