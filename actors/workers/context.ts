import { format } from 'node:util'
import type { Action } from '../../machines/action.ts'
import type { Json } from '../../machines/json.ts'
import type { Definition } from '../../machines/records.ts'
import { fillProse } from '../../store/input/arguments.ts'
import type { Context } from '../actor.ts'
import type { Try } from './try.ts'

function proseOf({ action, args }: Definition): Context['action'] {
  const bare: Action = { ...action, steps: [], invariants: [] }
  const { name, description, longDescription = null, definitionOfDone = null } = fillProse(bare, args)
  return { name, description, longDescription, definitionOfDone }
}

/** What an actor is given. Its data is a copy, so nothing that the actor does to it reaches the plan. */
export function contextOf(attempt: Try): Context {
  const { plan, history, services } = attempt.work
  const { definition, invariants, line } = history
  const outputAt = (sequence: number): Promise<Json> => services.journal.output(plan.id, sequence)
  return {
    planId: plan.id,
    action: proseOf(definition),
    args: JSON.parse(JSON.stringify(definition.args)),
    labels: { ...plan.labels },
    cwd: attempt.cwd,
    get signal() {
      return attempt.signal
    },
    attempt: plan.attempt,
    idempotencyKey: attempt.idempotencyKey,
    invariants: invariants.map((invariant) => ({ ...invariant })),
    guidance: [],
    async outputOf(stepName) {
      const result = line.results.find(stepName)
      return result && outputAt(result.sequence)
    },
    async outputs() {
      const pairs = line.results.slice().map(async ({ name, sequence }) => [name, await outputAt(sequence)])
      return Object.fromEntries(await Promise.all(pairs))
    },
    log: (...values) => attempt.write('log', `${format(...values)}\n`),
  }
}
