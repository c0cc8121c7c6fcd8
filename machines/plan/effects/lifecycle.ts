import { reconcile } from '../../model/invariants.ts'
import { commitFlagsOf, isPartial } from '../../model/landing.ts'
import {
  type ActivityName,
  type ApplyRequest,
  type Phase,
  type Plan,
  positionOf,
  type State,
  type Substate,
  type Timestamps,
  usageOf,
} from '../../model/plan.ts'
import { isHeldForApproval } from '../../model/waits.ts'
import type { EventOf, PlanEvent } from '../events.ts'
import { allChecks } from '../gate.ts'
import { combine, decide, type Effect, intervene } from './effect.ts'
import { discardTry, leave, recordVerdict } from './parts.ts'
import { reload } from './steps.ts'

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
  const wakeAt = place.state === 'paused' ? plan.wakeAt : undefined
  const wait = plan.wait && { ...plan.wait, since: undefined }
  return combine(discardTry(plan), {
    set: {
      ...(place.phase !== 'apply' &&
        plan.standingRequest && { applyRequest: plan.standingRequest, standingRequest: undefined }),
      wakeAt,
      wait,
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

/** A branch or a message stays with the plan. Paths, hooks and a push last only as long as the apply that has them. */
function request(plan: Plan, asked: ApplyRequest | undefined): Partial<Plan> {
  if (!asked) return {}
  const isPassing = isPartial(asked) || commitFlagsOf(asked).length > 0
  return { applyRequest: asked, standingRequest: isPassing ? (plan.standingRequest ?? plan.applyRequest) : undefined }
}

export function setGoal(plan: Plan, event: EventOf<'START' | 'ADVANCE'>): Effect {
  const isApplying = event.type === 'ADVANCE' && plan.phase === 'execute'
  const asked = isApplying ? (event.apply ?? event.goal.apply) : undefined
  return { set: { goal: event.goal, ...request(plan, asked), notBefore: undefined } }
}

/** Retry and resume finish the phase that they are in. Recovery, and the end of a wait, keep the goal that it had. */
export function carryOn(plan: Plan, event: EventOf<'RETRY' | 'RESUME'>): Effect {
  const how = event.type === 'RETRY' ? 'retry' : (event.as ?? 'resume')
  const keepsChildren = (how !== 'retry' && plan.hasChildren) || undefined
  if (how === 'wake') return { set: { keepsChildren } }
  if (how === 'recovery') {
    const question = 'What should happen to a plan whose host went away?'
    const decision = decide(plan, event, { decisionType: 'error_recovery', question, chosenOption: 'resume' })
    return combine(decision, { set: { retries: 0, keepsChildren } })
  }
  const { wait, undoing } = plan
  const { now = false, by = null } = event.type === 'RESUME' ? event : {}
  const wasWaiting = plan.state === 'paused' && (wait?.callId !== undefined || plan.wakeAt !== undefined)
  const set: Partial<Plan> = {
    attempt: plan.attempt + (how === 'retry' ? 1 : 0),
    goal: event.goal ?? (wasWaiting || undoing ? plan.goal : { phase: plan.phase, stop: false }),
    fixes: how === 'retry' && plan.error?.category === 'validation' ? 0 : plan.fixes,
    ...(plan.phase === 'apply' && request(plan, (event.type === 'RETRY' && event.apply) || event.goal?.apply)),
    retries: 0,
    crashes: 0,
    notBefore: undefined,
    mostCalls: undefined,
    keepsChildren,
  }
  if (now && wait?.reason === 'timer') set.wait = { ...wait, isOver: true }
  if (event.fresh) set.drop = { reason: 'the retry was to start afresh' }
  if (undoing && event.undo?.skip) set.undoing = { ...undoing, skip: true }
  const approval = isHeldForApproval(plan) ? recordVerdict(plan, { approved: true, by, reason: null }) : {}
  const reloaded = event.type === 'RESUME' && event.reload ? reload(plan, event.reload) : {}
  return combine(reloaded, intervene(plan, event, how), { set }, approval)
}

export function recordChecks(plan: Plan, { facts }: EventOf<'CHECKED'>): Effect {
  const checks = allChecks(facts, plan)
  const checked: Effect = { records: [{ type: 'preflight.checked', checks }] }
  if (checks.some(({ passed }) => !passed)) return checked
  const { effective: invariants, overridden } = reconcile(facts.invariants)
  const versions = facts.actors.flatMap(({ name, version }) => (version === undefined ? [] : [[name, version]]))
  return combine(checked, {
    set: versions.length > 0 ? { actorVersions: { ...plan.actorVersions, ...Object.fromEntries(versions) } } : {},
    records: [{ type: 'invariant.reconciled', invariants, overridden }],
  })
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

export function cancel(plan: Plan, event: EventOf<'CANCEL'>): Effect {
  return combine(intervene(plan, event, 'cancel', event.reason), leave(plan, 'cancel', event.undo))
}

export function warn(_plan: Plan, { message }: Pick<EventOf<'WARN'>, 'message'>): Effect {
  return { records: [{ type: 'plan.warning', message }] }
}
