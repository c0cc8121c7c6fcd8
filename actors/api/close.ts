import { sleep, systemClock } from '../clock.ts'
import { loadInput } from '../input/load.ts'
import { isPlainObject } from '../input/problems.ts'
import type { Duration } from '../input/types.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'

export interface CloseOptions {
  /** How long the steps that are running get to finish. No plan is served meanwhile. Default: none. */
  drain?: Duration
}

/** `close` is also used as a callback, and is then given a signal's name, a request or a plan. */
function isMeantAsOptions(given: unknown): boolean {
  return isPlainObject(given) && ('drain' in given || Object.keys(given).length === 1)
}

/** Makes a runtime's `close`. It aborts `serving` first. A later call with a shorter drain, or none, cuts one short. */
export function closer(
  { feed, store }: Services,
  router: PlanRouter,
  serving: AbortController,
): (options?: CloseOptions) => Promise<void> {
  const draining = new AbortController()
  let closing: Promise<void> | undefined

  async function closeNow(): Promise<void> {
    serving.abort()
    draining.abort()
    await router.close()
    feed.close()
    await store.close()
  }

  /** Calls are still taken, since a step that is finishing may make some, and a webhook must not be lost. */
  async function drain(options: CloseOptions | undefined): Promise<void> {
    const { drain: drainMs } = (await loadInput()).parseOptions('close', options)
    if (!drainMs || closing) return
    serving.abort()
    await Promise.race([router.drain(), sleep(systemClock, drainMs, draining.signal)])
  }

  return async (options) => {
    if (isMeantAsOptions(options)) await drain(options)
    return (closing ??= closeNow())
  }
}
