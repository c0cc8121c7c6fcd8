import { addUsage } from '../../model/budget.ts'
import type { Plan } from '../../model/plan.ts'
import type { EventOf } from '../events.ts'
import { combine, type Effect } from './effect.ts'
import { addCheckpoint, discardTry, openWriting, oweUndos } from './parts.ts'

function callerOf({ phase, nextStep }: Plan): number | null {
  return phase === 'strategize' ? null : nextStep
}

/** Time that was sat out is taken off what the phase will be charged. */
function closeWait({ wait, usage }: Plan, at: string): Effect {
  const durationMs = wait?.since === undefined ? 0 : wait.since - Date.parse(at)
  return { set: { wait: undefined, usage: addUsage(usage, { durationMs }) } }
}

/** A call's result and its files are journaled together or not at all. */
export function recordCall(plan: Plan, { id, at, outcome, position, revision }: EventOf<'CALL_DONE'>): Effect {
  const stepIndex = callerOf(plan)
  const isProgress = !outcome.error && position > (plan.mostCalls ?? 0)
  const links = { checkpointId: id, parentId: plan.head?.id ?? null, conflicts: plan.head?.conflicts ?? [] }
  return combine(
    { records: [{ type: 'call.recorded', stepIndex, hasFiles: revision !== null, ...outcome }] },
    isProgress ? { set: { mostCalls: position, retries: 0, crashes: 0 } } : {},
    plan.wait?.callId === outcome.callId ? closeWait(plan, at) : {},
    revision ? addCheckpoint(plan, { kind: 'call', stepIndex, label: outcome.name, revision, ...links }) : {},
  )
}

export function startCall(_plan: Plan, { name, idempotencyKey }: EventOf<'CALL_STARTED'>): Effect {
  return { records: [{ type: 'call.started', name, idempotencyKey }] }
}

export function voidCall(plan: Plan, { callId }: EventOf<'CALL_VOIDED'>): Effect {
  return { records: [{ type: 'call.voided', stepIndex: callerOf(plan), callId }] }
}

export function refund(plan: Plan, { retries }: EventOf<'REFUND'>): Effect {
  return { set: { retries: Math.max(0, plan.retries - retries) } }
}

export function diverge(plan: Plan, { drop }: EventOf<'DIVERGED'>): Effect {
  return combine(discardTry(plan), { set: { drop } })
}

export function forget({ drops = 0 }: Plan, { drop }: EventOf<'FORGET'>): Effect {
  return {
    set: { drops: drops + 1, drop: undefined },
    records: [
      { type: 'calls.dropped', stepIndex: null, from: drop.from ?? null, checkpointId: null },
      { type: 'plan.warning', message: `The strategist's recorded calls were dropped, because ${drop.reason}.` },
    ],
  }
}

export function dropCalls(plan: Plan, { drop, count, head, kept, undo }: EventOf<'DROPPED'>): Effect {
  const message = `${count === 1 ? '1 recorded call was' : `${count} recorded calls were`} dropped, because ${drop.reason}.`
  let dropped = combine(count > 0 ? { records: [{ type: 'plan.warning', message }] } : {}, {
    set: { head, drops: (plan.drops ?? 0) + 1, drop: undefined, wait: undefined },
    records: [{ type: 'calls.dropped', stepIndex: plan.nextStep, from: drop.from ?? null, checkpointId: head.id }],
  })
  for (const checkpoint of kept) dropped = combine(dropped, addCheckpoint({ ...plan, ...dropped.set }, checkpoint))
  const writing = openWriting(plan)
  return combine(
    dropped,
    { set: { writing: writing && { ...writing, keep: false } } },
    undo ? oweUndos('dropped calls', undo) : {},
  )
}

export function openWait(plan: Plan, { id, at, wait }: EventOf<'WAIT'>): Effect {
  if (!wait) return closeWait(plan, at)
  if (wait.callId === plan.wait?.callId && wait.digest === plan.wait?.digest) return { set: { wait } }
  const { reason, until, signal, details } = wait
  const name = wait.callId?.replace(/#\d+$/, '')
  const requestId = reason === 'approval' ? id : null
  return {
    set: { wait, requestId: requestId ?? undefined },
    records: [{ type: 'wait.opened', stepIndex: plan.nextStep, name, requestId, reason, until, signal, details }],
  }
}
