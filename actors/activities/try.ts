import { createHash } from 'node:crypto'
import type { RetryPolicy } from '../../machines/model/action.ts'
import { type Confinement, narrow } from '../../machines/model/confinement.ts'
import { PlanchartError, WorkError } from '../../machines/model/errors.ts'
import type { Plan } from '../../machines/model/plan.ts'
import type { Unstamped } from '../../machines/plan/events.ts'
import type { RegisteredAgent } from '../../store/catalog/actor-types.ts'
import type { LogWriter } from '../../store/logs/index.ts'
import type { Secrets } from '../../store/secrets.ts'
import { classify } from '../agents/classify/index.ts'
import type { AgentCalls, Harness } from '../agents/harness.ts'
import { type Running, running } from '../agents/running.ts'
import { sleep, systemClock } from '../clock.ts'
import type { Chunk } from '../live/feed.ts'
import { confinementOf, ownConfinement } from '../plans/confinement.ts'
import { enter, ownerMarker } from '../plans/files.ts'
import { ProcessGroups } from '../processes/index.ts'
import { type Activity, TryFailed } from './activity.ts'
import { harnessOf } from './harness.ts'
import { warn } from './owned-plan.ts'
import { readSecrets } from './plan-secrets.ts'

export interface Task {
  /** What messages call it, such as `Step "build"`. */
  title: string
  /** What logs call it. */
  label: string
  step?: number
  /** The kind of actor. */
  mode: string
  timeoutMs?: number
  retry?: Partial<RetryPolicy>
  /** A folder of its own, in place of the sandbox. */
  cwd?: string
  /** The starts of its calls are journaled. */
  hasUndo?: boolean
  /** For an undo: the one that its step had. */
  idempotencyKey?: string
  /** For an undo: that of the plan whose step it was, which holds besides this plan's. */
  confinement?: Confinement | undefined
}

/** What a try needs to know of its recorded calls. */
interface Calls extends AgentCalls {
  readonly landed: Promise<unknown>
  readonly isBusy: boolean
  readonly frames: { flushUsage(): void }
}

class Timeout extends WorkError {
  override readonly name = 'Timeout'
}

export function keyOf({ id, epoch }: Plan, title: string): string {
  return `${id}-${epoch}-${createHash('sha256').update(title).digest('hex').slice(0, 16)}`
}

/** One run of something that a user supplied: a step, a strategist, a setup or a check. */
export class Try implements Running {
  readonly activity: Activity
  readonly task: Task
  /** From 1. */
  readonly number: number
  /** The plan as the try found it. A function that is abandoned must not be told of a later sandbox. */
  readonly #start: Plan
  #cwd: string | undefined
  #controller: AbortController | undefined
  /** Processes, backoffs and children. Each ends soon after the signal aborts. */
  readonly #dependents = new Set<Promise<unknown>>()
  #log: LogWriter | undefined
  #groups: ProcessGroups | undefined
  #key: string | undefined
  #clock: { timer: unknown; dueAt: number; halt: () => void } | undefined
  /** Set once it has made a recorded call. */
  calls: Calls | undefined
  /** Undefined if its commands run free. A child's ancestors add theirs as it starts to run. */
  confinement: Confinement | undefined
  #isHalted = false
  #isOver = false

  constructor(activity: Activity, task: Task) {
    this.activity = activity
    this.task = task
    this.#start = activity.plan
    this.confinement = narrow(ownConfinement(activity.plan, activity.history.definition), task.confinement)
    this.number = task.step === undefined ? activity.plan.retries + 1 : activity.plan.tries
  }

