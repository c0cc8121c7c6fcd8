import type { RetryPolicy } from '../../machines/model/action.ts'
import { isRetriable, mayRetry } from '../../machines/model/failure.ts'
import type { History } from '../../machines/model/history.ts'
import type { ActivityName, Phase, Plan } from '../../machines/model/plan.ts'
import type { Report, Unstamped } from '../../machines/plan/events.ts'
import type { Secrets } from '../../store/secrets.ts'
import { classify } from '../agents/classify/index.ts'
import type { Peers } from '../plans/family.ts'
import type { Services } from '../services.ts'
import type { OwnedPlan, Reporter } from './owned-plan.ts'
import { RunContext } from './run-context.ts'
import type { Workspace } from './workspace.ts'

/** What commands and activities act on. */
export interface PlanScope {
  readonly services: Services
  readonly planActor: OwnedPlan
  readonly workspace: Workspace
  readonly peers: Peers
  /** Resolves when the plan has a slot again, after a wait. */
  takeSlot(this: void): Promise<void>
}

type Failed = Extract<Report, { type: 'FAILED' }>

/** A failure of what a user supplied, as opposed to one of the runtime's own. */
export class TryFailed extends Error {
  readonly mode: string
  readonly retry: Partial<RetryPolicy> | undefined

  constructor(cause: unknown, mode: string, retry?: Partial<RetryPolicy>) {
    super('A try failed', { cause })
    this.mode = mode
    this.retry = retry
  }
}

/** The reason with which an activity is aborted when the plan leaves the state that commanded it. */
class Stopped extends Error {
  override readonly name = 'AbortError'
  override readonly message = 'The plan was stopped'
}

/** Gives what the promise gives, unless the signal aborts first. */
export function unlessAborted<Value>(promise: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason)
    signal.addEventListener('abort', abort)
    void promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
    if (signal.aborted) abort()
  })
}

/** One piece of work that the chart has commanded. Once the chart has moved on, nothing that it sends is taken. */
export class Activity implements PlanScope, Reporter {
  readonly name: ActivityName
  readonly phase: Phase
  readonly services: Services
  readonly planActor: OwnedPlan
  readonly workspace: Workspace
  readonly peers: Peers
  readonly takeSlot: PlanScope['takeSlot']
  readonly history: History
  /** Stops the try that is under way. */
  onStop: ((reason: unknown) => void) | undefined
  /** Its try had recorded calls, and has recorded no new one. */
  onlyReplayed = false
  #run: RunContext | undefined
  #controller: AbortController | undefined
  #isStopped = false
  #backoff: Promise<void> | undefined

  constructor({ services, planActor, workspace, peers, takeSlot }: PlanScope, name: ActivityName) {
    this.name = name
    this.phase = planActor.plan.phase
    this.services = services
    this.planActor = planActor
    this.workspace = workspace
    this.peers = peers
    this.takeSlot = takeSlot
    this.history = planActor.history
  }

  get plan(): Plan {
    return this.planActor.plan
  }

  get run(): RunContext {
    return (this.#run ??= new RunContext(process.env, this.history.definition.args))
  }

  set run(run: RunContext) {
    this.#run = run
  }

  get secrets(): Secrets {
    return this.run.secrets
  }

  get isStopped(): boolean {
    return this.#isStopped || this.planActor.failure !== undefined
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController()
    if (this.#isStopped) this.#controller.abort(new Stopped())
    return this.#controller.signal
  }

  send(event: Unstamped): void {
    if (this.isStopped) throw new Stopped()
    this.planActor.send(event.type === 'WARN' ? { ...event, message: this.secrets.mask(event.message) } : event)
  }

  /** Whoever awaits this is about to act on what was sent, so it also throws if the activity has been stopped since. */
  async durable(): Promise<void> {
    await this.planActor.durable()
    if (this.isStopped) throw new Stopped()
  }

  stop(): void {
    this.#isStopped = true
    this.#controller?.abort(new Stopped())
    this.onStop?.(new Stopped())
  }

  failureOf(thrown: unknown): Failed {
    const { cause: error, mode, retry } = thrown instanceof TryFailed ? thrown : new TryFailed(thrown, 'runtime')
    const policy = { ...this.history.definition.action.retry, ...retry }
    return {
      type: 'FAILED',
      cause: classify(error, mode, this.secrets),
      policy,
      jitter: Math.random(),
      onlyReplayed: this.onlyReplayed,
    }
  }

  /**
   * Reports the failure of one call within a try, and waits out its backoff.
   * Gives the retries that it used, or undefined if none would be granted.
   */
  async backOffInPlace(thrown: unknown, signal: AbortSignal): Promise<number | undefined> {
    const report = { ...this.failureOf(thrown), inPlace: true }
    // Calls that fail together wait together, and use one retry.
    if (!this.#backoff && !mayRetry(this.plan, report)) return undefined
    if (!isRetriable(report.cause.category)) return undefined
    const used = this.#backoff ? 0 : 1
    this.#backoff ??= this.#backOff(report, signal).finally(() => {
      this.#backoff = undefined
    })
    await this.#backoff
    return used
  }

  async #backOff(report: Failed, signal: AbortSignal): Promise<void> {
    this.send(report)
    const isOver = ({ retryAt }: Plan): boolean => retryAt === null
    await unlessAborted(this.planActor.until(isOver), signal).catch(async () => {
      // The try has ended before the wait, and how it ended has yet to be reported.
      await unlessAborted(this.takeSlot(), this.signal)
      if (!isOver(this.plan)) this.send({ type: 'WAKE' })
    })
    await this.durable()
  }
}
