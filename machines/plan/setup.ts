import { assign, enqueueActions, fromCallback, type ParameterizedObject, setup } from 'xstate'
import { exhaustion } from '../model/budget.ts'
import { mayRetry } from '../model/failure.ts'
import { reconcile } from '../model/invariants.ts'
import { PHASES, type Plan } from '../model/plan.ts'
import { allows } from '../model/profiles.ts'
import type { JournalRecord } from '../model/records.ts'
import * as checkpoints from './effects/checkpoints.ts'
import type { Effect } from './effects/effect.ts'
import * as errors from './effects/errors.ts'
import * as lifecycle from './effects/lifecycle.ts'
import * as steering from './effects/steering.ts'
import * as steps from './effects/steps.ts'
import * as tries from './effects/tries.ts'
import type { PlanEvent } from './events.ts'
import { check, type GuardName } from './gate.ts'

export interface PlanContext {
  plan: Plan
  /** What the event with the id `cause` asked to have journaled. The runtime commits it with the plan. */
  records: JournalRecord[]
  cause: string | null
}

interface Situation {
  context: PlanContext
  event: PlanEvent
}

/** Makes an action of a pure effect. The chart uses each one only on the events that its signature names. */
function action<Event, Params extends ParameterizedObject['params'] = undefined>(
  effect: (plan: Plan, event: Event, params: Params) => Effect,
) {
  return assign<PlanContext, PlanEvent, Params, PlanEvent, never>(({ context, event }, params) => {
    const { set, records = [] } = effect(context.plan, event as Event, params)
    const earlier = context.cause === event.id ? context.records : []
    return { plan: { ...context.plan, ...set }, records: earlier.concat(records), cause: event.id }
  })
}

function gateGuard(name: GuardName): (situation: Situation) => boolean {
  return ({ context, event }) => event.type === 'CHECKED' && check(name, event.facts, context.plan).passed
}

/** A finished phase leads on if the command asked for more, or if the profile says not to ask. */
function mayAdvance({ phase, goal, profile, confidence }: Plan): boolean {
  if (PHASES.indexOf(goal.phase) > PHASES.indexOf(phase)) return true
  return !goal.stop && allows(phase === 'strategize' ? profile.execute : profile.apply, confidence)
}

/** The chart only says when workers run. The runtime provides them. */
const provided = fromCallback<PlanEvent, { planId: string }>(() => {})

/** The names that the chart is written in. */
export const planSetup = setup({
  types: { context: {} as PlanContext, events: {} as PlanEvent, input: {} as Plan },
  actors: { gatherFacts: provided, strategize: provided, execute: provided, apply: provided },
  guards: {
    action: gateGuard('action'),
    actors: gateGuard('actors'),
    tools: gateGuard('tools'),
    policy: gateGuard('policy'),
    rollback: gateGuard('rollback'),
    resources: gateGuard('resources'),
    validations: gateGuard('validations'),
    invariantsAgree: ({ event }) =>
      event.type === 'CHECKED' && reconcile(event.facts.invariants).conflicts.length === 0,

    hasCheckpoint: ({ context }) => context.plan.hasCheckpoint,
    writesProject: ({ context: { plan } }) => plan.project !== null && plan.parent === null,
    hasStepsLeft: ({ context: { plan } }) => !plan.running && plan.nextStep < plan.totalSteps,
    hasNoStepsLeft: ({ context: { plan } }) => plan.nextStep === plan.totalSteps,
    needsApproval: ({ context: { plan }, event }) =>
      !plan.approved &&
      ((event.type === 'STEP_START' && event.approval) || !allows(plan.profile.step, plan.confidence)),
    isOverBudget: ({ context, event }) =>
      event.type === 'STEP_START' && exhaustion(event.pools ?? [], context.plan.id) !== undefined,
    asksQuestion: ({ event }) => event.type === 'STEP_DONE' && event.question !== undefined,
    isStepRunning: ({ context }) => context.plan.running,
    bringsSteps: ({ event }) => event.type === 'RELOAD' && Boolean(event.revised?.steps.length),
    isNow: ({ event }) => event.type === 'PAUSE' && event.now,
    mayRetry: ({ context, event }) => event.type === 'FAILED' && mayRetry(context.plan, event),
    isOneCall: ({ event }) => event.type === 'FAILED' && event.inPlace === true,
    isRetryPending: ({ context }) => context.plan.retryAt !== null,
    isRefusal: ({ event }) =>
      event.type === 'FAILED' && ['merge_conflict', 'validation', 'invariant'].includes(event.cause.category),
  },
  actions: {
    enter: action(lifecycle.enter),
    enterSubstate: action(lifecycle.enterSubstate),
    setGoal: action(lifecycle.setGoal),
    carryOn: action(lifecycle.carryOn),
    recordChecks: action(lifecycle.recordChecks),
    recordStart: action(lifecycle.recordStart),
    notePause: action(lifecycle.notePause),
    hold: action(lifecycle.hold),
    cancel: action(lifecycle.cancel),
    intend: action(lifecycle.intend),
    recordApplied: action(lifecycle.recordApplied),
    warn: action(lifecycle.warn),

    recordError: action(errors.recordError),
    countCrash: action(errors.countCrash),
    scheduleRetry: action(errors.scheduleRetry),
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
    markValidated: action(steps.markValidated),

    recordCheckpoint: action(checkpoints.recordCheckpoint),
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

    advanceIfAllowed: enqueueActions(({ context: { plan }, event: { at, id }, enqueue }) => {
      if (mayAdvance(plan)) enqueue.raise({ type: 'ADVANCE', goal: plan.goal, at, id })
    }),
  },
})
