import { stat } from 'node:fs/promises'
import { pathToFileURL } from 'node:url'
import { WorkError } from '../../machines/model/errors.ts'
import type { RegisteredModule } from '../../store/catalog/actor-types.ts'
import { masked } from '../../store/secrets.ts'
import type { Actor } from './actor.ts'
import { messageOf } from './classify/describe.ts'
import { traced } from './unhandled.ts'

/** The default export of a JavaScript file. It may be an instance of a class, so its methods keep their `this`. */
export async function moduleActor({ name, path }: RegisteredModule): Promise<Actor> {
  try {
    // Node remembers a module by its URL, even one that failed, and a mended file must be read again.
    const url = `${pathToFileURL(path).href}?changed=${Math.round((await stat(path)).mtimeMs)}`
    const { default: actor } = (await import(url)) as { default?: Actor }
    if (!actor || !(['strategize', 'execute', 'review'] as const).some((role) => typeof actor[role] === 'function')) {
      throw new Error('its default export has no strategize and no execute function, and no review')
    }
    const { kind, unpriced, version } = actor
    const [strategize, execute, review, undo] = [
      actor.strategize?.bind(actor),
      actor.execute?.bind(actor),
      actor.review?.bind(actor),
      actor.undo?.bind(actor),
    ]
    return {
      kind,
      unpriced,
      version,
      strategize: strategize && ((ctx) => traced(name, ctx, () => strategize(ctx))),
      execute: execute && ((step, ctx) => traced(name, ctx, () => execute(step, ctx))),
      review: review && ((request, ctx) => traced(name, ctx, () => review(request, ctx))),
      undo: undo && ((step, ctx) => traced(name, ctx, () => undo(step, ctx))),
    }
  } catch (error) {
    throw new WorkError('execution', `Actor ${name} cannot be loaded from ${path}: ${masked(messageOf(error))}`)
  }
}
