import type { Plan } from '../../model/plan.ts'
import type { EventOf } from '../events.ts'
import { combine, type Effect, intervene } from './effect.ts'
import { recordVerdict } from './parts.ts'

/** The step is held until a person approves it, as it is now. */
export function holdStep(plan: Plan, { id, shown }: EventOf<'STEP_START'>): Effect {
  const wait = shown && ({ reason: 'approval', ...shown } as const)
  return {
    set: { pausedFor: 'approval', approved: false, wait, requestId: id },
    records: [
      { type: 'wait.opened', stepIndex: plan.nextStep, requestId: id, reason: 'approval', details: shown?.details },
    ],
  }
}

export function holdForChildren(): Effect {
  return { set: { pausedFor: 'children' } }
}

export function ask(_plan: Plan, { id, question = '' }: EventOf<'STEP_DONE'>): Effect {
  return { set: { pausedFor: 'answer', question, requestId: id }, records: [{ type: 'input.requested', question }] }
}

export function suspend({ wait }: Plan): Effect {
  return { set: { pausedFor: wait?.reason ?? 'command', wakeAt: wait?.until } }
}

/** It is stored with what ends the wait, so it binds whichever process carries the plan on. */
function limitGoal({ goal }: Plan, mayApply: boolean | undefined): Effect {
  return mayApply === false ? { set: { goal: { ...goal, withholdsApply: true } } } : {}
}

/** A signal ends the wait that is open for it, if it has come in time. Any other is kept for a later wait. */
export function receiveSignal(plan: Plan, { at, name, payload, signalId, mayApply }: EventOf<'SIGNAL'>): Effect {
  const { wait, state, pausedFor } = plan
  const now = Date.parse(at)
  const received = combine(
    { records: [{ type: 'signal.received', name, payload, signalId }] },
    limitGoal(plan, mayApply),
  )
  if (wait?.signal !== name || wait.isOver || now > (wait.until ?? Infinity)) return received
  const wakeAt = state === 'paused' && pausedFor === 'signal' ? now : plan.wakeAt
  return combine(received, { set: { wait: { ...wait, isOver: true }, wakeAt } })
}

/** A rejected step is dropped, and the plan waits for a command. Any other verdict lets it go on. */
export function takeVerdict(plan: Plan, event: EventOf<'VERDICT'>): Effect {
  const { approved, by, reason } = event
  const decided = combine(
    recordVerdict(plan, { approved, by, reason }),
    intervene(plan, event, approved ? 'approve' : 'reject', reason ?? undefined),
    limitGoal(plan, event.mayApply),
  )
  if (approved || plan.wait?.callId !== undefined) return combine(decided, { set: { wakeAt: Date.parse(event.at) } })
  return combine(decided, {
    set: { pausedFor: 'command', totalSteps: plan.totalSteps - 1, tries: 0 },
    records: [{ type: 'step.rejected', stepIndex: plan.nextStep }],
  })
}
