import type { Choice } from '../../model/decisions.ts'
import type { ActivityName, Plan } from '../../model/plan.ts'
import type { JournalRecord } from '../../model/records.ts'
import type { Stamp } from '../events.ts'

/** What one of the chart's actions does, as data: fields to set, records to journal, an activity to start. */
export interface Effect {
  set?: Partial<Plan>
  records?: JournalRecord[]
  start?: ActivityName
}

export function combine(...effects: Effect[]): Effect {
  const combined: Effect & Required<Omit<Effect, 'start'>> = { set: {}, records: [], start: undefined }
  for (const { set, records = [], start } of effects) {
    combined.start ??= start
    Object.assign(combined.set, set)
    for (const record of records) combined.records.push(record)
  }
  return combined
}

/** Records a decision, under the id that the event brought. */
export function decide(plan: Plan, event: Stamp, choice: Choice): Effect {
  const links = { decisionId: event.id, parentId: plan.rootDecisionId, checkpointId: plan.head?.id ?? null }
  return { records: [{ type: 'decision.created', ...links, ...choice }] }
}

export function intervene(plan: Plan, event: Stamp, chosenOption: string, rationale?: string): Effect {
  const question = `How should the plan go on from ${plan.phase}/${plan.state}?`
  return decide(plan, event, { decisionType: 'user_intervention', question, chosenOption, rationale })
}
