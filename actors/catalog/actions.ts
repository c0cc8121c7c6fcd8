import { resolve } from 'node:path'
import type { Action, ActionState } from '../../machines/model/action.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { RegisteredAction } from '../../store/catalog/entries.ts'
import type { Store } from '../../store/store.ts'
import { loadInput } from '../input/load.ts'
import { actionAsInput, asInput } from '../input/stored-form.ts'
import type { ActionInput } from '../input/types.ts'
import { Collection, type CreateOptions } from './collection.ts'
import type { Profiles } from './profiles.ts'

function isRegistered(input: ActionInput | RegisteredAction): input is RegisteredAction {
  return typeof Object(input).archived === 'boolean'
}

/** `run` registers its file every time, so a `state` that has not changed must not take back an archive or a restore. */
function isArchived({ state }: Action, old: RegisteredAction | undefined): boolean {
  return state === undefined || state === old?.state ? (old?.archived ?? false) : state === 'archived'
}

function refuseArchived({ name, reusable }: Action): never {
  const why = reusable === false ? ', as it is not reusable' : ''
  throw new PlanchartError(
    'ILLEGAL_STATE',
    `The action ${name} is archived${why}. Next: planchart action restore ${name}`,
  )
}

/** The kinds of work that plans can be made from. */
export class Actions {
  readonly #actions: Collection<RegisteredAction>
  readonly #profiles: Profiles

  constructor(store: Store, profiles: Profiles) {
    this.#profiles = profiles
    this.#actions = new Collection(store, 'action')
  }

  /**
   * It also takes what `get` gave. That copy no longer follows a file.
   *
   * @example await runtime.actions.create({ name: 'test', steps: [{ name: 'unit', run: 'npm test' }] })
   */
  async create(input: ActionInput | RegisteredAction, options: CreateOptions = {}): Promise<RegisteredAction> {
    const { parseAction } = await loadInput()
    if (!isRegistered(input)) return this.#register(parseAction(asInput(input)), null, options)
    const { file: _, archived, isDefined, ...stored } = input
    const action = { ...parseAction(actionAsInput(stored)), ...(isDefined && { isDefined }) }
    return this.#register(action, null, options).then((made) => (archived ? this.archive(made.name) : made))
  }

  /** @internal For an action that has been checked. */
  put(action: Action): Promise<RegisteredAction> {
    return this.#register(action, null, { update: true })
  }

  /** Creates an action from a YAML or JSON file. */
  async load(file: string, options: CreateOptions = {}): Promise<RegisteredAction> {
    const { readActionFile } = await import('../input/action-file.ts')
    return this.#register(await readActionFile(file), resolve(file), options)
  }

  /** @internal As `load` with `update`. It also gives the action that had the name. */
  async replace(file: string): Promise<{ action: RegisteredAction; replaced: RegisteredAction | undefined }> {
    const { readActionFile } = await import('../input/action-file.ts')
    const action = await readActionFile(file)
    const replaced = await this.find(action.name)
    return { action: await this.#register(action, resolve(file), { update: true }), replaced }
  }

  /** @internal The action as its file has it now, if it came from one. */
  async reread(name: string): Promise<RegisteredAction> {
    const known = await this.get(name)
    if (known.file === null) return known
    const { readActionFile } = await import('../input/action-file.ts')
    const action = await readActionFile(known.file)
    if (action.name === known.name) return this.#register(action, known.file, { update: true })
    throw new PlanchartError('INVALID_INPUT', `${known.file} now names the action ${action.name}, not ${known.name}`)
  }

  get(name: string): Promise<RegisteredAction> {
    return this.#actions.get(name)
  }

  /** @internal */
  find(name: string): Promise<RegisteredAction | undefined> {
    return this.#actions.find(name)
  }

  /** @internal The action, if plans may be made of it. */
  async getAvailable(name: string): Promise<RegisteredAction> {
    const action = await this.get(name)
    return action.archived ? refuseArchived(action) : action
  }

  /** @internal Archives an action that is not reusable before its plan is made, so that only one of two rivals is. */
  async spend<Plan>({ name, reusable }: Action, makePlan: () => Promise<Plan>): Promise<Plan> {
    if (reusable !== false) return makePlan()
    await this.#actions.change(name, (now) => (now.archived ? refuseArchived(now) : { ...now, archived: true }))
    return makePlan().catch(async (error: unknown) => {
      await this.restore(name)
      throw error
    })
  }

  async list(options: { state?: ActionState } = {}): Promise<RegisteredAction[]> {
    const { state } = (await loadInput()).parseActionFilter(options)
    const all = await this.#actions.list()
    return all.filter(({ archived }) => state === undefined || archived === (state === 'archived'))
  }

  archive(name: string): Promise<RegisteredAction> {
    return this.#actions.change(name, (action) => ({ ...action, archived: true }))
  }

  restore(name: string): Promise<RegisteredAction> {
    return this.#actions.change(name, (action) => ({ ...action, archived: false }))
  }

  async #register(action: Action, file: string | null, { update = false }: CreateOptions): Promise<RegisteredAction> {
    if (action.automationProfile !== undefined) await this.#profiles.choose(action.automationProfile)
    return this.#actions.put(action.name, update, (old) => ({ ...action, file, archived: isArchived(action, old) }))
  }
}
