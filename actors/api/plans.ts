import { isDeepStrictEqual } from 'node:util'
import type { Commands } from '../../machines/model/action.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { isAtRest, isFinal, type ProjectLink } from '../../machines/model/plan.ts'
import type { Project } from '../../store/catalog/entries.ts'
import { checkBranchAt, resolveBase } from '../../store/git/index.ts'
import type { Entry } from '../../store/journal.ts'
import { MASK, Secrets } from '../../store/secrets.ts'
import { type ProjectInput, toFolder } from '../catalog/projects.ts'
import { bindArguments } from '../input/arguments.ts'
import { loadInput } from '../input/load.ts'
import { quote } from '../input/problems.ts'
import { checkConfined } from '../plans/confinement.ts'
import { definitionOf, insert } from '../plans/create.ts'
import { recognize } from '../plans/files.ts'
import { checkFolderLanding, checkLanding, checkRemoteLanding } from '../plans/landing.ts'
import { lastPlanAt } from '../plans/whereabouts.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import type { LandingOptions } from './apply.ts'
import type { BlankOptions } from './blank.ts'
import { PlanHandle } from './handle.ts'
import { differencesFrom, keyForFolder } from './keys.ts'
import { type ListOptions, listPlans, type PlanList } from './list.ts'
import { linkTo, refuseBase } from './project-link.ts'
import { type PlanChanges, watchPlans } from './watch-plans.ts'

export interface UseOptions {
  /** At most one. With none, steps run in a scratch folder and git is not used. */
  projects?: readonly string[]
  args?: Record<string, unknown>
  /** Globs of ignored files to copy into this plan's sandbox, besides those that the project includes. */
  include?: readonly string[]
  /** Confine its commands, though the action does not ask for that. */
  confine?: boolean
  /** A branch, tag or commit to start from, in place of the project's files on disk. */
  base?: string
  automationProfile?: string
  /** What the agent programs of this plan, its children and its forks may run. Default: what each actor says. */
  commands?: Commands
  /** If a plan already has this key, that plan is given and no new one is made. */
  key?: string | undefined
  labels?: Record<string, string>
  /** How to apply, should the profile do that without being asked. */
  apply?: LandingOptions
}

/** The refusal of an argument quotes the start of its value, which may be a secret. */
async function unquoting<Value>(args: Record<string, unknown>, bind: () => Value): Promise<Awaited<Value>> {
  try {
    return await bind()
  } catch (error) {
    if (!(error instanceof PlanchartError)) throw error
    let { message } = error
    for (const [name, value] of Object.entries(args ?? {})) {
      if (typeof value !== 'string' || new Secrets({ [name]: value }).mask(value) === value) continue
      message = message.replaceAll(quote(value), MASK)
    }
    throw message === error.message ? error : new PlanchartError(error.code, message)
  }
}

async function checkSameProject(planId: string, link: ProjectLink, wanted: Project): Promise<void> {
  if ((await recognize(link, wanted)) === 'same') return
  const whose = `plan ${planId}, which works on ${link.name}`
  throw new PlanchartError(
    'ALREADY_EXISTS',
    `The key belongs to ${whose}. ${wanted.path} is another repository, so use another key`,
  )
}

/** Makes and finds plans. */
export class Plans {
  readonly #services: Services
  readonly #router: PlanRouter

  constructor(services: Services, router: PlanRouter) {
    this.#services = services
    this.#router = router
  }

