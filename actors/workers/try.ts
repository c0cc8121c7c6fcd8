import { createHash } from 'node:crypto'
import { dirname } from 'node:path'
import type { RetryPolicy } from '../../machines/action.ts'
import { WorkError } from '../../machines/errors.ts'
import { withoutGitVariables } from '../../store/git/index.ts'
import { argumentVariables } from '../../store/input/arguments.ts'
import type { LogWriter } from '../../store/logs/index.ts'
import { sleep, systemClock } from '../clock.ts'
import { ProcessGroups, runCommand } from '../commands/index.ts'
import { cwdOf, ownerMarker, warn } from '../owner/sandbox.ts'
import { TryFailed, type Work } from './work.ts'

/** `sysexits.h` calls it EX_TEMPFAIL. */
const TRY_AGAIN = 75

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
  cwd?: string
}

class CommandFailed extends WorkError {
  override readonly name = 'CommandFailed'
}

class Timeout extends WorkError {
  override readonly name = 'Timeout'
}

/** One run of something that a user supplied: a step, a strategist, a setup or a validation. */
export class Try {
  readonly work: Work
  readonly task: Task
  readonly cwd: string
  readonly idempotencyKey: string
  readonly #number: number
  readonly #controller = new AbortController()
  readonly #processes = new Set<Promise<unknown>>()
  #log: LogWriter | undefined
  #groups: ProcessGroups | undefined
  #isOver = false

  constructor(work: Work, task: Task) {
    const { plan } = work
    this.work = work
    this.task = task
    this.cwd = task.cwd ?? cwdOf(work.services.dataDir, plan)
    this.idempotencyKey = `${plan.id}-${plan.epoch}-${createHash('sha256').update(task.title).digest('hex').slice(0, 16)}`
    this.#number = task.step === undefined ? plan.retries + 1 : plan.tries
  }

  get signal(): AbortSignal {
    return this.#controller.signal
  }

  write(stream: 'stdout' | 'stderr' | 'log', chunk: string | Uint8Array): void {
    if (this.#isOver) return
    const { plan, services, secrets, tenure } = this.work
    const source = { phase: plan.phase, step: this.task.step ?? null, label: this.task.label, try: this.#number }
    this.#log ??= services.logs.open(plan.id, source, secrets, (entry) => {
      const chunk = { type: 'step.output', ...entry } as const
      services.feed.publish(plan.id, { kind: 'chunk', chunk, after: tenure.held.entry.sequence })
    })
    this.#log.write(stream, chunk)
  }

  /** Runs a command under `sh -c`, and throws unless it succeeds. */
  async shell(command: string): Promise<void> {
    const { services, plan } = this.work
    this.#groups ??= new ProcessGroups(services.dataDir, plan.id, services)
    const running = runCommand({
      argv: ['/bin/sh', '-c', command],
      cwd: this.cwd,
      env: this.#environment(),
      signal: this.signal,
      onOutput: (stream, chunk) => this.write(stream, chunk),
      groups: this.#groups,
    })
    this.#processes.add(running)
    const { exitCode, signal } = await running.finally(() => this.#processes.delete(running))
    if (exitCode === 0) return
    const how = exitCode === null ? `was killed by ${signal}` : `exited with code ${exitCode}`
    const category = exitCode === TRY_AGAIN ? 'transient' : 'execution'
    throw new CommandFailed(category, `${this.task.title} ${how}`, { output: this.#output() })
  }

  /** Gives what `body` gives, unless the try is stopped or times out first. Nothing that it started outlives it. */
  async run<Value>(body: () => Value | Promise<Value>): Promise<Value> {
    const { work, task } = this
    const { clock } = work.services
    await work.durable()
    const { promise: halted, halt } = this.#halter()
    const onStop = (): void => halt(work.signal.reason)
    work.signal.addEventListener('abort', onStop)
    const timer = task.timeoutMs && clock.setTimeout(() => halt(this.#timeout()), task.timeoutMs)

    const outcome = (async () => body())()
    try {
      return await Promise.race([halted, outcome])
    } catch (thrown) {
      throw new TryFailed(thrown, task.mode, task.retry)
    } finally {
      work.signal.removeEventListener('abort', onStop)
      if (timer !== undefined) clock.clearTimeout(timer)
      if (this.signal.aborted || this.#processes.size > 0) await this.#windDown(outcome)
      // A daemon leaves its process group, but keeps its environment.
      if (this.#groups) await this.#groups.endLeftovers(ownerMarker(work.services.store.self, work.plan.id))
      this.#isOver = true
      if (this.#log) warn(work.tenure.held, this.#log.close())
    }
  }

  #halter(): { promise: Promise<never>; halt: (reason: unknown) => void } {
    let reject: (reason: unknown) => void
    const promise = new Promise<never>((_resolve, rejectWith) => {
      reject = rejectWith
    })
    const halt = (reason: unknown): void => {
      reject(reason)
      this.#controller.abort(reason)
    }
    return { promise, halt }
  }

  /** Processes can be killed. A function that ignores its signal cannot, so the sandbox moves away from it. */
  async #windDown(outcome: Promise<unknown>): Promise<void> {
    this.#controller.abort()
    const ended = new AbortController()
    const end = (): void => ended.abort()
    outcome.then(end, end)
    await Promise.all([
      sleep(systemClock, this.work.services.graceMs, ended.signal),
      Promise.allSettled(this.#processes),
    ])
    await new Promise(setImmediate)
    if (!ended.signal.aborted && this.task.cwd === undefined) this.work.sandbox.isHaunted = true
  }

  #timeout(): WorkError {
    const { title, timeoutMs } = this.task
    return new Timeout('execution', `${title} passed its timeout of ${timeoutMs} ms`, { output: this.#output() })
  }

  #output(): string {
    return this.#log?.tail() || '(no output)'
  }

  #environment(): NodeJS.ProcessEnv {
    const { plan, history, services } = this.work
    const { args, file } = history.definition
    // A plan that a step starts must not take the outer plan's arguments for its own.
    const inherited = Object.entries(withoutGitVariables(process.env)).filter(([name]) => !name.startsWith('PLAN_ARG_'))
    return {
      ...Object.fromEntries(inherited),
      ...argumentVariables(args),
      PWD: this.cwd,
      PLAN_ID: plan.id,
      PLAN_STEP: this.task.step?.toString(),
      PLAN_ATTEMPT: String(plan.attempt),
      PLAN_IDEMPOTENCY_KEY: this.idempotencyKey,
      PLAN_ACTION_DIR: file === null ? undefined : dirname(file),
      PLANCHART_OWNER: ownerMarker(services.store.self, plan.id),
    }
  }
}
