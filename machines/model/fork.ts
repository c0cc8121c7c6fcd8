import { decisionsIn } from './decisions.ts'
import type { Checkpoint, History, Line } from './history.ts'
import type { Json } from './json.ts'
import type { JournalRecord } from './records.ts'

export interface ForkSource {
  history: History
  /** The outputs of the finished steps, in order. */
  outputs: Json[]
  newId(): string
}

/**
 * The records that give a new plan the same past as another, up to a checkpoint.
 * Decisions get new ids, since they are looked up across plans. Checkpoints keep theirs.
 */
export function retrace(source: ForkSource, target: Checkpoint, rootDecisionId: string): JournalRecord[] {
  const { history, outputs } = source
  const records: JournalRecord[] = history.guidance.map((text) => ({ type: 'plan.prompted', text, question: null }))
  const renamed = new Map<string, string>()
  let before: Line | undefined

  for (const { line, createdAt: _, ...checkpoint } of history.lineage(target.checkpointId)) {
    for (const { createdAt: _at, earlier: _earlier, ...decision } of decisionsIn(line.decisions, before?.decisions)) {
      if (decision.parentId === null || renamed.has(decision.decisionId)) continue
      const links = { decisionId: source.newId(), parentId: renamed.get(decision.parentId) ?? rootDecisionId }
      renamed.set(decision.decisionId, links.decisionId)
      records.push({ type: 'decision.created', ...decision, ...links })
    }
    if (line.steps !== before?.steps) {
      const from = before ? line.steps.sharedWith(before.steps) : 0
      records.push({ type: 'steps.planned', from, steps: line.steps.slice(from), listed: line.listedBy !== null })
    }
    const { kind, stepIndex, label: name, checkpointId } = checkpoint
    if (kind === 'step' && stepIndex !== null) {
      records.push({
        type: 'step.completed',
        stepIndex,
        name,
        try: 1,
        output: outputs[stepIndex] ?? null,
        checkpointId,
      })
    }
    records.push({ type: 'checkpoint.created', ...checkpoint, superseded: false })
    before = line
  }
  return records
}
