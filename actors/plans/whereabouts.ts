import { existsSync } from 'node:fs'
import { realpath } from 'node:fs/promises'
import { dirname, join, relative, sep } from 'node:path'
import { PlanchartError } from '../../machines/model/errors.ts'
import { sandboxesOf } from '../../store/folders.ts'
import { type Entry, termsOf } from '../../store/journal.ts'
import type { Damage } from '../../store/store.ts'
import { toFolder } from '../catalog/projects.ts'
import type { Services } from '../services.ts'
import { entriesWith } from './listing.ts'

/** The plan whose sandbox holds this real path. */
async function sandboxOwner({ dataDir, journal }: Services, path: string): Promise<Entry | undefined> {
  const sandboxes = await realpath(sandboxesOf(dataDir, '')).catch(() => undefined)
  const [id] = sandboxes === undefined ? [] : relative(sandboxes, path).split(sep)
  return id && id !== '..' ? journal.read(id) : undefined
}

/**
 * The names of the nearest project that holds this folder. One folder may be registered under several.
 * The search ends at the top of a repository, so a home folder that is a project does not claim every clone in it.
 */
export async function projectsAround(services: Services, folder: string): Promise<string[]> {
  const start = await toFolder(folder)
  const owner = await sandboxOwner(services, start)
  if (owner) return owner.body.project ? [owner.body.project.name] : []
  const projects = (await services.catalog.projects.list()).filter(({ remote }) => !remote)
  for (let path = start; ; path = dirname(path)) {
    const names = projects.filter((project) => project.path === path).map(({ name }) => name)
    if (names.length > 0 || path === dirname(path) || existsSync(join(path, '.git'))) return names
  }
}

/** Children are passed over. A damaged plan is not, or a command that was meant for it would reach an older one. */
async function newestOf({ store }: Services, project: string): Promise<string[]> {
  const damaged: Damage[] = []
  const ids = (): string[] => damaged.flatMap(({ planId }) => planId ?? [])
  for await (const { id, body } of entriesWith(store, termsOf({ project }), { pageSize: 16, damaged })) {
    if (!body.parent) return [id, ...ids()]
  }
  return ids()
}

/** The id of the plan whose sandbox holds this folder, or else of the newest plan of the project that does. */
export async function lastPlanAt(services: Services, folder: string): Promise<string> {
  const path = await toFolder(folder)
  const owner = await sandboxOwner(services, path)
  if (owner) return owner.id
  const projects = await projectsAround(services, path)
  const newest = (await Promise.all(projects.map((name) => newestOf(services, name)))).flat().sort().at(-1)
  if (newest) return newest
  const why = projects.length > 0 ? `The project ${projects[0]} has no plan` : `${path} is in no project or sandbox`
  throw new PlanchartError('NOT_FOUND', `${why}, so a plan's id is needed. Next: ${services.commandLine('plan list')}`)
}
