import { createHash } from 'node:crypto'
import { realpath, stat } from 'node:fs/promises'
import { basename, resolve } from 'node:path'
import { PlanchartError } from '../../machines/errors.ts'
import type { ProjectFolder } from '../../machines/files.ts'
import { loadInput } from '../input/load.ts'
import type { Store } from '../store.ts'
import { Collection, type CreateOptions } from './collection.ts'
import type { Profiles } from './profiles.ts'

export interface ProjectInput {
  name: string
  /** A git repository, a folder inside one, or a plain folder. */
  path: string
  /** Globs of ignored files that steps need, such as `.env`. They are copied into each sandbox. */
  include?: readonly string[]
  automationProfile?: string
}

export interface Project extends ProjectFolder {
  name: string
  automationProfile: string | null
}

export async function toFolder(given: string): Promise<string> {
  const found = await stat(given).catch(() => undefined)
  if (found?.isDirectory()) return realpath(given)
  throw new PlanchartError(
    'INVALID_INPUT',
    `The project path ${resolve(given)} ${found ? 'is not a folder' : 'does not exist'}`,
  )
}

/** The folders that plans work on. */
export class Projects {
  readonly #projects: Collection<Project>
  readonly #profiles: Profiles

  constructor(store: Store, profiles: Profiles) {
    this.#profiles = profiles
    this.#projects = new Collection(store, 'project')
  }

  /** @example await runtime.projects.create({ name: 'site', path: './site', include: ['.env'] }) */
  async create(input: ProjectInput, { update = false }: CreateOptions = {}): Promise<Project> {
    const { name, path, include = [], automationProfile = null } = (await loadInput()).parseProject(input)
    if (automationProfile !== null) await this.#profiles.choose(automationProfile)
    const project = { name, path: await toFolder(path), include, automationProfile }
    return this.#projects.put(name, update, () => project)
  }

  /** The project at this folder. If there is none, one is created and named after the folder. */
  async at(folder: string, options: Pick<ProjectInput, 'include'> = {}): Promise<Project> {
    const { path: given, include } = (await loadInput()).parseProject({ ...options, name: 'any', path: folder })
    const path = await toFolder(given)
    const projects = await this.list()
    const known = projects.find((project) => project.path === path)
    if (known) return include ? this.#projects.change(known.name, (project) => ({ ...project, include })) : known

    const plain = `local/${
      basename(path)
        .replaceAll(/[^\w.-]+/g, '-')
        .replace(/^[.-]+/, '')
        .slice(0, 100) || 'project'
    }`
    const distinct = `${plain}-${createHash('sha256').update(path).digest('hex').slice(0, 8)}`
    const fresh = (name: string): Project => ({ name, path, include: include ?? [], automationProfile: null })
    const first = await this.#projects.put(plain, true, (taken) => taken ?? fresh(plain))
    return first.path === path ? first : this.#projects.put(distinct, true, () => fresh(distinct))
  }

  get(name: string): Promise<Project> {
    return this.#projects.get(name)
  }

  /** @internal */
  find(name: string): Promise<Project | undefined> {
    return this.#projects.find(name)
  }

  list(): Promise<Project[]> {
    return this.#projects.list()
  }

  /** Forgets the project. Its folder and its plans stay. */
  delete(name: string): Promise<Project> {
    return this.#projects.delete(name)
  }
}
