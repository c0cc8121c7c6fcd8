import type { Rule } from './action.ts'

export type InvariantScope = 'global' | 'project' | 'action' | 'plan'

export interface Invariant extends Omit<Rule, 'key'> {
  id: string
  key: string | null
  scope: InvariantScope
  /** The project, action or plan that it belongs to. */
  target: string | null
  nonOverridable: boolean
}

export interface Reconciliation {
  effective: Invariant[]
  overridden: Invariant[]
  /** Pairs that share a key and say different things, where neither outranks the other. */
  conflicts: [Invariant, Invariant][]
}

/** The validation that `invariant_actor` adds. */
export const INVARIANT_REVIEW = 'invariant_actor'

/** The rules that no command or path enforces. */
export function textOnly(invariants: Invariant[]): string[] {
  return invariants.filter(({ check, protect }) => !check && !protect).map(({ text }) => text)
}

const RANKS: Record<InvariantScope, number> = { global: 0, project: 1, action: 2, plan: 3 }

function rank(invariant: Invariant): number {
  return invariant.nonOverridable ? 4 : RANKS[invariant.scope]
}

/** Of the invariants that share a key, the narrowest scope wins, unless a global one is non-overridable. */
export function reconcile(invariants: Invariant[]): Reconciliation {
  const result: Reconciliation = { effective: [], overridden: [], conflicts: [] }
  const winners = new Map<string, Invariant>()
  for (const invariant of invariants.toSorted((a, b) => rank(b) - rank(a))) {
    const winner = invariant.key === null ? undefined : winners.get(invariant.key)
    if (!winner) {
      if (invariant.key !== null) winners.set(invariant.key, invariant)
      result.effective.push(invariant)
    } else if (rank(winner) > rank(invariant)) result.overridden.push(invariant)
    else if (winner.text === invariant.text) result.effective.push(invariant)
    else result.conflicts.push([winner, invariant])
  }
  return result
}
