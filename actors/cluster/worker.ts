import { PlanchartError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { isAtRest } from '../../machines/model/plan.ts'
import type { PlanView } from '../../machines/plan/view.ts'
import { type Entry, SERVED } from '../../store/journal.ts'
import type { Queue, Ticket } from '../../store/queue.ts'
import { assemble } from '../api/runtime.ts'
import { sleep, systemClock } from '../clock.ts'
import { checkOptions, type RuntimeOptions } from '../options.ts'
import { canServe } from '../plans/capability.ts'
import { view } from '../plans/view.ts'
import { wasLeftByWorker } from '../runtime/detached.ts'
import { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { Server, warnOfFault } from '../serving/server.ts'
import { Slots } from '../serving/slots.ts'
import { Quarantine } from './quarantine.ts'
import { endStrays } from './strays.ts'
import { sweeper } from './sweep.ts'

const SWEEP_MS = 1000
const DEFAULT_CONCURRENCY = 4

export interface WorkerOptions extends RuntimeOptions {
  /** How many plans it runs at once. A plan that waits for its children, a retry or a sleep is not counted. Default: 4. */
  concurrency?: number
  /** Told of each plan that it has brought to rest. */
  onRest?: (plan: PlanView) => void
  /** Told of faults that belong to no plan's work, such as a server that stays away. Default: a process warning. */
  onError?: (error: Error) => void
}

export interface Worker {
  /** Takes no more plans, lets running steps finish, leaves their plans for the next worker, and closes. */
  drain(): Promise<void>
  /** As `drain`, but it stops the running steps. It may be called to cut a drain short. */
  close(): Promise<void>
}

interface Listeners {
  onRest: WorkerOptions['onRest']
  onError: (error: Error) => void
}

/** One worker's life, from its first ticket until it has let go of everything. */
class Shift {
  readonly #services: Services
  readonly #router: PlanRouter
  readonly #listeners: Listeners
  readonly #slots: Slots
  readonly #quarantine = new Quarantine()
  readonly #ending = new AbortController()
  #watching: Promise<unknown> | undefined
  #stopTaking: (() => Promise<void>) | undefined
  #ended: Promise<void> | undefined

  constructor(services: Services, concurrency: number, listeners: Listeners) {
    this.#services = services
    this.#router = new PlanRouter(services, concurrency)
    this.#slots = new Slots(services.feed, concurrency)
    this.#listeners = listeners
  }

  async start(concurrency: number): Promise<void> {
    const { store } = this.#services
    const { queue } = store
    await queue?.open()
    // A store that this release cannot use is refused now, and not with the first plan.
    await store.list({ terms: [], limit: 1 })
    const { onError } = this.#listeners
    this.#stopTaking = await queue?.consume({ concurrency, onError, take: (ticket) => this.#take(ticket) })
    const server = new Server(this.#services, this.#router, {
      crashTerms: [SERVED],
      slots: this.#slots,
      signal: this.#ending.signal,
      onRest: (entry) => this.#tellOfRest(entry),
      onError,
    })
    this.#watching = Promise.all([server.run(), queue && this.#keepSweeping(queue)])
  }

  async end(isGentle: boolean): Promise<void> {
    this.#ending.abort()
    const taking = this.#stopTaking?.()
    if (isGentle) await this.#router.drain()
    await (this.#ended ??= this.#close(taking))
  }

  async #close(taking: Promise<void> | undefined): Promise<void> {
    await this.#router.close()
    await Promise.all([taking, this.#watching])
    this.#services.feed.close()
    await this.#services.store.close()
  }

  async #keepSweeping(queue: Queue): Promise<void> {
    const sweep = sweeper(this.#services.store, queue)
    for (const { signal } = this.#ending; !signal.aborted; ) {
      await sweep().catch(this.#listeners.onError)
      await endStrays(this.#services, this.#router).catch(this.#listeners.onError)
      await sleep(systemClock, SWEEP_MS, signal)
    }
  }

  async #take({ planId }: Ticket): Promise<void> {
    const stored = await this.#services.journal.find(planId)
    const plan = stored && (await this.#router.read(planId, stored)).body
    if (!stored || plan?.substate !== 'starting') return
    // The sweep offers it again, to the other workers too. A plan that a person has just detached fails at the gate instead.
    if (wasLeftByWorker(stored) && !(await canServe(this.#services, stored))) return
    // A suspect runs alone, so that the plans beside one that kills its workers are not given up with it.
    await this.#quarantine.run(plan.crashes >= LIMITS.crashesInCompany, (clear) => this.#run(planId, clear))
  }

  /** Resolves when the plan no longer needs a slot. A parent that kept its slot could starve its own children. */
  async #run(planId: string, onProgress: () => void): Promise<void> {
    if (this.#ending.signal.aborted) return
    const unfollow = this.#services.feed.follow(planId, (notice) => {
      if (notice.kind === 'commit' && notice.entry.body.crashes === 0) onProgress()
    })
    await this.#slots.hold(planId, () => this.#seeOut(planId)).finally(unfollow)
  }

  #tellOfRest(entry: Entry): void {
    if (isAtRest(entry.body)) this.#listeners.onRest?.(view(this.#services, entry))
  }

  async #seeOut(planId: string): Promise<void> {
    try {
      this.#tellOfRest((await this.#router.perform(planId, { name: 'take' })).entry)
    } catch (error) {
      if ((error as PlanchartError).code !== 'CLOSED') this.#listeners.onError(error as Error)
    }
  }
}

/**
 * Carries on the plans whose time, signal or verdict has come, and on a PostgreSQL store runs those that are detached.
 * It uses this process's actors and environment, and goes on until it is told to stop.
 *
 * @example
 * const worker = await startWorker({ store: postgresStore(url), concurrency: 8, actors })
 * process.once('SIGTERM', () => worker.drain())
 */
export async function startWorker({ onRest, onError = warnOfFault, ...options }: WorkerOptions): Promise<Worker> {
  checkOptions(options)
  if (typeof onError !== 'function' || !['function', 'undefined'].includes(typeof onRest)) {
    throw new PlanchartError('INVALID_INPUT', 'options.onRest and options.onError must be functions')
  }
  const { concurrency = DEFAULT_CONCURRENCY } = options
  const shift = new Shift(assemble(options), concurrency, { onRest, onError })
  await shift.start(concurrency).catch(async (error: unknown) => {
    await shift.end(false)
    throw error
  })
  return { drain: () => shift.end(true), close: () => shift.end(false) }
}
