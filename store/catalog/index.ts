import type { Store } from '../store.ts'
import { Actions } from './actions.ts'
import { InvariantShelf } from './invariants.ts'
import { Projects } from './projects.ts'

/** What is registered by name, apart from any plan. */
export interface Catalog {
  actions: Actions
  projects: Projects
  invariants: InvariantShelf
}

export function openCatalog(store: Store): Catalog {
  return { actions: new Actions(store), projects: new Projects(store), invariants: new InvariantShelf(store) }
}
