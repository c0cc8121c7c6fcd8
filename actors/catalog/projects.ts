import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { realpath, stat } from 'node:fs/promises'
import { basename, resolve } from 'node:path'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { Project } from '../../store/catalog/entries.ts'
import { parseAddress, withoutCredentials } from '../../store/git/remote/address.ts'
import { chooseBranch } from '../../store/git/remote/connection.ts'
import type { Store } from '../../store/store.ts'
import type { ProjectConfig } from '../input/config.ts'
import { loadInput } from '../input/load.ts'
import { Collection, type CreateOptions } from './collection.ts'
import { findConfig } from './config-file.ts'
import type { Profiles } from './profiles.ts'
import type { ConfigProposal } from './propose-config.ts'

export interface ProjectInput {
  name: string
  /** A git repository, a folder inside one, or a plain folder. */
  path?: string
  /** In place of `path`: the address of a git remote, through which any machine can work on the project's plans. */
  remote?: string
  /** The remote's branch that plans start from and apply to. Default: the remote's default branch. */
  branch?: string
  /** Globs of ignored files that steps need, such as `.env`. They are copied into each sandbox. */
  include?: readonly string[]
  automationProfile?: string | null
}

/** Addresses with credentials lie apart from their projects, so that nothing that shows or exports one has them. */
const ADDRESSES = 'project address'

async function onRemote(address: string, branch?: string): Promise<Pick<Project, 'path' | 'remote' | 'branch'>> {
  const remote = withoutCredentials(address)
  return { path: remote, remote, branch: await chooseBranch(address, branch, process.env) }
}

export async function toFolder(given: string): Promise<string> {
  const found = await stat(given).catch(() => undefined)
  if (found?.isDirectory()) return realpath(given)
  throw new PlanchartError(
    'INVALID_INPUT',
    `The project path ${resolve(given)} ${found ? 'is not a folder' : 'does not exist'}`,
  )
}

export function refuseIncludes(remoteName: string): never {
  throw new PlanchartError('INVALID_INPUT', `Project ${remoteName} is a remote, which has no ignored files to include`)
}

/** The folders and remotes that plans work on. */
export class Projects {
  readonly #store: Store
  readonly #projects: Collection<Project>
  readonly #profiles: Profiles

  constructor(store: Store, profiles: Profiles) {
    this.#store = store
    this.#profiles = profiles
    this.#projects = new Collection(store, 'project')
  }

  /** @example await runtime.projects.create({ name: 'site', path: './site', include: ['.env'] }) */
  async create(input: ProjectInput, { update = false }: CreateOptions = {}): Promise<Project> {
    const {
      name,
      path = '',
      remote,
      branch,
      include = [],
      automationProfile = null,
    } = (await loadInput()).parseProject(input)
    if (automationProfile !== null) await this.#profiles.choose(automationProfile)
    const address = remote && parseAddress(remote)
    const place = address ? await onRemote(address, branch) : { path: await toFolder(path) }
    const project = await this.#projects.put(name, update, () => ({ name, ...place, include, automationProfile }))
    if (address || update) await this.#store.putDocument(ADDRESSES, name, address === place.path ? undefined : address)
    return project
  }

  /** @internal A remote has no folder to be known by, so its name stands for one where no such path exists. */
  async remoteNamed(name: string, include: readonly string[] | undefined): Promise<Project | undefined> {
    if (existsSync(name)) return undefined
    const project = (await this.list()).find((each) => each.remote && [name, `local/${name}`].includes(each.name))
    if (project && include) refuseIncludes(project.name)
    return project
  }

  /** @internal Rejects what `at` would, and registers nothing. */
  async checkFolder(folder: string): Promise<void> {
    if (!(await this.remoteNamed(folder, undefined))) await toFolder(folder)
  }

  /**
   * The project at this folder, or the remote with this name. If there is none, one is named after the folder.
   * `include` replaces the project's own, for all of its plans. For one plan, give it to `plans.use`.
   */
  async at(folder: string, options: Pick<ProjectInput, 'include'> = {}): Promise<Project> {
    const { include } = (await loadInput()).parseProject({ ...options, name: 'any', path: folder })
    const remote = await this.remoteNamed(folder, include)
    if (remote) return remote
    const path = await toFolder(folder)
    const projects = await this.list()
    const known = projects.find((project) => project.path === path && !project.remote)
    if (known) return include ? this.#projects.change(known.name, (project) => ({ ...project, include })) : known

    const plain = `local/${
      basename(path)
        .replaceAll(/[^\w.-]+/g, '-')
        .replace(/^[.-]+/, '')
        .slice(0, 100) || 'project'
    }`
    const distinct = `${plain}-${createHash('sha256').update(path).digest('hex').slice(0, 8)}`
    const fresh = (name: string): Project => ({ name, path, include: include ?? [], automationProfile: null })
    // Any of these names may be that of a project which the user has registered, or moved, elsewhere.
    for (let taken = 0; ; taken++) {
      const name = [plain, distinct][taken] ?? `${distinct}-${taken}`
      const project = await this.#projects.put(name, true, (present) => present ?? fresh(name))
      if (project.path === path && !project.remote) return project
    }
  }

  /**
   * What `.planchart.yaml` in this folder says, or null if there is none.
   * With no folder it is the nearest, from the current one up to the top of its repository.
   */
  async config(folder?: string): Promise<ProjectConfig | null> {
    const file = findConfig(folder)
    return file === undefined ? null : (await import('../input/config.ts')).readConfig(file)
  }

  /** Writes a `.planchart.yaml` with the setup and the checks that the folder's manifests suggest. `dryRun` only proposes it. */
  async init(folder: string, { dryRun = false }: { dryRun?: boolean } = {}): Promise<ConfigProposal> {
    const { proposeConfig, writeConfig } = await import('./propose-config.ts')
    const proposal = await proposeConfig(await toFolder(folder))
    if (!dryRun) await writeConfig(proposal)
    return proposal
  }

  get(name: string): Promise<Project> {
    return this.#projects.get(name)
  }

  /** @internal */
  find(name: string): Promise<Project | undefined> {
    return this.#projects.find(name)
  }

  /**
   * `url`, with the credentials that the project has for it.
   * @internal
   */
  async addressOf(name: string, url: string): Promise<string> {
    const address = (await this.#store.getDocument(ADDRESSES, name))?.value
    return typeof address === 'string' && withoutCredentials(address) === url ? address : url
  }

  list(): Promise<Project[]> {
    return this.#projects.list()
  }

  /** Forgets the project. Its folder and its plans stay. */
  async delete(name: string): Promise<Project> {
    const project = await this.#projects.delete(name)
    if (project.remote) await this.#store.putDocument(ADDRESSES, project.name, undefined)
    return project
  }
}