  get cwd(): string {
    return (this.#cwd ??= this.task.cwd ?? enter(this.activity.services.dataDir, this.#start))
  }

  get idempotencyKey(): string {
    return (this.#key ??= this.task.idempotencyKey ?? keyOf(this.#start, this.task.title))
  }

  get signal(): AbortSignal {
    const { signal } = (this.#controller ??= new AbortController())
    running.set(signal, this)
    return signal
  }

  get secrets(): Secrets {
    return this.activity.secrets
  }

  get groups(): ProcessGroups {
    const { services, plan } = this.activity
    return (this.#groups ??= new ProcessGroups(services.dataDir, plan.id, services))
  }

  get isOver(): boolean {
    return this.#isOver
  }

  /** Whether a process, a backoff or children of its are under way. */
  get isBusy(): boolean {
    return this.#dependents.size > 0
  }

  /** The tail of what it has printed. */
  get output(): string {
    return this.#log?.tail() || '(no output)'
  }

  /** Throws unless what the try asks for now can still count. */
  checkLive(): void {
    if (this.#isHalted) throw this.signal.reason
    if (this.#isOver) throw new PlanchartError('ILLEGAL_STATE', `${this.task.title} is over`)
  }

  fail(error: unknown): boolean {
    const { failTry } = this.activity.run
    failTry?.(error)
    return failTry !== undefined
  }

  warn(message: string): void {
    if (!this.#isOver && !this.activity.isStopped) this.activity.send({ type: 'WARN', message })
  }

  harness(actor: RegisteredAgent): Harness {
    return harnessOf(this, actor)
  }

  /** The try does not end before this does. */
  async own<Value>(start: () => Promise<Value>): Promise<Value> {
    this.checkLive()
    const dependent = start()
    this.#dependents.add(dependent)
    return dependent.finally(() => this.#dependents.delete(dependent))
  }

  /** Money is spent whether or not the work still counts, so usage is taken even after a stop. */
  note(note: Extract<Unstamped, { type: 'USAGE' | 'DECIDE' }>): void {
    const { activity } = this
    if (note.type === 'DECIDE') activity.send(note)
    else if (!this.#isOver && !activity.planActor.failure) activity.planActor.send(note)
  }

  /** Runs a call in a span of its own, if the plan is traced. */
  async traced<Value>(name: string, body: () => Promise<Value>): Promise<Value> {
    const { planActor, plan, secrets } = this.activity
    const span = planActor.trace?.startCall(plan, secrets.mask(name))
    if (!span) return body()
    try {
      const value = await span.around(body)
      span.end(undefined)
      return value
    } catch (thrown) {
      span.end(classify(thrown, this.task.mode, secrets).category)
      throw thrown
    }
  }

  /** The time that a wait takes does not count towards the timeout. */
  async withoutTimeout(wait: () => Promise<void>): Promise<void> {
    const { clock } = this.activity.services
    const stopped = this.#clock
    if (stopped) clock.clearTimeout(stopped.timer)
    const leftMs = (stopped?.dueAt ?? 0) - clock.now()
    await wait()
    if (stopped && !this.#isHalted && !this.#isOver) this.#startClock(leftMs, stopped.halt)
  }

  #startClock(timeoutMs: number, halt: () => void): void {
    const { clock } = this.activity.services
    this.#clock = { timer: clock.setTimeout(halt, Math.max(0, timeoutMs)), dueAt: clock.now() + timeoutMs, halt }
  }

  publish(chunk: Chunk): void {
    const { services, plan, planActor } = this.activity
    services.feed.publish(plan.id, { kind: 'chunk', chunk, after: planActor.entry.sequence })
  }

  write(stream: 'stdout' | 'stderr' | 'log', chunk: string | Uint8Array): void {
    if (this.#isOver) return
    const { plan, services, secrets } = this.activity
    if (!this.#log) {
      const source = {
        phase: this.activity.phase,
        step: this.task.step ?? null,
        label: this.#label(),
        try: this.number,
      }
      this.#log = services.logs.open(plan.id, source, secrets, (entry) =>
        this.publish({ type: 'step.output', ...entry }),
      )
    }
    this.#log.write(stream, chunk)
  }

  /** Gives what `body` gives, unless the try is stopped or times out first. Nothing that it started outlives it. */
  async run<Value>(body: () => Value | Promise<Value>): Promise<Value> {
    const { activity, task } = this
    const { clock } = activity.services
    if (activity.plan.project ?? activity.plan.parent) await readSecrets(activity, task.cwd)
    if (activity.plan.parent) {
      const inherited = await confinementOf(activity.services, activity.plan, activity.history.definition)
      this.confinement = narrow(inherited, task.confinement)
    }
    await activity.durable()
    if (activity.name !== 'stepping') this.publish({ type: 'try.started', label: this.#label() })
    const span = activity.planActor.trace?.startTry(activity.plan, { ...task, label: this.#label() }, this.number)
    let failure: string | undefined
    let outcome!: Promise<Value>
    try {
      return await new Promise<Value>((resolve, reject) => {
        const halt = (reason: unknown): void => {
          reject(reason)
          this.#abort(reason)
        }
        activity.onStop = activity.run.failTry = halt
        if (task.timeoutMs) this.#startClock(task.timeoutMs, () => halt(this.#timeout()))
        outcome = (async () => (span ? span.around(body) : body()))()
        outcome.then(resolve, reject)
      })
    } catch (thrown) {
      if (span && !activity.isStopped) failure = classify(thrown, task.mode, activity.secrets).category
      throw new TryFailed(thrown, task.mode, task.retry)
    } finally {
      span?.end(failure)
      activity.onStop = activity.run.failTry = undefined
      if (this.#clock) clock.clearTimeout(this.#clock.timer)
      if (this.#isHalted || this.isBusy || this.calls?.isBusy)
        await this.#windDown(Promise.allSettled([outcome, this.calls?.landed]))
      this.calls?.frames.flushUsage()
      this.#isOver = true
      // A daemon leaves its process group, but keeps its environment.
      if (this.#groups) await this.#groups.endLeftovers(ownerMarker(activity.planActor.owner, activity.plan.id), [])
      if (this.#log) warn(activity.planActor, [...this.#log.close(), ...(await this.#log.stored())])
    }
  }

  /** A step that is a line of the definition of done has the arguments in its name. */
  #label(): string {
    return this.secrets.mask(this.task.label)
  }

  #abort(reason?: unknown): void {
    this.#isHalted = true
    this.#controller ??= new AbortController()
    this.#controller.abort(reason)
  }

  /** Processes can be killed. A function that ignores its signal cannot, so the sandbox moves away from it. */
  async #windDown(outcome: Promise<unknown>): Promise<void> {
    this.#abort()
    const ended = new AbortController()
    const end = (): void => ended.abort()
    outcome.then(end, end)
    const grace = sleep(systemClock, this.activity.services.graceMs, ended.signal)
    await Promise.all([grace, Promise.allSettled(this.#dependents)])
    await new Promise(setImmediate)
    if (!ended.signal.aborted && this.task.cwd === undefined) this.activity.workspace.hasAbandonedWriter = true
  }

  #timeout(): WorkError {
    const { title, timeoutMs } = this.task
    return new Timeout('execution', `${title} passed its timeout of ${timeoutMs} ms`, { output: this.output })
  }
}
