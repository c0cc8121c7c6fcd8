import type { RetryPolicy } from '../../machines/model/action.ts'
import { isRetriable, mayRetry } from '../../machines/model/failure.ts'
import type { History } from '../../machines/model/history.ts'
import type { Phase, Plan } from '../../machines/model/plan.ts'
import type { Report, Unstamped } from '../../machines/plan/events.ts'
import { readEnvFiles } from '../../store/secrets/env-files.ts'
import { Secrets } from '../../store/secrets.ts'
import { classify } from '../agents/classify/index.ts'
import { view } from '../api/reports.ts'
import { sleep } from '../clock.ts'
import { loadInput } from '../input/load.ts'
import type { Launch } from '../options.ts'
import type { Tenure } from '../runtime/tenure.ts'
import type { Services } from '../services.ts'
import { ancestorArguments, includedEnvFiles } from './plan-secrets.ts'
import type { Reporter, Sandbox } from './workspace.ts'

/** What a state of the chart has its worker do. It gives the report that ends that state. */
export type Job = (activity: Activity) => Promise<Report>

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

/** The reason with which work is aborted when the plan leaves the state that it was for. */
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

/** A worker's hold on its plan. Once the chart has moved on, nothing that it sends is taken. */
export class Activity implements Reporter {
  readonly tenure: Tenure
  readonly services: Services
  readonly sandbox: Sandbox
  readonly history: History
  /** The plan's, when the work began. */
  phase: Phase
  /** What the plan's commands inherit. */
  env: Launch['env'] = process.env
  /** Stops the try that is under way. */
  onStop: ((reason: unknown) => void) | undefined
  #controller: AbortController | undefined
  #isStopped = false
  #secrets: Secrets | undefined
  #hasReadSecrets = false
  #backoff: Promise<void> | undefined

  constructor(tenure: Tenure) {
    this.tenure = tenure
    this.services = tenure.services
    this.sandbox = tenure.sandbox
    this.history = tenure.held.history
    this.phase = tenure.held.plan.phase
  }

  get plan(): Plan {
    return this.tenure.held.plan
  }

  get isStopped(): boolean {
    return this.#isStopped || this.tenure.held.failure !== undefined
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController()
    if (this.#isStopped) this.#controller.abort(new Stopped())
    return this.#controller.signal
  }

  get secrets(): Secrets {
    if (!this.#secrets) {
      this.#secrets = new Secrets(process.env, this.env)
      this.#secrets.addArguments(this.history.definition.args)
    }
    return this.#secrets
  }

  /**
   * Adds the secrets that have to be read, before anything runs that could print them.
   * `copy` is a folder that a try has in place of the sandbox.
   */
  async readSecrets(copy: string | undefined): Promise<void> {
    if (this.#hasReadSecrets) return
    const { tenure, plan, secrets } = this
    for (const args of await ancestorArguments(tenure)) secrets.addArguments(args)
    const files = plan.project ? await (copy === undefined ? includedEnvFiles(tenure) : readEnvFiles([copy], 1)) : []
    for (const env of files) secrets.addEnvFile(env)
    this.#hasReadSecrets = copy === undefined
  }

  /** Asks the host for the plan's environment, if it chooses one. */
  async begin(): Promise<void> {
    const { services, tenure } = this
    this.phase = this.plan.phase
    this.#hasReadSecrets = false
    if (!services.env) return
    await this.durable()
    this.env = (await loadInput()).parseEnvironment(await services.env(view(services, tenure.held.entry)))
    this.#secrets = undefined
  }

  send(event: Unstamped): void {
    if (this.isStopped) throw new Stopped()
    this.tenure.held.send(event.type === 'WARN' ? { ...event, message: this.secrets.mask(event.message) } : event)
  }

  /** Whoever awaits this is about to act on what was sent, so it also throws if the work has been stopped since. */
  async durable(): Promise<void> {
    await this.tenure.held.durable()
    if (this.isStopped) throw new Stopped()
  }

  stop(): void {
    this.#isStopped = true
    this.#controller?.abort(new Stopped())
    this.onStop?.(new Stopped())
  }

  /** Tells the chart of a failure. If the chart grants a retry, this resolves when that is due; if not, it throws. */
  fail(thrown: unknown): Promise<void> {
    return this.#backOff(this.#reportOf(thrown), this.signal)
  }

  /** As `fail`, for one call within a try. It resolves false, and reports nothing, if no retry would be granted. */
  async backOffInPlace(thrown: unknown, signal: AbortSignal): Promise<boolean> {
    const report = { ...this.#reportOf(thrown), inPlace: true }
    // Calls that fail together wait together, and use one retry.
    if (!this.#backoff && !mayRetry(this.plan, report)) return false
    if (!isRetriable(report.cause.category)) return false
    this.#backoff ??= this.#backOff(report, signal).finally(() => {
      this.#backoff = undefined
    })
    await this.#backoff
    return true
  }

  #reportOf(thrown: unknown): Failed {
    const { cause: error, mode, retry } = thrown instanceof TryFailed ? thrown : new TryFailed(thrown, 'runtime')
    const policy = { ...this.history.definition.action.retry, ...retry }
    return { type: 'FAILED', cause: classify(error, mode, this.secrets), policy, jitter: Math.random() }
  }

  async #backOff(report: Failed, signal: AbortSignal): Promise<void> {
    this.send(report)
    await this.durable()
    const { clock } = this.services
    await sleep(clock, (this.plan.retryAt ?? 0) - clock.now(), signal)
    this.send({ type: 'WAKE' })
  }
}

async function perform(activity: Activity, job: Job): Promise<Report | undefined> {
  while (!activity.isStopped) {
    try {
      await activity.begin()
      return await job(activity)
    } catch (thrown) {
      // This only throws if the work has been stopped, which ends the loop.
      if (!activity.isStopped) await activity.fail(thrown).catch(() => {})
    }
  }
  return undefined
}

/** Starts a job once the one before it has wound down. Gives the function that stops it. */
export function startWork(tenure: Tenure, job: Job): () => void {
  const activity = new Activity(tenure)
  const unpin = tenure.held.pin()
  tenure.working = tenure.working.then(async () => {
    const report = await perform(activity, job)
    unpin()
    if (report && !activity.isStopped) activity.send(report)
  })
  return () => activity.stop()
}
