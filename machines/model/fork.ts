import type { Call } from './calls.ts'
import { decisionsIn } from './decisions.ts'
import type { Checkpoint, History } from './history.ts'
import { type Line, NO_CALLS } from './line.ts'
import type { JournalEvent, JournalRecord } from './records.ts'
import type { Trail } from './trail.ts'

export interface ForkSource {
  history: History
  /** The events that hold the outputs of its steps and the results of its calls, by sequence number. */
  events: Map<number, JournalEvent>
  newId(): string
}

/** The calls that a checkpoint has behind it, of the step that it is in or ends. */
function callsAt({ kind, line }: Checkpoint): Trail<Call> {
  return kind === 'step' ? (line.results.at(line.results.length - 1)?.calls ?? NO_CALLS) : line.calls
}

/** The sequence numbers of the events that `retrace` will need. */
export function sequencesFor(history: History, { checkpointId, line }: Checkpoint): Set<number> {
  const sequences = new Set(line.results.slice().map(({ sequence }) => sequence))
  let before = NO_CALLS
  for (const calls of history.lineage(checkpointId).map(callsAt)) {
    for (const { sequence } of calls.slice(calls.sharedWith(before))) sequences.add(sequence)
    before = calls
  }
  return sequences
}

/** A fork has no signals of its own, and none of the source's deeds: going back undoes nothing that it inherited. */
function copyOf(event: JournalEvent | undefined): JournalRecord[] {
  if (!event) return []
  const { sequence: _, at: __, ...record } = event
  return [record.type === 'call.recorded' ? { ...record, signal: undefined } : record]
}

/**
 * The records that give a new plan the same past as another, up to a checkpoint.
 * Decisions get new ids, since they are looked up across plans. Checkpoints keep theirs.
 */
export function retrace(source: ForkSource, target: Checkpoint, rootDecisionId: string): JournalRecord[] {
  const { history, events } = source
  const records: JournalRecord[] = history.guidance.map((text) => ({ type: 'plan.prompted', text, question: null }))
  const renamed = new Map<string, string>()
  let before: Line | undefined

  for (const original of history.lineage(target.checkpointId)) {
    const { line, createdAt: _, ...checkpoint } = original
    for (const { createdAt: _at, earlier: _earlier, ...decision } of decisionsIn(line.decisions, before?.decisions)) {
      if (decision.parentId === null || renamed.has(decision.decisionId)) continue
      const links = { decisionId: source.newId(), parentId: renamed.get(decision.parentId) ?? rootDecisionId }
      renamed.set(decision.decisionId, links.decisionId)
      records.push({ type: 'decision.created', ...decision, ...links })
    }
    for (const name of line.rejected.slice(before?.rejected.length)) {
      const stepIndex = before?.results.length ?? 0
      records.push({ type: 'steps.planned', from: stepIndex, steps: [{ name }], listed: false })
      records.push({ type: 'step.rejected', stepIndex })
    }
    if (line.steps !== before?.steps) {
      const from = before
        ? Math.min(
            line.steps.sharedWith(before.steps),
            line.rejected === before.rejected ? Infinity : before.results.length,
          )
        : 0
      records.push({ type: 'steps.planned', from, steps: line.steps.slice(from), listed: line.listedBy !== null })
    }
    const [calls, earlier] = [callsAt(original), before?.calls ?? NO_CALLS]
    const shared = calls.sharedWith(earlier)
    const dropped = earlier.at(shared)
    if (dropped) {
      records.push({
        type: 'calls.dropped',
        stepIndex: before?.results.length ?? 0,
        from: dropped.name,
        checkpointId: checkpoint.parentId,
      })
    }
    for (const { sequence } of calls.slice(shared)) records.push(...copyOf(events.get(sequence)))
    if (checkpoint.kind === 'step')
      records.push(...copyOf(events.get(line.results.at(line.results.length - 1)?.sequence ?? 0)))
    records.push({ type: 'checkpoint.created', ...checkpoint, superseded: false })
    before = line
  }
  return records
}