  /**
   * Makes a plan from an action. It starts no work.
   *
   * @example const plan = await runtime.plans.use('bump', { projects: ['site'], args: { version: '1.2.0' } })
   */
  async use(actionName: string, options: UseOptions = {}): Promise<PlanHandle> {
    const { catalog, store } = this.#services
    const {
      projects,
      args,
      include,
      confine,
      base,
      automationProfile,
      commands,
      key = null,
      labels,
      apply,
    } = (await loadInput()).parseUseOptions(options)
    const project = projects[0] === undefined ? null : await catalog.projects.get(projects[0])
    if (include.length > 0 && !project) {
      throw new PlanchartError('INVALID_INPUT', 'A plan with no project has no ignored files to include')
    }
    if (base !== undefined && !project) throw new PlanchartError('INVALID_INPUT', 'A plan with no project has no base')
    const taken = key === null ? undefined : await store.findKey(key)
    if (taken && confine) await checkConfined(this.#services, await this.#router.read(taken))
    if (taken) return this.#handle(await this.#follow(await this.#router.read(taken), project))

    const action = await catalog.actions.getAvailable(actionName)
    const defined = await unquoting(args, () => definitionOf(this.#services, action, args))
    const profile = await catalog.profiles.choose(
      automationProfile ?? action.automationProfile ?? project?.automationProfile,
    )
    const link = project && (await linkTo(project, include, base))
    await checkLanding(this.#services, apply, { project: link, parent: null, applied: null })
    const confined = confine || undefined
    const blueprint = {
      project: link,
      labels,
      profile,
      commands,
      applyRequest: apply,
      parent: null,
      confined,
      ...defined,
    }
    return this.#handle(await catalog.actions.spend(action, () => insert(this.#services, blueprint, key)))
  }

  /**
   * Makes a plan with no steps, for work that a person or another program does in its sandbox. It starts no work.
   *
   * @example
   * const plan = await runtime.plans.blank({ project: '.', description: 'Fix the login', checks: ['npm test'] })
   * const { sandboxPath } = await plan.open()
   */
  async blank(options: BlankOptions): Promise<PlanHandle> {
    return (await import('./blank.ts')).blank(this.#services, this, options)
  }

  /** Rejects if a plan of this action file on this folder would be refused for bad input. It stores nothing. */
  async checkFile(
    file: string,
    folder: { path: string } & Pick<ProjectInput, 'include'>,
    options: UseOptions = {},
  ): Promise<void> {
    const [input, { readActionFile }] = await Promise.all([loadInput(), import('../input/action-file.ts')])
    const { args, key, apply, base, automationProfile } = input.parseUseOptions(options)
    if (automationProfile !== undefined) await this.#services.catalog.profiles.choose(automationProfile)
    const action = await readActionFile(file)
    await unquoting(args, () => bindArguments(action.arguments, args))
    input.parseProject({ ...folder, name: 'any' })
    if (await this.#services.catalog.projects.remoteNamed(folder.path, folder.include)) {
      if (base !== undefined) refuseBase(folder.path)
      return checkRemoteLanding(apply, folder.path)
    }
    const path = await toFolder(folder.path)
    if (base !== undefined) await resolveBase(path, base, process.env)
    await checkFolderLanding(apply, path)
    if (apply.mode.kind !== 'branch') return
    // The plan that has this key may have made the branch itself.
    if (key !== undefined && (await this.#services.store.findKey(key))) return
    await checkBranchAt(path, apply.mode.name, process.env)
  }

  /** @internal The key of this folder's plan, in a batch that has this key. */
  keyForFolder(key: string, folder: string): Promise<string> {
    return keyForFolder(this.#services, key, folder)
  }

  /** @internal What a plan that `use` found by its key does not have of these options. */
  differences(plan: PlanHandle, options: UseOptions & { action?: string }): Promise<string[]> {
    return differencesFrom(this.#services, plan.id, options)
  }

  /** The plan that a decision belongs to. */
  async ofDecision(decisionId: string): Promise<PlanHandle> {
    return this.#handle(await this.#router.read(await this.#services.journal.resolveDecision(decisionId)))
  }

  /** By its id in any letter case, or by a prefix or suffix that only it has. */
  async get(id: string): Promise<PlanHandle> {
    return this.#handle(await this.#router.read(await this.#services.journal.resolve(id)))
  }

  /** The plan whose sandbox this folder is in, or else the newest plan of the project that it is in. */
  async last(folder: string = process.cwd()): Promise<PlanHandle> {
    const path = (await loadInput()).parseWords('folder', folder)
    return this.#handle(await this.#router.read(await lastPlanAt(this.#services, path)))
  }

  list(options: ListOptions = {}): Promise<PlanList> {
    return listPlans(this.#services, this.#router, options)
  }

  /**
   * Every plan, newest first and in pages, and then those that change, in this process or any other.
   * It ends with the signal, or when the runtime closes.
   *
   * @example for await (const { plans } of runtime.plans.watch({ signal })) plans.forEach(render)
   */
  watch({ signal }: { signal?: AbortSignal } = {}): AsyncGenerator<PlanChanges, void> {
    return watchPlans(this.#services, this.#router, signal)
  }

  /** A plan that is asked for by its key follows its project and its action file to wherever they are now. */
  async #follow(entry: Entry, wanted: Project | null): Promise<Entry> {
    const { body: plan } = entry
    if (!wanted || !plan.project) return entry
    if (isFinal(plan) || !isAtRest(plan)) {
      // Or a key that is used twice by mistake would report the second repository as done.
      if (wanted.name !== plan.project.name) await checkSameProject(plan.id, plan.project, wanted)
      return entry
    }
    const { catalog } = this.#services
    const [registered, action] = await Promise.all([
      catalog.projects.find(plan.project.name),
      catalog.actions.find(plan.action),
    ])
    const moved = registered && registered.path !== wanted.path ? { from: registered.path, to: wanted.path } : undefined
    const actionFile = action?.file ?? plan.actionFile
    if (isDeepStrictEqual([moved, actionFile], [plan.project.moved, plan.actionFile])) return entry
    if (moved) await checkSameProject(plan.id, plan.project, wanted)
    return (await this.#router.perform(plan.id, { name: 'relocate', moved, actionFile })).entry
  }

  #handle(entry: Entry): PlanHandle {
    return new PlanHandle(this.#services, this.#router, entry)
  }
}
