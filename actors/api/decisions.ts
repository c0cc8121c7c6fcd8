import type { Correction } from '../../machines/model/command.ts'
import { type Decision, type DecisionType, decisionsIn } from '../../machines/model/decisions.ts'
import type { FileChange } from '../../machines/model/files.ts'
import type { History } from '../../machines/model/history.ts'
import { matchId } from '../../store/ids.ts'
import type { Entry } from '../../store/journal.ts'
import { commitToLeave, repositoryOf } from '../plans/files.ts'
import { reportUndo, type UndoReport } from '../plans/undos.ts'
import { correctionOf, undosOnTheWay } from '../runtime/going-back.ts'
import type { Services } from '../services.ts'

export interface DecisionReport {
  decisionId: string
  /** Null for the root, which is the plan's `prompt_definition`. */
  parentId: string | null
  decisionType: DecisionType
  question: string
  chosenOption: string
  alternatives: string[]
  rationale: string | null
  confidence: number | null
  /** The last live checkpoint when it was made, which is where a revert leads. */
  checkpointId: string | null
  stepIndex: number | null
  superseded: boolean
  createdAt: string
}

/** What a revert loses. Nothing is deleted: a rollback to a superseded checkpoint brings it back. */
export interface CorrectionImpact {
  decisionsSuperseded: DecisionReport[]
  stepsUndone: string[]
  filesReverted: FileChange[]
  /** The undos that it runs. Left out if there are none. */
  undos?: UndoReport[]
}

export interface Explanation extends DecisionReport {
  planId: string
  /** From the root down. */
  ancestors: DecisionReport[]
  children: DecisionReport[]
}

function reporter(history: History, { isUnrecorded }: Entry): (decision: Decision) => DecisionReport {
  // The try of an owner that died is as good as discarded, though the journal does not say so yet.
  const live = new Set(decisionsIn(isUnrecorded ? history.settledDecisions : history.line.decisions))
  return (decision) => {
    const {
      earlier: _,
      call: __,
      alternatives = [],
      rationale = null,
      confidence = null,
      stepIndex = null,
      ...rest
    } = decision
    return {
      ...rest,
      alternatives: [...alternatives],
      rationale,
      confidence,
      stepIndex,
      superseded: !live.has(decision),
    }
  }
}

export function findDecision({ planCommandLine }: Services, planId: string, history: History, given: string): Decision {
  return history.decisions.get(
    matchId(history.decisions.keys(), given, 'decision', planCommandLine(planId)('tree')),
  ) as Decision
}

export async function tree(
  { journal }: Services,
  entry: Entry,
  showSuperseded: boolean,
): Promise<{ decisions: DecisionReport[] }> {
  const history = await journal.history(entry)
  const all = [...history.decisions.values()].map(reporter(history, entry))
  return { decisions: all.filter(({ superseded }) => showSuperseded || !superseded) }
}

export async function explain(services: Services, entry: Entry, given: string): Promise<Explanation> {
  const history = await services.journal.history(entry)
  const report = reporter(history, entry)
  const decision = findDecision(services, entry.id, history, given)
  const parentOf = ({ parentId }: Decision): Decision | undefined => history.decisions.get(parentId ?? '')
  const ancestors: Decision[] = []
  for (let above = parentOf(decision); above; above = parentOf(above)) ancestors.unshift(above)
  const children = [...history.decisions.values()].filter(({ parentId }) => parentId === decision.decisionId)
  return { planId: entry.id, ...report(decision), ancestors: ancestors.map(report), children: children.map(report) }
}

export async function previewCorrection(
  services: Services,
  entry: Entry,
  correction: Correction & { undo?: boolean },
): Promise<CorrectionImpact> {
  const history = await services.journal.history(entry)
  const { to } = correctionOf(history, correction)
  if (!to) return { decisionsSuperseded: [], stepsUndone: [], filesReverted: [] }
  const live = decisionsIn(history.line.decisions)
  const first = Math.max(
    1,
    live.findIndex(({ decisionId }) => decisionId === correction.decisionId),
  )
  const before = to.head?.revision?.commit ?? entry.body.head?.revision?.base
  const after = await commitToLeave(services, entry.body)
  const undos = correction.undo === false ? [] : await undosOnTheWay(services, entry.body, history, to.head?.id)
  return {
    ...(undos.length > 0 && { undos: undos.map(reportUndo) }),
    decisionsSuperseded: live.slice(first).map(reporter(history, entry)),
    stepsUndone: history.line.results.slice(to.nextStep).map(({ name }) => name),
    filesReverted: before && after ? await repositoryOf(services, entry.body).changes(before, after) : [],
  }
}
