import { stat } from 'node:fs/promises'
import { pathToFileURL } from 'node:url'
import { WorkError } from '../../machines/errors.ts'
import type { RegisteredModule } from '../../store/catalog/actor-types.ts'
import { masked } from '../../store/secrets.ts'
import type { Actor } from '../actor.ts'
import { messageOf } from '../classify/describe.ts'

/** The default export of a JavaScript file. It may be an instance of a class, so its methods keep their `this`. */
export async function moduleActor({ name, path }: RegisteredModule): Promise<Actor> {
  try {
    // Node remembers a module by its URL, even one that failed, and a mended file must be read again.
    const url = `${pathToFileURL(path).href}?changed=${Math.round((await stat(path)).mtimeMs)}`
    const { default: actor } = (await import(url)) as { default?: Actor }
    if (typeof actor?.strategize !== 'function' && typeof actor?.execute !== 'function') {
      throw new Error('its default export has no strategize and no execute function')
    }
    const { kind, unpriced } = actor
    return { kind, unpriced, strategize: actor.strategize?.bind(actor), execute: actor.execute?.bind(actor) }
  } catch (error) {
    throw new WorkError('execution', `Actor ${name} cannot be loaded from ${path}: ${masked(messageOf(error))}`)
  }
}
