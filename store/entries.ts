import { amend } from '../machines/model/amend.ts'
import { isAtRest, isLeftByHost, isRecoverable, type Plan } from '../machines/model/plan.ts'
import type { JournalEvent, JournalRecord } from '../machines/model/records.ts'
import {
  descendantsTerm,
  type Entry,
  FOR_WORKERS,
  forksTerm,
  IN_HAND,
  LEFT_BY_HOST,
  SERVED,
  termsOf,
  WITH_WORKER,
} from './journal.ts'
import type { Owner } from './store.ts'
import { wakeTerms } from './wake-index.ts'

export type DatedRecord = JournalRecord & { at: string }

/** The plan's next entry in the store, and the events that go with it. */
export function nextEntry(
  previous: Pick<Entry, 'revision' | 'sequence' | 'key'> & Partial<Pick<Entry, 'body' | 'terms'>>,
  plan: Plan,
  records: DatedRecord[],
  owner: Owner | null,
  isDetached = false,
): { entry: Entry; events: JournalEvent[] } {
  const events = records.map((record, index) => ({ sequence: previous.sequence + index + 1, ...record }))
  // The chart does not keep this time, so its copy of the plan has the one from when it was read.
  const updatedAt = records.at(-1)?.at ?? (previous.body ?? plan).timestamps.updatedAt
  const { phase, state, action, labels, project } = plan
  const terms = termsOf({ phase, state, action, labels, project: project?.name })
  terms.push(...(plan.parent?.ancestors ?? []).map(descendantsTerm))
  for (const { planId } of plan.forkedFrom ?? []) terms.push(forksTerm(planId))
  if (owner || !isAtRest(plan)) terms.push(IN_HAND)
  if (isLeftByHost(plan)) terms.push(LEFT_BY_HOST)
  if (plan.wakeAt !== undefined) terms.push(...wakeTerms(plan.wakeAt))
  // Whoever only settles a served plan's crash leaves it to the servers. Whoever starts it again has taken it over.
  if (isLeftByHost(plan) || (owner && previous.body && !isAtRest(previous.body))) {
    if (previous.terms?.includes(SERVED)) terms.push(SERVED)
  }
  if (isDetached && (owner || !isAtRest(plan) || isRecoverable(plan))) {
    terms.push(!owner && plan.substate === 'starting' ? FOR_WORKERS : WITH_WORKER)
  }
  const entry: Entry = {
    id: plan.id,
    revision: previous.revision + 1,
    sequence: previous.sequence + events.length,
    key: previous.key,
    owner,
    terms,
    body: amend(plan, { timestamps: { ...plan.timestamps, updatedAt } }),
  }
  return { entry, events }
}
