import { assign, enqueueActions, type ParameterizedObject, setup } from 'xstate'
import { amend } from '../model/amend.ts'
import { mayPush } from '../model/landing.ts'
import type { Plan } from '../model/plan.ts'
import type { JournalRecord } from '../model/records.ts'
import * as apply from './effects/apply.ts'
import * as calls from './effects/calls.ts'
import * as checkpoints from './effects/checkpoints.ts'
import type { Effect } from './effects/effect.ts'
import * as errors from './effects/errors.ts'
import * as lifecycle from './effects/lifecycle.ts'
import * as steering from './effects/steering.ts'
import * as steps from './effects/steps.ts'
import * as tries from './effects/tries.ts'
import * as undos from './effects/undos.ts'
import * as waits from './effects/waits.ts'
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
    const plan = amend(context.plan, set)
    if (start) plan.activity = start
    return {
      plan,
      records: isSameEvent ? context.records.concat(records) : records,
      starts: start !== undefined || (isSameEvent && context.starts),
      cause: event.id,
    }
  })
}

type ParamsOf<Action> = Action extends (plan: Plan, event: never, params: infer Params) => Effect
  ? Params extends ParameterizedObject['params']
    ? Params
    : undefined
  : never

type ActionsOf<Effects> = { [Name in keyof Effects]: ReturnType<typeof action<PlanEvent, ParamsOf<Effects[Name]>>> }

/** Each effect becomes the action of its name. */
function actionsOf<Effects extends Record<string, (plan: Plan, event: never, params: never) => Effect>>(
  effects: Effects,
): ActionsOf<Effects> {
  const actions = Object.entries(effects).map(([name, effect]) => [name, action(effect as () => Effect)])
  return Object.fromEntries(actions)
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
    ...actionsOf({
      ...lifecycle,
      ...errors,
      ...steps,
      ...tries,
      ...checkpoints,
      ...steering,
      ...apply,
      ...calls,
      ...waits,
      ...undos,
    }),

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
    commitCandidate: thenRaise(({ candidate }, event) => {
      const intent = (event.type === 'PASSED' && event.intent) || candidate?.intent
      return intent && { type: 'INTEND', intent }
    }),
    pushIfAsked: thenRaise((plan) => plan.applyRequest.push && mayPush(plan) && { type: 'PUSH' }),
    failAgain: thenRaise((_, event) => event),
    undoOrRestore: thenRaise(({ undoing, writing }) =>
      undoing && undoing.reason !== 'retry' ? { type: 'UNDO' } : !writing && { type: 'RESTORED' },
    ),
  },
})
