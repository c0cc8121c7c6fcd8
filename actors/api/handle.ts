import type { ReadableAtom } from 'nanostores'
import { PlanchartError } from '../../machines/errors.ts'
import type { JsonObject } from '../../machines/json.ts'
import { LIMITS } from '../../machines/limits.ts'
import type { Move } from '../../machines/moves.ts'
import { isAtRest } from '../../machines/plan.ts'
import type { JournalEvent } from '../../machines/records.ts'
import type { PlanView } from '../../machines/view.ts'
import { checkJson } from '../../store/input/json.ts'
import { loadInput } from '../../store/input/load.ts'
import type { Entry } from '../../store/journal.ts'
import { type LiveView, liveView } from '../../store/live/view-store.ts'
import { type WatchEvent, type WatchOptions, watch } from '../../store/live/watch.ts'
import type { LogEntry } from '../../store/logs/index.ts'
import { type Command, vet } from '../owner/commands.ts'
import type { Dispatcher } from '../owner/dispatcher.ts'
import { conflictsOf } from '../owner/sandbox.ts'
import type { Services } from '../services.ts'
import { type Diff, type DiffOptions, diff, previewRollback, type RollbackReport } from './changes.ts'
import * as reports from './reports.ts'

/** The plan where a call left it, and what was worth a warning on the way. */
export interface Outcome extends PlanView {
  warnings: string[]
}

export interface ApplyOptions {
  /** Write the files, and leave them uncommitted. */
  noCommit?: boolean
  /** Write a new branch with this name, and leave the checkout alone. */
  branch?: string
  /** The commit's message. Default: the action's description. */
  message?: string
}

export interface RetryOptions {
  /** Take the action's current definition, from its file if it came from one. */
  reload?: boolean
  /** Roll back to before the first step, and run them all again. */
  fromStart?: boolean
}

export interface LogOptions {
  /** Only this step's, counting from 0. */
  step?: number
  /** Keep going until the plan is at rest. */
  follow?: boolean
  signal?: AbortSignal
}

/**
 * One plan. A method that starts work resolves when the plan is at rest, also if the work failed: look at `state`.
 * A call that is refused rejects with a `PlanchartError`, and changes nothing.
 */
export class PlanHandle {
  readonly id: string
  readonly #services: Services
  readonly #dispatcher: Dispatcher
  #latest: Entry
  #live: LiveView | undefined

  constructor(services: Services, dispatcher: Dispatcher, entry: Entry) {
    this.id = entry.id
    this.#services = services
    this.#dispatcher = dispatcher
    this.#latest = entry
  }

