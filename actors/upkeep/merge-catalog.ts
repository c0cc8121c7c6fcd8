import { existsSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import type { Contents } from '../../store/archive/records.ts'
import { builtinActor } from '../../store/catalog/builtin-actors.ts'
import type { Services } from '../services.ts'
import type { Placement } from './placement.ts'

/** The names, or for invariants the ids, of what was new here. */
export interface Additions {
  actions: string[]
  projects: string[]
  invariants: string[]
  actors: string[]
  automationProfiles: string[]
}

/** An action's file moves with the project that holds it. Without its file, a reload takes the registered action. */
function locate(file: string | null, placements: Placement[]): string | null {
  if (file === null) return null
  const moved = placements.flatMap(({ formerPath, project }) =>
    formerPath && file.startsWith(`${formerPath}/`) ? project.path + file.slice(formerPath.length) : [],
  )
  return [...moved, file].find((path) => existsSync(path)) ?? null
}

/** Adds what is missing. What is here already stays as it is. */
export async function mergeCatalog(
  { store, catalog }: Services,
  { actions, invariants, actors = [], profiles = [] }: Contents['catalog'],
  placements: Placement[],
  warnings: string[],
): Promise<Additions> {
  const added: Additions = { actions: [], projects: [], invariants: [], actors: [], automationProfiles: [] }
  for (const { project } of placements) {
    if (await store.putDocument('project', project.name, project, null)) added.projects.push(project.name)
  }
  for (const action of actions) {
    const { name, file } = action
    const isNew = await store.putDocument('action', name, { ...action, file: locate(file, placements) }, null)
    if (isNew) added.actions.push(name)
    else if (!isDeepStrictEqual({ ...(await catalog.actions.find(name)), file }, action)) {
      warnings.push(`The action ${name} differs here, and was left as it is. Its plans keep their own copy.`)
    }
  }
  const isAdded = async (collection: string, value: { name: string }): Promise<boolean> => {
    if (await store.putDocument(collection, value.name, value, null)) return true
    if (!isDeepStrictEqual((await store.getDocument(collection, value.name))?.value, value)) {
      warnings.push(`The ${collection.replace('-', ' ')} ${value.name} differs here, and was left as it is.`)
    }
    return false
  }
  for (const profile of profiles) {
    if (await isAdded('automation-profile', profile)) added.automationProfiles.push(profile.name)
  }
  for (const left of actors) {
    const actor = left.type === 'module' ? { ...left, path: locate(left.path, placements) ?? left.path } : left
    if (!(await isAdded('actor', actor))) continue
    added.actors.push(actor.name)
    if (builtinActor(actor.name))
      warnings.push(`The archive's ${actor.name} now stands for that name in every plan here.`)
    if (actor.type === 'module' && !existsSync(actor.path)) {
      warnings.push(`The module of actor ${actor.name}, ${actor.path}, is not here. Add the actor again with --update.`)
    }
  }
  const known = new Set((await catalog.invariants.list()).map(({ id }) => id))
  for (const invariant of invariants.filter(({ id }) => !known.has(id))) {
    await catalog.invariants.put(invariant)
    added.invariants.push(invariant.id)
    if (invariant.scope === 'global') warnings.push(`The invariant "${invariant.text}" now holds for every plan here.`)
  }
  return added
}
