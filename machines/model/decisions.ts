export const DECISION_TYPES = [
  'prompt_definition',
  'invariant_enforced',
  'strategy_choice',
  'resource_selection',
  'implementation_choice',
  'tool_invocation',
  'subplan_spawn',
  'error_recovery',
  'validation_response',
  'user_intervention',
] as const
export type DecisionType = (typeof DECISION_TYPES)[number]

export interface Choice {
  decisionType: DecisionType
  question: string
  chosenOption: string
  alternatives?: string[]
  rationale?: string
  confidence?: number
}

export interface NewDecision extends Choice {
  decisionId: string
  parentId: string | null
  /** The last live checkpoint when it was made. */
  checkpointId: string | null
  /** Set if an actor made it in a step. It then lasts only if that try finishes. */
  stepIndex?: number
  /** Set if that was inside a call: its id. It then lasts as long as the call does. */
  call?: string
}

export interface Decision extends NewDecision {
  createdAt: string
  /** The decisions that were live when it was made. */
  earlier: Chain | null
}

/** An immutable list of decisions, newest first, so that every checkpoint can keep its own for nothing. */
export interface Chain {
  decision: Decision
  rest: Chain | null
}

/** Oldest first, leaving out `since` and all before it. */
export function decisionsIn(chain: Chain | null, since: Chain | null = null): Decision[] {
  const decisions: Decision[] = []
  for (let link = chain; link && link !== since; link = link.rest) decisions.push(link.decision)
  return decisions.reverse()
}

/** The same list, with only those that are kept. */
export function filterDecisions(chain: Chain | null, keeps: (decision: Decision) => boolean): Chain | null {
  return decisionsIn(chain)
    .filter(keeps)
    .reduce<Chain | null>((rest, decision) => ({ decision, rest }), null)
}
