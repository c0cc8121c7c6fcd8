import { PlanchartError } from '../../machines/model/errors.ts'
import { BUILTIN_PROFILES, DEFAULT_PROFILE, PROFILE_ALIASES, type Profile } from '../../machines/model/profiles.ts'
import type { Store } from '../../store/store.ts'
import { loadInput } from '../input/load.ts'
import { notKnown } from '../input/names.ts'
import { describe } from '../input/problems.ts'
import type { CreateOptions } from './collection.ts'

const COLLECTION = 'automation-profile'
const SETTINGS = 'setting'

/** Unless given, `execute` and `apply` are `'ask'`, and `step` is `'auto'`. */
export type ProfileInput = Pick<Profile, 'name'> & Partial<Profile>

function findBuiltin(name: string): Profile | undefined {
  return BUILTIN_PROFILES.find((profile) => profile.name === name)
}

function refuseBuiltin(name: string): void {
  if (findBuiltin(name))
    throw new PlanchartError('INVALID_INPUT', `The automation profile ${name} is built in, and cannot change`)
}

/** Say how far plans go without being asked. A plan keeps a copy of its own. */
export class Profiles {
  readonly #store: Store

  constructor(store: Store) {
    this.#store = store
  }

  /** @example await runtime.automationProfiles.add({ name: 'nightly', execute: 'auto', apply: 0.9 }) */
  async add(input: ProfileInput, { update = false }: CreateOptions = {}): Promise<Profile> {
    const profile = (await loadInput()).parseProfile(input)
    refuseBuiltin(profile.name)
    if (await this.#store.putDocument(COLLECTION, profile.name, profile, update ? undefined : null)) return profile
    const advice = 'Use another name, or update it (--update)'
    throw new PlanchartError('ALREADY_EXISTS', `The automation profile ${profile.name} already exists. ${advice}`)
  }

  /** Adds a profile from a YAML or JSON file. */
  async load(file: string, options: CreateOptions = {}): Promise<Profile> {
    const [{ readDocument }, { profileSchema }] = await Promise.all([
      import('../input/document.ts'),
      import('../input/profile.ts'),
    ])
    return this.add(await readDocument(file, profileSchema), options)
  }

  /** @internal */
  async find(name: string): Promise<Profile | undefined> {
    const builtin = findBuiltin(name)
    return builtin ? { ...builtin } : ((await this.#store.getDocument(COLLECTION, name))?.value as Profile | undefined)
  }

  async get(name: string): Promise<Profile> {
    if (typeof name !== 'string') {
      throw new PlanchartError('INVALID_INPUT', `The automation profile name must be text, not ${describe(name)}`)
    }
    return (await this.#resolve(name)) ?? this.#refuseUnknown(name, 'NOT_FOUND')
  }

  /** @internal A profile that some other input names, or else the default one. */
  async choose(name?: string | null): Promise<Profile> {
    const chosen = name ?? (await this.getDefault())
    return (await this.#resolve(chosen)) ?? this.#refuseUnknown(chosen, 'INVALID_INPUT')
  }

  /** The built-in ones first. */
  async list(): Promise<Profile[]> {
    const added = await this.#store.listDocuments(COLLECTION)
    return [...structuredClone(BUILTIN_PROFILES), ...added.map(({ value }) => value as Profile)]
  }

  /** Plans that have it stop at the gate until it is added again. */
  async remove(name: string): Promise<Profile> {
    const profile = await this.get(name)
    refuseBuiltin(profile.name)
    if ((await this.getDefault()) === name) {
      throw new PlanchartError(
        'ILLEGAL_STATE',
        `${name} is the default automation profile. Make another the default first`,
      )
    }
    await this.#store.putDocument(COLLECTION, name, undefined)
    return profile
  }

  /** The name of the profile for plans that get none from their options, action or project. */
  async getDefault(): Promise<string> {
    return ((await this.#store.getDocument(SETTINGS, COLLECTION))?.value as string | undefined) ?? DEFAULT_PROFILE
  }

  async setDefault(name: string): Promise<Profile> {
    const profile = await this.get(name)
    await this.#store.putDocument(SETTINGS, COLLECTION, profile.name)
    return profile
  }

  /** A profile that a user has registered wins over an alias. */
  async #resolve(name: string): Promise<Profile | undefined> {
    const alias = PROFILE_ALIASES.get(name)
    return (await this.find(name)) ?? (alias === undefined ? undefined : this.find(alias))
  }

  async #refuseUnknown(name: string, code: 'NOT_FOUND' | 'INVALID_INPUT'): Promise<never> {
    const names = (await this.list()).map((profile) => profile.name)
    throw new PlanchartError(code, `"${name}" ${notKnown('automation profile', name, names)}`)
  }
}
