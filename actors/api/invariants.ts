import { type Invariant, reconcile } from '../../machines/model/invariants.ts'
import { matchId } from '../../store/ids.ts'
import { loadInput } from '../input/load.ts'
import { invariantsOf } from '../plans/invariants.ts'
import type { Services } from '../services.ts'

/** Give exactly one of `global`, `project`, `action` and `plan`. */
export interface InvariantInput {
  text: string
  /** Of the invariants that share a key, only the one with the narrowest scope holds. */
  key?: string
  /** A command that must succeed after every step, and before apply. */
  check?: string
  /** Paths that must not change, written as in `.gitignore`. */
  protect?: readonly string[]
  global?: boolean
  /** For a global invariant: it holds even against a narrower one. */
  nonOverridable?: boolean
  project?: string
  action?: string
  plan?: string
}

/** The rules that plans are held to. A plan takes up changes when it next passes the gate. */
export class Invariants {
  readonly #services: Services

  constructor(services: Services) {
    this.#services = services
  }

  /** @example await runtime.invariants.add({ text: 'Keep the public API', project: 'site' }) */
  async add(input: InvariantInput): Promise<Invariant> {
    const { catalog, journal, stamp } = this.#services
    const {
      text,
      check,
      protect,
      key = null,
      nonOverridable = false,
      project,
      action,
      plan,
    } = (await loadInput()).parseInvariant(input)
    let place: Pick<Invariant, 'scope' | 'target'> = { scope: 'global', target: null }
    if (project) place = { scope: 'project', target: (await catalog.projects.get(project)).name }
    if (action) place = { scope: 'action', target: (await catalog.actions.get(action)).name }
    if (plan) place = { scope: 'plan', target: await journal.resolve(plan) }
    const invariant = {
      id: stamp().id,
      text,
      key,
      ...place,
      nonOverridable,
      ...(check && { check }),
      ...(protect && { protect }),
    }
    await catalog.invariants.put(invariant)
    return invariant
  }

  /** Those that were added, oldest first: all of them, or those of any of the scopes that are given. */
  async list(options: Pick<InvariantInput, 'global' | 'project' | 'action'> = {}): Promise<Invariant[]> {
    const { global, project, action } = (await loadInput()).parseInvariantFilter(options)
    const { invariants } = this.#services.catalog
    const lists = [
      global && invariants.list('global'),
      project && invariants.list('project', project),
      action && invariants.list('action', action),
    ].filter((list) => typeof list === 'object')
    const found = await Promise.all(lists.length > 0 ? lists : [invariants.list()])
    return found.flat().sort((a, b) => (a.id < b.id ? -1 : 1))
  }

  /** Those that hold for a plan, its action's own included, the strongest first. */
  async effective(planId: string): Promise<Invariant[]> {
    const { journal } = this.#services
    const entry = await journal.read(await journal.resolve(planId))
    const { definition } = await journal.history(entry)
    const { effective, conflicts } = reconcile(await invariantsOf(this.#services, entry.body, definition))
    return [...effective, ...conflicts.map(([, rival]) => rival)]
  }

  async remove(id: string): Promise<Invariant> {
    const all = new Map((await this.list()).map((invariant) => [invariant.id, invariant]))
    const invariant = all.get(matchId(all.keys(), id, 'invariant', '`planchart invariant list`')) as Invariant
    await this.#services.catalog.invariants.delete(invariant)
    return invariant
  }
}
