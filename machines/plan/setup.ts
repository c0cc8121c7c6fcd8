import { assign, enqueueActions, type ParameterizedObject, setup } from 'xstate'
import type { Plan } from '../model/plan.ts'
import type { JournalRecord } from '../model/records.ts'
import * as apply from './effects/apply.ts'
import * as checkpoints from './effects/checkpoints.ts'
import type { Effect } from './effects/effect.ts'
import * as errors from './effects/errors.ts'
import * as lifecycle from './effects/lifecycle.ts'
import * as steering from './effects/steering.ts'
import * as steps from './effects/steps.ts'
import * as tries from './effects/tries.ts'
import type { PlanEvent, Unstamped } from './events.ts'
import { guards, mayAdvance, outlookOf } from './guards.ts'

export interface PlanContext {
  plan: Plan
  /** What the event with the id `cause` asked to have journaled. The runtime commits it with the plan. */
  records: JournalRecord[]
  /** Whether that event asked for the plan's activity to be started, once the commit is on disk. */
  starts?: boolean
  cause: string | null
}

/** Makes an action of a pure effect. The chart uses each one only on the events that its signature names. */
function action<Event, Params extends ParameterizedObject['params'] = undefined>(
  effect: (plan: Plan, event: Event, params: Params) => Effect,
) {
  return assign<PlanContext, PlanEvent, Params, PlanEvent, never>(({ context, event }, params) => {
    const { set, records = [], start } = effect(context.plan, event as Event, params)
    const isSameEvent = context.cause === event.id
    const plan = { ...context.plan, ...set }
    if (start) plan.activity = start
    return {
      plan,
      records: isSameEvent ? context.records.concat(records) : records,
      starts: start !== undefined || (isSameEvent && context.starts),
      cause: event.id,
    }
  })
}

/** Makes an action that goes straight on with another event, if there is one, within the same commit. */
function thenRaise(follower: (plan: Plan, event: PlanEvent) => Unstamped | false | null | undefined) {
  return enqueueActions<PlanContext, PlanEvent, undefined, PlanEvent, never, never, never, never, never>(
    ({ context, event, enqueue }) => {
      const raised = follower(context.plan, event)
      if (raised) enqueue.raise({ at: event.at, id: event.id, ...raised })
    },
  )
}

/** The names that the chart is written in. */
export const planSetup = setup({
  types: { context: {} as PlanContext, events: {} as PlanEvent, input: {} as Plan },
  guards,
  actions: {
    enter: action(lifecycle.enter),
    enterSubstate: action(lifecycle.enterSubstate),
    start: action(lifecycle.start),
    rest: action(lifecycle.rest),
    setGoal: action(lifecycle.setGoal),
    carryOn: action(lifecycle.carryOn),
    recordChecks: action(lifecycle.recordChecks),
    recordStart: action(lifecycle.recordStart),
    notePause: action(lifecycle.notePause),
    hold: action(lifecycle.hold),
    cancel: action(lifecycle.cancel),
    warn: action(lifecycle.warn),

    lock: action(apply.lock),
    recordCandidate: action(apply.recordCandidate),
    intend: action(apply.intend),
    withdraw: action(apply.withdraw),
    recordApplied: action(apply.recordApplied),

    recordError: action(errors.recordError),
    countCrash: action(errors.countCrash),
    scheduleRetry: action(errors.scheduleRetry),
    resumeBackoff: action(errors.resumeBackoff),
    wake: action(errors.wake),
    annotate: action(errors.annotate),
    warnOfSideEffects: action(errors.warnOfSideEffects),

    recordStrategy: action(steps.recordStrategy),
    reload: action(steps.reload),
    startStep: action(tries.startStep),
    finishStep: action(steps.finishStep),
    recordUsage: action(tries.recordUsage),
    addFix: action(steps.addFix),
    recordValidation: action(steps.recordValidation),
    finishExecute: action(steps.finishExecute),

    recordCheckpoint: action(checkpoints.recordCheckpoint),
    mergeChild: action(checkpoints.mergeChild),
    noteSandbox: action(checkpoints.noteSandbox),
    sync: action(checkpoints.sync),
    rollBack: action(checkpoints.rollBack),
    replan: action(checkpoints.replan),

    extend: action(steering.extend),
    prompt: action(steering.prompt),
    correct: action(steering.correct),
    recordDecision: action(steering.recordDecision),
    delegate: action(steering.delegate),
    relocate: action(steering.relocate),

    advanceIfAllowed: thenRaise((plan) => mayAdvance(plan) && { type: 'ADVANCE', goal: plan.goal }),
    backOffIfOwed: thenRaise(({ notBefore }) => notBefore !== undefined && { type: 'BACK_OFF' }),
    startNextStep: thenRaise((_, event) => {
      const { step } = outlookOf(event)
      return step && { type: 'STEP_START', ...step }
    }),
    skipValidations: thenRaise((_, event) => ({
      type: 'EXECUTED',
      validated: outlookOf(event).validations === 'none',
    })),
    giveUpFixing: thenRaise(
      (_, event) => event.type === 'FIX' && event.limit && { type: 'FAILED', jitter: 0, ...event.limit },
    ),
    skipIfNothingToLock: thenRaise(({ project, parent }) => !project && !parent && { type: 'LOCKED' }),
    commitCandidate: thenRaise(({ candidate }) => candidate?.intent && { type: 'INTEND', intent: candidate.intent }),
    failAgain: thenRaise((_, event) => event),
    skipIfNothingToRestore: thenRaise(({ writing }) => !writing && { type: 'RESTORED' }),
  },
})
