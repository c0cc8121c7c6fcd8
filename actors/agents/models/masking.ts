import type { Secrets } from '../../../store/secrets.ts'
import type { Context, OnceOptions } from '../actor.ts'

/**
 * A context whose calls are recorded without these secrets, in the strings for which `isMasked` holds. The try that
 * makes a call still gets its result whole.
 */
export function withMaskedRecords<Ctx extends Context>(
  ctx: Ctx,
  secrets: Secrets,
  isMasked: (key: string, holder: Record<string, unknown>) => boolean,
): Ctx {
  function mask(this: Record<string, unknown>, key: string, value: unknown): unknown {
    return typeof value === 'string' && isMasked(key, this) ? secrets.maskKnown(value) : value
  }
  async function once(name: string, request: Parameters<Context['once']>[1], options?: OnceOptions): Promise<unknown> {
    let live: unknown
    const recorded = await ctx.once(
      name,
      async (call): Promise<unknown> => {
        live = await request(call)
        return live === undefined ? live : JSON.parse(JSON.stringify(live, mask))
      },
      options,
    )
    return live ?? recorded
  }
  return { ...ctx, once }
}
