import { PlanchartError } from '../../machines/model/errors.ts'
import { IN_HAND, LEFT_BY_HOST } from '../../store/journal.ts'
import { notKnown } from '../input/names.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { Server, warnOfFault } from '../serving/server.ts'
import { Slots } from '../serving/slots.ts'

export interface ServeOptions {
  /** Ends the serving. Plans that are under way go on. */
  signal?: AbortSignal
  /** Told of faults that belong to no plan's work, such as a store that stays away. Default: a process warning. */
  onError?: (error: Error) => void
}

const KEYS = ['signal', 'onError']

function faultIn(options: ServeOptions): string | undefined {
  if (typeof options !== 'object' || options === null) return 'The options must be an object'
  const unknown = Object.keys(options).find((key) => !KEYS.includes(key))
  if (unknown) return `options.${unknown} ${notKnown('key', unknown, KEYS)}`
  const { signal, onError } = options
  if (signal !== undefined && !(signal instanceof AbortSignal)) return 'options.signal must be an AbortSignal'
  return onError === undefined || typeof onError === 'function' ? undefined : 'options.onError must be a function'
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
  const { signal = closed, onError = warnOfFault } = options
  await new Server(services, router, {
    crashTerms: [IN_HAND, LEFT_BY_HOST],
    slots: new Slots(services.feed, concurrency),
    signal: AbortSignal.any([signal, closed]),
    onError,
  }).run()
}
