import { type AnyActorLogic, type SnapshotFrom, type StateValue, transition } from 'xstate'
import type { ActivityName, Plan } from '../model/plan.ts'
import type { JournalRecord } from '../model/records.ts'
import { planMachine } from './chart.ts'
import type { PlanEvent, Request } from './events.ts'
import type { PlanContext } from './setup.ts'

export type PlanSnapshot = SnapshotFrom<typeof planMachine>

/** What one event did: the plan after it, the records to commit with that, and the activity to start afterwards. */
export interface Transition {
  plan: Plan
  records: JournalRecord[]
  start?: ActivityName
}

function stateValueOf({ phase, state, substate, activity }: Plan): StateValue {
  if (!substate) return { [phase]: state }
  const isNested = activity && (substate === 'waiting' || (substate === 'working' && phase !== 'strategize'))
  return { [phase]: { [state]: isNested ? { [substate]: activity } : substate } }
}

/** The chart has a few dozen places, and resolving one costs more than a transition. */
const places = new Map<string, PlanSnapshot>()

/** Puts the chart where a stored plan stands. No entry action runs and no activity starts. */
export function snapshotOf(plan: Plan): PlanSnapshot {
  const key = `${plan.phase} ${plan.state} ${plan.substate} ${plan.activity}`
  const place = places.get(key) ?? planMachine.resolveState({ value: stateValueOf(plan), context: {} as PlanContext })
  places.set(key, place)
  return { ...place, context: { plan, records: [], cause: null } }
}

/** The chart as the logic of an actor that starts from a stored plan, wherever that stands. */
export const storedPlanLogic: AnyActorLogic = Object.assign(Object.create(planMachine), {
  getInitialSnapshot: (_scope: unknown, plan: Plan) => snapshotOf(plan),
})

/** Undefined if the chart did not take the event. */
export function transitionOf({ context }: PlanSnapshot, event: PlanEvent): Transition | undefined {
  const { plan, records, starts, cause } = context
  return cause === event.id ? { plan, records, start: (starts && plan.activity) || undefined } : undefined
}

/**
 * Runs one event through the chart, with no effects.
 *
 * @example next(plan, { type: 'CANCEL', at, id }).plan.state // 'cancelled'
 */
export function next(plan: Plan, event: PlanEvent): Transition {
  return transitionOf(transition(planMachine, snapshotOf(plan), event)[0], event) ?? { plan, records: [] }
}

/** Whether the chart would take a request now. That never depends on the request's details. */
export function accepts(plan: Plan, type: Request['type']): boolean {
  return snapshotOf(plan).can({ type } as PlanEvent)
}
