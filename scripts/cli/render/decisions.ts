import type { CorrectionImpact, DecisionReport, Explanation } from '../../../index.ts'
import { listed, undoList } from './changes.ts'
import { columns, fields } from './table.ts'
import { bold, dim, indent, type Text } from './text.ts'
import { outlineOf } from './tree.ts'
import { ago, brief, plural } from './words.ts'

const MAX_DECISIONS = 20
const UNDOING = { added: 'removed', modified: 'restored', deleted: 'recreated' } as const

function gist({ decisionType, question, chosenOption, confidence, superseded }: DecisionReport): Text {
  const remarks = [decisionType, confidence !== null && `confidence ${confidence}`, superseded && 'superseded']
  const words = [brief(question, 60), ' ', bold(brief(chosenOption, 60))]
  return [superseded ? dim(words) : words, dim(`  (${remarks.filter(Boolean).join(', ')})`)]
}

function rows(decisions: DecisionReport[]): Text[] {
  return columns(decisions.map((decision) => [dim(decision.decisionId), gist(decision)]))
}

export function decisionTree(decisions: DecisionReport[]): Text[] {
  const nodes = outlineOf(
    decisions,
    ({ decisionId }) => decisionId,
    ({ parentId }) => parentId,
  )
  return nodes.map(([lines, decision]) => [dim(decision.decisionId), '  ', lines, gist(decision)])
}

export function explanation(decision: Explanation): Text[] {
  const { confidence, stepIndex, superseded } = decision
  return fields({
    Decision: [[bold(decision.decisionId), superseded && ' (superseded)']],
    Plan: decision.planId,
    Type: decision.decisionType,
    Question: decision.question,
    Choice: decision.chosenOption,
    'Instead of': decision.alternatives.join('\n'),
    Because: decision.rationale,
    Confidence: confidence !== null && String(confidence),
    Made: ago(decision.createdAt) + (stepIndex === null ? '' : `, in step ${stepIndex + 1}`),
    Checkpoint: decision.checkpointId,
    Under: rows(decision.ancestors),
    'Led to': rows(decision.children),
  })
}

export function correctionEffects(impact: CorrectionImpact, planId: string): Text[] {
  const { decisionsSuperseded, stepsUndone, filesReverted, undos = [] } = impact
  const count = decisionsSuperseded.length
  if (count + stepsUndone.length + filesReverted.length + undos.length === 0) return ['Nothing is undone.']
  return [
    `${plural(count, 'decision')} superseded:`,
    ...indent(rows(decisionsSuperseded.slice(0, MAX_DECISIONS))),
    count > MAX_DECISIONS && dim(`  and ${count - MAX_DECISIONS} more`),
    stepsUndone.length > 0 && `${plural(stepsUndone.length, 'step')} undone: ${brief(stepsUndone.join(', '))}`,
    filesReverted.length > 0 && `${plural(filesReverted.length, 'file')} in the sandbox:`,
    ...listed(filesReverted.map(({ status, path }) => [UNDOING[status], path])),
    ...undoList(undos, planId),
  ]
}
