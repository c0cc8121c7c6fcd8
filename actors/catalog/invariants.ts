import type { Invariant, InvariantScope } from '../../machines/model/invariants.ts'
import type { Plan } from '../../machines/model/plan.ts'
import type { Definition } from '../../machines/model/records.ts'
import type { Store } from '../../store/store.ts'
import { fillProse } from '../input/arguments.ts'

const COLLECTION = 'invariant'

function keyOf(scope: InvariantScope, target: string | null): string {
  return `${scope} ${target ?? ''}`
}

/** Stored invariants, in one document for each thing that they belong to, so that the gate has nothing to search. */
export class StoredInvariants {
  readonly #store: Store

  constructor(store: Store) {
    this.#store = store
  }

  put(invariant: Invariant): Promise<void> {
    return this.#replace(invariant, [invariant])
  }

  delete(invariant: Invariant): Promise<void> {
    return this.#replace(invariant, [])
  }

  async list(scope?: InvariantScope, target: string | null = null): Promise<Invariant[]> {
    const documents = scope
      ? [await this.#store.getDocument(COLLECTION, keyOf(scope, target))]
      : await this.#store.listDocuments(COLLECTION)
    return documents.flatMap((document) => (document?.value ?? []) as Invariant[])
  }

  async #replace({ scope, target, id }: Invariant, replacement: Invariant[]): Promise<void> {
    const key = keyOf(scope, target)
    for (;;) {
      const present = await this.#store.getDocument(COLLECTION, key)
      const all = [...((present?.value ?? []) as Invariant[]).filter((each) => each.id !== id), ...replacement]
      if (await this.#store.putDocument(COLLECTION, key, all.length > 0 ? all : undefined, present?.version ?? null))
        return
    }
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
