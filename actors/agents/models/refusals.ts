import type { Context } from '../actor.ts'
import { get } from '../classify/clues.ts'
import { running } from '../running.ts'

const refusals = new WeakMap<AbortSignal, unknown>()

/**
 * The SDK hands whatever a tool throws to the model, and goes on. A spent budget or a result that cannot be recorded
 * is not the tool's failure, and would leave a gap in the record, so it fails the step.
 */
export function failIfRefused({ signal }: Context, error: unknown): void {
  // By name, since a module actor has its own copy of these classes.
  const name = get(error, 'name')
  if (signal.aborted || (name !== 'BudgetSpent' && name !== 'PlanchartError')) return
  refusals.set(signal, error)
  running.get(signal)?.fail(error)
}

/** A module actor's copy of this file cannot reach its try, so there the agent's next call throws the refusal. */
export function throwIfRefused({ signal }: Context): void {
  if (refusals.has(signal)) throw refusals.get(signal)
}
