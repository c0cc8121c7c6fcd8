import { PlanchartError } from '../../machines/model/errors.ts'
import type { Store } from '../../store/store.ts'
import { nearest, qualify } from '../input/names.ts'

export interface CreateOptions {
  /** Replace what has this name, where that would otherwise be refused. */
  update?: boolean
}

/** The named documents of one kind. `what` is the word for one, in messages and as the CLI's command. */
export class Collection<Value> {
  readonly #store: Store
  readonly #what: string

  constructor(store: Store, what: string) {
    this.#store = store
    this.#what = what
  }

  async find(name: string): Promise<Value | undefined> {
    return (await this.#store.getDocument(this.#what, name))?.value as Value | undefined
  }

  /** By a name as a person gives it. */
  async get(given: string): Promise<Value> {
    const name = qualify(given, this.#what)
    return (await this.find(name)) ?? this.#refuseUnknown(name)
  }

  async list(): Promise<Value[]> {
    return (await this.#store.listDocuments(this.#what)).map(({ value }) => value as Value)
  }

  /** Stores what `make` makes of the present value, if there is one and `update` allows that. */
  async put(name: string, update: boolean, make: (present?: Value) => Value): Promise<Value> {
    return this.#swap(name, (present) => {
      if (present === undefined || update) return make(present)
      const advice = 'Use another name, or update it (--update)'
      throw new PlanchartError('ALREADY_EXISTS', `The ${this.#what} ${name} already exists. ${advice}`)
    })
  }

  async change(given: string, make: (present: Value) => Value): Promise<Value> {
    const name = qualify(given, this.#what)
    return this.#swap(name, (present) => (present === undefined ? this.#refuseUnknown(name) : make(present)))
  }

  async delete(given: string): Promise<Value> {
    const value = await this.get(given)
    await this.#store.putDocument(this.#what, qualify(given, this.#what), undefined)
    return value
  }

  async #swap(name: string, make: (present: Value | undefined) => Value | Promise<Value>): Promise<Value> {
    for (;;) {
      const present = await this.#store.getDocument(this.#what, name)
      const value = await make(present?.value as Value | undefined)
      if (await this.#store.putDocument(this.#what, name, value, present?.version ?? null)) return value
    }
  }

  async #refuseUnknown(name: string): Promise<never> {
    const known = (await this.#store.listDocuments(this.#what)).map(({ key }) => key)
    const guess = nearest(name, known)
    const advice = guess ? `Did you mean ${guess}?` : `See \`planchart ${this.#what} list\``
    throw new PlanchartError('NOT_FOUND', `There is no ${this.#what} named ${name}. ${advice}`)
  }
}
