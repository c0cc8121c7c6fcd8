import { stat } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { ActorInput, RegisteredActor } from '../../store/catalog/actor-types.ts'
import { builtinActor, builtinAgents } from '../../store/catalog/builtin-actors.ts'
import type { Store } from '../../store/store.ts'
import { qualify } from '../input/names.ts'
import { asInput } from '../input/stored-form.ts'
import { Collection, type CreateOptions } from './collection.ts'

/** Models, agent CLIs and modules that actions can name. Plans keep no copy, so a change reaches their next step. */
export class Actors {
  readonly #actors: Collection<RegisteredActor>

  constructor(store: Store) {
    this.#actors = new Collection(store, 'actor')
  }

  /** @example await runtime.actors.add({ name: 'coder', type: 'llm', model: 'openai/qwen3', tools: ['read', 'shell'] }) */
  async add(input: ActorInput, options: CreateOptions = {}): Promise<RegisteredActor> {
    const [{ parse }, { actorSchema }] = await Promise.all([import('../input/check.ts'), import('../input/actor.ts')])
    return this.#register(parse(actorSchema, asInput(input), 'actor'), '.', options)
  }

  /** Adds an actor from a YAML or JSON file. A module's path is read from that file's folder. */
  async load(file: string, options: CreateOptions = {}): Promise<RegisteredActor> {
    const [{ readDocument }, { actorSchema }] = await Promise.all([
      import('../input/document.ts'),
      import('../input/actor.ts'),
    ])
    return this.#register(await readDocument(file, actorSchema), dirname(file), options)
  }

  /** @internal Only among those that were added. */
  find(name: string): Promise<RegisteredActor | undefined> {
    return this.#actors.find(name)
  }

  /** One that was added, a built-in agent CLI, or a model by its name. */
  async get(name: string): Promise<RegisteredActor> {
    const qualified = qualify(name, 'actor')
    return (await this.find(qualified)) ?? builtinActor(qualified) ?? this.#actors.get(name)
  }

  /** Those that were added, then the built-in agent CLIs whose names are still free. */
  async list(): Promise<RegisteredActor[]> {
    const added = await this.#actors.list()
    return [...added, ...builtinAgents().filter(({ name }) => !added.some((actor) => actor.name === name))]
  }

  /** Plans that still need it stop at the gate. A built-in name gets its own meaning back. */
  async remove(name: string): Promise<RegisteredActor> {
    const actor = await this.get(name)
    if (await this.find(actor.name)) return this.#actors.delete(actor.name)
    throw new PlanchartError('INVALID_INPUT', `The actor ${actor.name} is built in, and cannot be removed`)
  }

  async #register(given: RegisteredActor, folder: string, { update = false }: CreateOptions): Promise<RegisteredActor> {
    const actor = given.type === 'module' ? { ...given, path: resolve(folder, given.path) } : given
    if (actor.type === 'module' && !(await stat(actor.path).catch(() => {}))?.isFile()) {
      throw new PlanchartError('INVALID_INPUT', `The module of actor ${actor.name}, ${actor.path}, is not a file`)
    }
    return this.#actors.put(actor.name, update, () => actor)
  }
}
