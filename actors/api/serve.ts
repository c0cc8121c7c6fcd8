import { PlanchartError } from '../../machines/model/errors.ts'
import type { PlanView } from '../../machines/plan/view.ts'
import { type Entry, IN_HAND, LEFT_BY_HOST } from '../../store/journal.ts'
import { notKnown } from '../input/names.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { Server, warnOfFault } from '../serving/server.ts'
import { Slots } from '../serving/slots.ts'
import { familyView } from './reports.ts'

export interface ServeOptions {
  /** Ends the serving. Plans that are under way go on. */
  signal?: AbortSignal
  /** Told of faults that belong to no plan's work, such as a store that stays away. Default: a process warning. */
  onError?: (error: Error) => void
  /**
   * Given each plan that is ready to go on, but began under another version of an actor; and again every 30 s while
   * that lasts. It may reload or cancel the plan. Default: one process warning for each such version.
   */
  onOutdated?: (plan: PlanView) => unknown
}

const KEYS = ['signal', 'onError', 'onOutdated']

function faultIn(options: ServeOptions): string | undefined {
  if (typeof options !== 'object' || options === null) return 'The options must be an object'
  const unknown = Object.keys(options).find((key) => !KEYS.includes(key))
  if (unknown) return `options.${unknown} ${notKnown('key', unknown, KEYS)}`
  const { signal, ...callbacks } = options
  if (signal !== undefined && !(signal instanceof AbortSignal)) return 'options.signal must be an AbortSignal'
  const bad = Object.entries(callbacks).find(([, given]) => given !== undefined && typeof given !== 'function')
  return bad && `options.${bad[0]} must be a function`
}

/** `closed` aborts when the runtime closes. */
export async function serve(
  services: Services,
  router: PlanRouter,
  { concurrency, closed }: { concurrency: number; closed: AbortSignal },
  options: ServeOptions = {},
): Promise<void> {
  const fault = faultIn(options)
  if (fault) throw new PlanchartError('INVALID_INPUT', fault)
  if (closed.aborted) throw new PlanchartError('CLOSED', 'The runtime is closed')
  const { signal = closed, onError = warnOfFault, onOutdated } = options

  /** A refusal is the host's to hear of: the server would take it for a lost race. */
  async function handOver({ id }: Entry): Promise<void> {
    const plan = await familyView(services, router, await router.read(id))
    try {
      await onOutdated?.(plan)
    } catch (error) {
      if (!closed.aborted) onError(error as Error)
    }
  }

  await new Server(services, router, {
    crashTerms: [IN_HAND, LEFT_BY_HOST],
    slots: new Slots(services.feed, concurrency),
    signal: AbortSignal.any([signal, closed]),
    onError,
    onOutdated: onOutdated && handOver,
  }).run()
}
