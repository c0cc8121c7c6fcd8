import type { Invariant, InvariantScope } from '../../machines/invariants.ts'
import type { Plan } from '../../machines/plan.ts'
import type { Definition } from '../../machines/records.ts'
import { fillProse } from '../input/arguments.ts'
import type { Store } from '../store.ts'

const COLLECTION = 'invariant'

function prefixOf(scope: InvariantScope, target: string | null): string {
  return `${scope} ${target ?? ''} `
}

/** Stored invariants, filed by what they belong to, so that finding a plan's never reads another plan's. */
export class InvariantShelf {
  readonly #store: Store

  constructor(store: Store) {
    this.#store = store
  }

  async put(invariant: Invariant): Promise<void> {
    await this.#store.putDocument(COLLECTION, prefixOf(invariant.scope, invariant.target) + invariant.id, invariant)
  }

  async delete({ scope, target, id }: Invariant): Promise<void> {
    await this.#store.putDocument(COLLECTION, prefixOf(scope, target) + id, undefined)
  }

  async list(scope?: InvariantScope, target: string | null = null): Promise<Invariant[]> {
    const documents = await this.#store.listDocuments(COLLECTION, scope && prefixOf(scope, target))
    return documents.map(({ value }) => value as Invariant)
  }

  /** All that bear on a plan, before they are reconciled. Those in its action come with it. */
  async bearingOn(plan: Plan, { action, args }: Definition): Promise<Invariant[]> {
    const stored = await Promise.all([
      this.list('global'),
      plan.project ? this.list('project', plan.project.name) : [],
      this.list('action', plan.action),
      this.list('plan', plan.id),
    ])
    const rules = action.invariants.length > 0 ? fillProse(action, args).invariants : []
    const place = { scope: 'action', target: action.name, nonOverridable: false } as const
    const own = rules.map(
      (rule, index): Invariant => ({ id: `${action.name}#${index + 1}`, key: null, ...rule, ...place }),
    )
    if (action.readOnly)
      own.push({ id: `${action.name}#read-only`, text: 'Change no file', key: null, protect: ['*'], ...place })
    return [...stored.flat(), ...own]
  }
}
