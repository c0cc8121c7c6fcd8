import type { Head, Plan } from '../../model/plan.ts'
import type { JournalRecord, NewCheckpoint } from '../../model/records.ts'
import type { Undoing } from '../../model/undos.ts'
import { openRequest, type Verdict } from '../../model/waits.ts'
import type { StepsFrom, UndoOptions } from '../events.ts'
import type { Effect } from './effect.ts'

// What several effects have in common.

export function headOf({ checkpointId, revision, conflicts }: NewCheckpoint): Head {
  return { id: checkpointId, revision, conflicts }
}

/** The sandbox is about to leave the head's files. If it already may have, the earlier note stands. */
export function openWriting({ writing, head, running, nextStep }: Plan): Plan['writing'] {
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
      writing: isAhead
        ? openWriting(plan)
        : plan.writing && { ...(kind === 'call' ? plan.writing : { stepIndex: null, keep: false }), from: saved },
    },
    records: [{ type: 'checkpoint.created', ...checkpoint, superseded }],
  }
}

export function planSteps({ from, steps }: StepsFrom, listed = false): Effect {
  return { set: { totalSteps: from + steps.length }, records: [{ type: 'steps.planned', from, steps, listed }] }
}

export function discardTry(plan: Plan): Effect {
  if (!plan.running) return {}
  return {
    set: { running: false, awaitsChildren: false },
    records: [{ type: 'step.discarded', stepIndex: plan.nextStep, try: plan.tries }],
  }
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
    wait: undefined,
    drop: undefined,
    mostCalls: undefined,
  }
  const writing = openWriting(plan)
  return { set: { ...fresh, correction: null, writing: writing && { ...writing, keep: false }, timestamps }, records }
}

export function oweUndos(reason: Undoing['reason'], { skip = false }: UndoOptions = {}): Effect {
  return { set: { undoing: { reason, skip } }, records: [{ type: 'undo.requested', reason }] }
}

/** Whether a move back has to pass through `undoing`. What exactly is owed, only the journal knows. */
export function mayOweUndos({ hasUndos, undoing }: Plan, undo: UndoOptions | undefined): boolean {
  return hasUndos === true || undoing !== undefined || undo?.inChildren === true
}

/** The latest move back says where the undos lead. */
export function leave(plan: Plan, reason: Undoing['reason'], undo: UndoOptions | undefined): Effect {
  return mayOweUndos(plan, undo) ? oweUndos(reason, undo) : {}
}

/** Consent counts for the request that was shown, and the journal says what that was. */
export function recordVerdict(plan: Plan, verdict: Verdict): Effect {
  const { wait } = plan
  const isCall = wait?.callId !== undefined
  return {
    set: isCall
      ? { wait: { ...wait, verdict } }
      : { wait: undefined, approved: verdict.approved, approvedStep: wait?.digest },
    records: [{ type: 'approval.decided', requestId: openRequest(plan), details: wait?.details ?? null, ...verdict }],
  }
}
