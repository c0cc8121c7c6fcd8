import type { Store } from '../../store/store.ts'
import { Actions } from './actions.ts'
import { Actors } from './actors.ts'
import { StoredInvariants } from './invariants.ts'
import { Profiles } from './profiles.ts'
import { Projects } from './projects.ts'

/** What is registered by name, apart from any plan. */
export interface Catalog {
  actions: Actions
  actors: Actors
  projects: Projects
  profiles: Profiles
  invariants: StoredInvariants
}

export function openCatalog(store: Store): Catalog {
  const profiles = new Profiles(store)
  return {
    profiles,
    actions: new Actions(store, profiles),
    actors: new Actors(store),
    projects: new Projects(store, profiles),
    invariants: new StoredInvariants(store),
  }
}
