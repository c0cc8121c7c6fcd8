import { reconcile } from '../../model/invariants.ts'
import {
  type ActivityName,
  isHeldForApproval,
  type Phase,
  type Plan,
  positionOf,
  type State,
  type Substate,
  type Timestamps,
  usageOf,
} from '../../model/plan.ts'
import type { EventOf, PlanEvent } from '../events.ts'
import { check, GUARD_NAMES } from '../gate.ts'
import { combine, decide, type Effect, intervene } from './effect.ts'
import { discardTry } from './parts.ts'

export interface Place {
  phase: Phase
  state: State
}

function timestampOf({ phase, state }: Place): keyof Timestamps | undefined {
  if (state === 'processing') return `${phase}StartedAt`
  if (state === 'complete' && phase !== 'apply') return `${phase}CompletedAt`
  return state === 'applied' || state === 'cancelled' ? `${state}At` : undefined
}

/**
 * The entry action of every state, so no event can reach one without its timestamp and its state change,
 * or leave a try under way.
 */
export function enter(plan: Plan, event: PlanEvent, place: Place): Effect {
  const [from, to] = [positionOf(plan), positionOf(place)]
  const timestamp = timestampOf(place)
  const timestamps = timestamp ? { ...plan.timestamps, [timestamp]: event.at } : plan.timestamps
  // The time after an owner's last write is not known to have been spent.
  const usage = usageOf(plan, event.type === 'INTERRUPT' ? plan.timestamps.updatedAt : event.at)
  const question = place.state === 'paused' ? plan.question : null
  const isHostGone = event.type === 'INTERRUPT' || (event.type === 'PAUSE' && event.reason === 'shutdown')
  const notBefore = (isHostGone && plan.retryAt) || plan.notBefore
  return combine(discardTry(plan), {
    set: {
      substate: null,
      activity: null,
      candidate: undefined,
      retryAt: null,
      notBefore,
      question,
      usage,
      timestamps,
      ...place,
    },
    records: from === to ? [] : [{ type: 'plan.state_changed', from, to }],
  })
}

/** An activity goes on through the backoff of one of its calls, and a step also through a plain pause. */
export function enterSubstate({ running, activity }: Plan, event: PlanEvent, substate: Substate): Effect {
  const goesOn = running || event.type === 'WAKE' || (event.type === 'FAILED' && event.inPlace)
  return { set: { substate, activity: goesOn ? activity : null } }
}

export function start(plan: Plan, event: PlanEvent, activity: ActivityName): Effect {
  return event.type === 'WAKE' && plan.activity === activity ? {} : { start: activity }
}

export function rest(): Effect {
  return { set: { activity: null } }
}

export function setGoal(plan: Plan, event: EventOf<'START' | 'ADVANCE'>): Effect {
  const applyRequest = (event.type === 'ADVANCE' && event.apply) || plan.applyRequest
  return { set: { goal: event.goal, applyRequest, notBefore: undefined } }
}

/** Retry and resume finish the phase that they are in. Recovery finishes what the lost command had asked for. */
export function carryOn(plan: Plan, event: EventOf<'RETRY' | 'RESUME'>): Effect {
  const how = event.type === 'RETRY' ? 'retry' : (event.as ?? 'resume')
  if (how === 'recovery') {
    const question = 'What should happen to a plan whose host went away?'
    const decision = decide(plan, event, { decisionType: 'error_recovery', question, chosenOption: 'resume' })
    return combine(decision, { set: { retries: 0 } })
  }
  const attempt = plan.attempt + (how === 'retry' ? 1 : 0)
  const goal = event.goal ?? { phase: plan.phase, stop: false }
  const approved = plan.approved || isHeldForApproval(plan)
  const fixes = how === 'retry' && plan.error?.category === 'validation' ? 0 : plan.fixes
  const applyRequest = (event.type === 'RETRY' && event.apply) || plan.applyRequest
  const set = { attempt, goal, approved, fixes, applyRequest, retries: 0, crashes: 0, notBefore: undefined }
  return combine(intervene(plan, event, how), { set })
}

export function recordChecks(plan: Plan, { facts }: EventOf<'CHECKED'>): Effect {
  const checks = GUARD_NAMES.map((name) => check(name, facts, plan))
  const checked: Effect = { records: [{ type: 'preflight.checked', checks }] }
  if (checks.some(({ passed }) => !passed)) return checked
  const { effective: invariants, overridden } = reconcile(facts.invariants)
  return combine(checked, { records: [{ type: 'invariant.reconciled', invariants, overridden }] })
}

export function recordStart(plan: Plan, event: EventOf<'CHECKED'>): Effect {
  const count = reconcile(event.facts.invariants).effective.length
  return decide(plan, event, {
    decisionType: 'invariant_enforced',
    question: `May ${plan.phase} start?`,
    chosenOption: `start ${plan.phase}`,
    rationale: `All guards passed. Invariants in force: ${count}.`,
  })
}

export function notePause({ writing }: Plan, { reason, keep }: EventOf<'PAUSE'>): Effect {
  const isKept = keep && writing && writing.stepIndex !== null
  return { set: { pausedFor: reason, writing: isKept ? { ...writing, keep } : writing } }
}

/** The plan stops by itself, because it needs something of a person. */
export function hold(_plan: Plan, event: EventOf<'STEP_START' | 'STEP_DONE' | 'HOLD'>): Effect {
  if (event.type !== 'STEP_DONE') return { set: { pausedFor: event.type === 'HOLD' ? 'children' : 'approval' } }
  const { question = '' } = event
  return { set: { pausedFor: 'answer', question }, records: [{ type: 'input.requested', question }] }
}

export function cancel(plan: Plan, event: EventOf<'CANCEL'>): Effect {
  return intervene(plan, event, 'cancel', event.reason)
}

export function warn(_plan: Plan, { message }: Pick<EventOf<'WARN'>, 'message'>): Effect {
  return { records: [{ type: 'plan.warning', message }] }
}
