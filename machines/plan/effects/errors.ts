import { exhaustion } from '../../model/budget.ts'
import { backoffMs, type Cause, ownCause } from '../../model/failure.ts'
import type { Plan } from '../../model/plan.ts'
import type { EventOf, PlanEvent } from '../events.ts'
import { refusal } from '../gate.ts'
import { combine, type Effect } from './effect.ts'
import { discardTry } from './parts.ts'

type Mishap = EventOf<'FAILED' | 'CHECKED' | 'INTERRUPT' | 'STEP_START'>

function causeOf(plan: Plan, event: Mishap): Cause {
  if (event.type === 'FAILED') return event.cause
  if (event.type === 'CHECKED') return refusal(event.facts, plan)
  if (event.type === 'INTERRUPT') {
    const pending = plan.undoing
      ? `\nIt was undoing (${plan.undoing.reason}). Going on runs the undos that are left, and finishes that move.`
      : ''
    return ownCause('interrupted', 'Interrupted', event.message + pending)
  }
  return ownCause('budget', 'BudgetSpent', exhaustion(event.pools ?? [], plan.id) ?? '')
}

const AFRESH = {
  hint: 'The retry replayed its recorded calls and failed in the same way, so one of their results may be the cause.',
  remedy: { move: 'retry', fresh: true },
} as const

function isRepeated({ error, nextStep, running }: Plan, event: Mishap): boolean {
  if (event.type !== 'FAILED' || !event.onlyReplayed || !['execution', 'provider'].includes(event.cause.category))
    return false
  return error?.message === event.cause.message && error.stepIndex === (running ? nextStep : null)
}

/** The only writer of `plan.error`. What the host attached is kept apart, so neither can overwrite the other. */
export function recordError(plan: Plan, event: Mishap): Effect {
  const { retryAfterMs: _, ...cause } = causeOf(plan, event)
  const error = {
    ...cause,
    ...(isRepeated(plan, event) && AFRESH),
    phase: plan.phase,
    stepIndex: plan.running ? plan.nextStep : null,
    attempt: plan.attempt,
    retryCount: plan.retries,
    maxRetries: event.type === 'FAILED' ? event.policy.maxRetries : 0,
    at: event.at,
  }
  // Work that broke a rule is never a start for the next try.
  const writing = plan.writing && cause.category === 'invariant' ? { ...plan.writing, keep: false } : plan.writing
  const drop = plan.running && cause.category === 'invariant' ? { reason: 'the step broke an invariant' } : plan.drop
  return { set: { error, writing, drop, isSynced: false }, records: [{ type: 'error.recorded', error }] }
}

export function countCrash(plan: Plan, { isBlameless }: EventOf<'INTERRUPT'>): Effect {
  return { set: { crashes: plan.crashes + (isBlameless ? 0 : 1), applyIntent: null } }
}

export function scheduleRetry(plan: Plan, { at, cause, policy, jitter, inPlace }: EventOf<'FAILED'>): Effect {
  const delayMs = backoffMs(policy, plan.retries, jitter, cause.retryAfterMs)
  const retries = plan.retries + 1
  return combine(inPlace ? {} : discardTry(plan), {
    set: { retries, retryAt: Date.parse(at) + delayMs },
    records: [{ type: 'retry.scheduled', retryCount: retries, maxRetries: policy.maxRetries, delayMs }],
  })
}

export function resumeBackoff({ notBefore }: Plan): Effect {
  return { set: { retryAt: notBefore ?? null, notBefore: undefined } }
}

export function wake(): Effect {
  return { set: { retryAt: null } }
}

export function annotate(plan: Plan, { details }: EventOf<'ANNOTATE'>): Effect {
  return { set: { hostDetails: { ...plan.hostDetails, ...details } }, records: [{ type: 'error.annotated', details }] }
}

export function warnOfSideEffects(plan: Plan, event: PlanEvent): Effect {
  if (plan.phase === 'strategize' || plan.undoing) return {}
  // No step runs again: only the checks do, or the one that failed has been put aside.
  if (event.type === 'VALIDATE' || (event.type === 'EDIT' && event.next === 'replaced')) return {}
  if (plan.goal.validations === 'only') return {}
  if (event.type !== 'RETRY' && event.type !== 'RESUME' && plan.hasUndos) return {}
  const message =
    event.type === 'CANCEL'
      ? 'Work that failed may have had side effects outside the sandbox. They are not undone, and may repeat in a new plan.'
      : 'Work that failed will run again, so its side effects outside the sandbox may repeat.'
  return { records: [{ type: 'plan.warning', message }] }
}
