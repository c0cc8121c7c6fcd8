import { type SnapshotFrom, transition } from 'xstate'
import type { Plan } from '../model/plan.ts'
import type { JournalRecord } from '../model/records.ts'
import { planMachine } from './chart.ts'
import type { PlanEvent, Request } from './events.ts'

export type PlanMachine = typeof planMachine
export type PlanSnapshot = SnapshotFrom<PlanMachine>

/** What one event did: the plan after it, and the records to commit with that. */
export interface Transition {
  plan: Plan
  records: JournalRecord[]
}

/** Puts the chart where a stored plan stands. No entry action runs and no worker starts. */
export function snapshotOf(plan: Plan, machine: PlanMachine = planMachine): PlanSnapshot {
  const value = { [plan.phase]: plan.substate ? { [plan.state]: plan.substate } : plan.state }
  return machine.resolveState({ value, context: { plan, records: [], cause: null } })
}

export function transitionOf({ context }: PlanSnapshot, event: PlanEvent): Transition {
  return { plan: context.plan, records: context.cause === event.id ? context.records : [] }
}

/**
 * Runs one event through the chart, with no effects.
 *
 * @example next(plan, { type: 'CANCEL', at, id }).plan.state // 'cancelled'
 */
export function next(plan: Plan, event: PlanEvent): Transition {
  return transitionOf(transition(planMachine, snapshotOf(plan), event)[0], event)
}

/** Whether the chart would take a request now. That never depends on the request's details. */
export function accepts(plan: Plan, type: Request['type']): boolean {
  return snapshotOf(plan).can({ type } as PlanEvent)
}