  /** A nanostore of the plan. While it has a subscriber it follows every commit, from any process. */
  get $view(): ReadableAtom<PlanView> {
    this.#live ??= liveView(this.#latest, {
      feed: this.#services.feed,
      peek: () => this.#dispatcher.peek(this.id),
      read: () => this.#read(),
      viewOf: (entry) => reports.view(this.#services, entry),
    })
    return this.#live.$view
  }

  /** The number of the newest event that this handle knows of. A `watch` after it sees only what comes next. */
  get sequence(): number {
    return this.#latest.sequence
  }

  /**
   * For a host that asks a person first. It rejects as the move itself would if that is not legal in this state,
   * and gives false if the move would have nothing to do.
   */
  async check(move: Move, { reload }: RetryOptions = {}): Promise<boolean> {
    return vet({ name: move, reload }, (await this.#read()).body, this.#services)
  }

  /** Chooses the steps, and stops. */
  strategize(): Promise<Outcome> {
    return this.#perform({ name: 'strategize' })
  }

  /** Runs the steps and validations in the sandbox, after choosing the steps if that is still to do. */
  execute(): Promise<Outcome> {
    return this.#perform({ name: 'execute' })
  }

  /** Merges the result into the project, wholly or not at all. */
  async apply(options: ApplyOptions = {}): Promise<Outcome> {
    return this.#perform({ name: 'apply', request: (await loadInput()).parseOptions('apply', options) })
  }

  /** Goes on from the first unfinished step after a failure, as a new attempt. */
  async retry(options: RetryOptions = {}): Promise<Outcome> {
    const { reload = false, fromStart = false } = (await loadInput()).parseOptions('retry', options)
    return this.#perform({ name: 'retry', reload, fromStart })
  }

  /** Goes on from the first unfinished step after a pause, a crash or a failure. It approves a step that is held. */
  resume(): Promise<Outcome> {
    return this.#perform({ name: 'resume' })
  }

  /** Stops after the running step, or with `now` at once. */
  async pause(options: { now?: boolean } = {}): Promise<Outcome> {
    const { now = false } = (await loadInput()).parseOptions('pause', options)
    return this.#perform({ name: 'pause', now })
  }

  /** Takes files and state back to a checkpoint, or forward to a superseded one. `dryRun` only reports. */
  async rollback(checkpointId: string, options: { dryRun?: boolean } = {}): Promise<Outcome & RollbackReport> {
    const { dryRun } = (await loadInput()).parseOptions('rollback', options)
    const entry = await this.#read()
    const report = await previewRollback(this.#services, entry, checkpointId)
    const command = { name: 'rollback', checkpointId: report.rollbackSummary.checkpoint } as const
    if (!dryRun) return { ...(await this.#perform(command)), ...report }
    vet(command, entry.body, this.#services)
    return { ...reports.view(this.#services, entry), warnings: [], ...report }
  }

  /** Supersedes the strategy and every checkpoint, and waits to choose the steps again. */
  async replan(options: { reason?: string } = {}): Promise<Outcome> {
    return this.#perform({ name: 'replan', reason: (await loadInput()).parseOptions('reason', options).reason })
  }

  /** Ends the plan for good. Its checkpoints stay. */
  async cancel(options: { reason?: string } = {}): Promise<Outcome> {
    return this.#perform({ name: 'cancel', reason: (await loadInput()).parseOptions('reason', options).reason })
  }

  /** Merges the project's newer state into the sandbox. `conflicts` are the paths that now hold markers there. */
  async sync(): Promise<Outcome & { conflicts: string[] }> {
    const outcome = await this.#perform({ name: 'sync' })
    return { ...outcome, conflicts: await conflictsOf(this.#services, this.#latest.body) }
  }

  /** Attaches the host's own keys to `errorDetails`. No later failure or success removes them. */
  async updateErrorDetails(patch: Record<string, unknown>): Promise<Outcome> {
    const details = checkJson(patch, 'errorDetails', LIMITS.hostDetailsBytes)
    if (typeof details !== 'object' || details === null || Array.isArray(details)) {
      throw new PlanchartError('INVALID_INPUT', 'errorDetails must be an object')
    }
    return this.#perform({ name: 'annotate', details: details satisfies JsonObject })
  }

  async status(): Promise<PlanView> {
    return reports.view(this.#services, await this.#read())
  }

  async resumeSummary(): Promise<reports.ResumeSummary> {
    return reports.resumeSummary(await this.#read())
  }

  async errors(): Promise<reports.ErrorsReport> {
    return reports.errors(this.#services, await this.#read())
  }

  /** The live steps, finished or not. */
  async steps(): Promise<{ steps: reports.StepReport[] }> {
    return reports.steps(this.#services, await this.#read())
  }

  /** Oldest first, superseded ones included. */
  async checkpoints(): Promise<{ checkpoints: reports.CheckpointReport[] }> {
    return reports.checkpoints(this.#services, await this.#read())
  }

  async events(): Promise<{ events: JournalEvent[] }> {
    return reports.events(this.#services, await this.#read())
  }

  async diff(options: DiffOptions = {}): Promise<Diff> {
    const range = (await loadInput()).parseOptions('diff', options)
    return diff(this.#services, await this.#read(), range)
  }

  /** What commands printed and actors logged, oldest first. `streamLogs` gives the same without holding it all. */
  async logs(options: Pick<LogOptions, 'step'> = {}): Promise<{ logs: LogEntry[] }> {
    const logs: LogEntry[] = []
    for await (const entry of this.streamLogs(options)) logs.push(entry)
    return { logs }
  }

  async *streamLogs(options: LogOptions = {}): AsyncGenerator<LogEntry, void> {
    const { step, follow, signal } = (await loadInput()).parseOptions('logs', options)
    await this.#read()
    const until = async (): Promise<boolean> => isAtRest((await this.#read()).body)
    yield* this.#services.logs.read(this.id, { step, signal, follow: follow ? { until } : undefined })
  }

  /**
   * The journal's events from any point on, as they are committed, with what running steps print in between.
   *
   * @example for await (const event of plan.watch({ after: 0, signal })) console.log(event.type)
   */
  watch(options: WatchOptions = {}): AsyncGenerator<WatchEvent, void> {
    return watch(this.#services, this.id, options)
  }

  async #read(): Promise<Entry> {
    return this.#see(await this.#dispatcher.read(this.id))
  }

  async #perform(command: Command): Promise<Outcome> {
    const { entry, warnings } = await this.#dispatcher.perform(this.id, command)
    return { ...reports.view(this.#services, this.#see(entry)), warnings }
  }

  #see(entry: Entry): Entry {
    if (entry.revision >= this.#latest.revision) this.#latest = entry
    this.#live?.offer(entry)
    return entry
  }
}
