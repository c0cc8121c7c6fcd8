import { setTimeout as sleep } from 'node:timers/promises'
import type { ReadableAtom } from 'nanostores'
import { PlanchartError } from '../../machines/model/errors.ts'
import { isAtRest } from '../../machines/model/plan.ts'
import type { JournalEvent } from '../../machines/model/records.ts'
import { type LegalMoves, legalMoves } from '../../machines/plan/moves.ts'
import type { PlanView } from '../../machines/plan/view.ts'
import type { Entry } from '../../store/journal.ts'
import type { LogEntry } from '../../store/logs/index.ts'
import { loadInput } from '../input/load.ts'
import { type LiveView, liveView } from '../live/view-store.ts'
import { type WatchEvent, type WatchOptions, watch } from '../live/watch.ts'
import { canServe } from '../plans/capability.ts'
import { asCall } from '../plans/exclusively.ts'
import { checkoutOf } from '../plans/files.ts'
import { ownershipOf } from '../plans/ownership.ts'
import { view } from '../plans/view.ts'
import { isDue } from '../runtime/consent.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { type Artifact, artifacts, type Diff, type DiffOptions, diff } from './changes.ts'
import { type DecisionReport, type Explanation, explain, tree } from './decisions.ts'
import { type UnfinishedSteps, unfinishedSteps } from './edit.ts'
import * as reports from './reports.ts'
import { resultOf } from './result.ts'
import { type ApplyReview, type ApplyTerms, applyTerms, review } from './review.ts'
import { streamSteps } from './steps.ts'

/** An owner that dies says nothing, so waiting means looking. */
const WAIT_POLL_MS = 250

/** Not said of a family, which a server may try to wake without moving it. */
async function isAboutToWake(services: Services, entry: Entry): Promise<boolean> {
  const { body: plan } = entry
  const isServing = [...services.servers].some(({ aborted }) => !aborted)
  return (
    isServing && !plan.parent && !plan.hasChildren && isDue(plan, services.clock.now()) && canServe(services, entry)
  )
}

export interface LogOptions {
  /** Only this step's: its name, or its index from 0. */
  step?: string | number
  /** Keep going until the plan is at rest. */
  follow?: boolean
  signal?: AbortSignal
}

async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = []
  for await (const item of items) all.push(item)
  return all
}

function refuseLongPatch(error: Error): never {
  if (!error.message.includes('Cannot create a string longer than')) throw error
  const advice = 'List the files with `plan artifacts`, or compare two checkpoints that lie closer together'
  throw new PlanchartError('LIMIT_EXCEEDED', `The patch is over the limit of 512 MiB. ${advice}`)
}

/** The half of a plan's handle that only reads. It works in any state, beside any owner. */
export class PlanReader<Value = unknown> {
  readonly id: string
  #latest: Entry
  readonly #services: Services
  readonly #router: PlanRouter
  #live: LiveView | undefined

  constructor(services: Services, router: PlanRouter, entry: Entry) {
    this.id = entry.id
    this.#services = services
    this.#router = router
    this.#latest = entry
  }

  // Getters, so that a handle that is logged or serialized shows only its id.
  /** @internal */
  protected get services(): Services {
    return this.#services
  }

  /** @internal */
  protected get router(): PlanRouter {
    return this.#router
  }

  /** A nanostore of the plan. While it has a subscriber it follows every commit, from any process. */
  get $view(): ReadableAtom<PlanView> {
    this.#live ??= liveView(this.#latest, {
      feed: this.services.feed,
      peek: () => this.router.peek(this.id),
      read: () => this.read(),
      viewOf: (entry) => view(this.services, entry),
      familyViewOf: (entry) => this.viewOf(entry),
    })
    return this.#live.$view
  }

  /** The number of the newest event that this handle knows of. A `watch` after it sees only what comes next. */
  get sequence(): number {
    return this.#latest.sequence
  }

  async status(): Promise<reports.Status> {
    const entry = await this.read()
    const view = await reports.currentView(this.services, this.router, entry)
    return { ...view, stepUsage: await reports.stepUsage(this.services, entry) }
  }

  /** What the chart would take now, for a host that enables its own controls. */
  async moves(): Promise<LegalMoves> {
    return legalMoves((await this.read()).body)
  }

  /**
   * Resolves when the plan is at rest and has been let go, whoever runs it and however often it changes hands. If its
   * wait has ended and this runtime serves it, that is its next rest.
   */
  async wait(options: { signal?: AbortSignal } = {}): Promise<PlanView> {
    const { signal } = (await loadInput()).parseOptions('wait', options)
    for (let pauseMs = 10; ; pauseMs = Math.min(2 * pauseMs, WAIT_POLL_MS)) {
      const entry = await this.read()
      const isLetGo = isAtRest(entry.body) && (await ownershipOf(this.services.store, entry)).kind !== 'owned'
      if (isLetGo && !(await isAboutToWake(this.services, entry))) return this.viewOf(entry)
      await sleep(pauseMs, undefined, { signal })
    }
  }

  /**
   * The output of the last step, once the plan has executed. It starts no work, and waits through pauses, waits and
   * crashes, whoever carries the plan on. It rejects with a `PlanFailedError` if the plan fails or is cancelled.
   */
  async result(options: { signal?: AbortSignal } = {}): Promise<Value> {
    const { signal } = (await loadInput()).parseOptions('wait', options)
    return (await resultOf(this.services, this.router, this.id, signal)) as Value
  }

  async resumeSummary(): Promise<reports.ResumeSummary> {
    return reports.resumeSummary(this.services, await this.read())
  }

  async errors(): Promise<reports.ErrorsReport> {
    return reports.errors(this.services, await this.read())
  }

  /** The live steps, finished or not. `streamSteps` gives the same without holding every output. */
  async steps(): Promise<{ steps: reports.StepReport[] }> {
    return { steps: await collect(this.streamSteps()) }
  }

  async *streamSteps(): AsyncGenerator<reports.StepReport, void> {
    yield* streamSteps(this.services, await this.read())
  }

  /** The steps that are still to run, whole, in the forms that `edit` takes. */
  async unfinishedSteps(): Promise<UnfinishedSteps> {
    return unfinishedSteps(this.services, await this.read())
  }

  /** Oldest first, superseded ones included. */
  async checkpoints(): Promise<{ checkpoints: reports.CheckpointReport[] }> {
    return reports.checkpoints(this.services, await this.read())
  }

  /** The journal so far. `streamEvents` gives the same without holding it all. */
  async events(): Promise<{ events: JournalEvent[] }> {
    return { events: await collect(this.streamEvents()) }
  }

  async *streamEvents(): AsyncGenerator<JournalEvent, void> {
    for await (const page of this.services.journal.pages(await this.read())) yield* page
  }

  async diff(options: DiffOptions = {}): Promise<Diff> {
    const range = (await loadInput()).parseOptions('diff', options)
    return asCall('compare the files', async () => diff(this.services, await this.read(), range)).catch(refuseLongPatch)
  }

  /** For a host that shows the changes before they are applied, and binds the apply to what it showed. */
  async review(): Promise<ApplyReview> {
    return asCall('read the sandbox', async () => review(this.services, (await this.read()).body))
  }

  /** @internal The part of a review that needs no files, and so can be had when they are lost. */
  async applyTerms(): Promise<ApplyTerms> {
    return applyTerms((await this.read()).body)
  }

  /** What commands printed and actors logged, oldest first. `streamLogs` gives the same without holding it all. */
  async logs(options: Pick<LogOptions, 'step'> = {}): Promise<{ logs: LogEntry[] }> {
    return { logs: await collect(this.streamLogs(options)) }
  }

  async *streamLogs(options: LogOptions = {}): AsyncGenerator<LogEntry, void> {
    const { step: wanted, follow, signal } = (await loadInput()).parseOptions('logs', options)
    const entry = await this.read()
    const step = typeof wanted === 'string' ? await reports.indexOfStep(this.services, entry, wanted) : wanted
    const until = async (): Promise<boolean> => isAtRest((await this.read()).body)
    yield* this.services.logs.read(this.id, { step, signal, follow: follow ? { until } : undefined })
  }

  /**
   * The journal's events from any point on, as they are committed, with what running steps print in between.
   *
   * @example for await (const event of plan.watch({ after: 0, signal })) console.log(event.type)
   */
  watch(options: WatchOptions = {}): AsyncGenerator<WatchEvent, void> {
    return watch(this.services, this.id, options)
  }

  /** The decisions, oldest first. Each names its parent. */
  async tree(options: { showSuperseded?: boolean } = {}): Promise<{ decisions: DecisionReport[] }> {
    const { showSuperseded = false } = (await loadInput()).parseOptions('tree', options)
    return tree(this.services, await this.read(), showSuperseded)
  }

  async explain(decisionId: string): Promise<Explanation> {
    return explain(this.services, await this.read(), decisionId)
  }

  /** The files that the plan has changed, each with the step that last changed it. */
  async artifacts(): Promise<{ artifacts: Artifact[] }> {
    return asCall('compare the files', async () => artifacts(this.services, await this.read()))
  }

  /** The files in the sandbox that git ignores, by their topmost folders. Apply and cancel remove them with it. */
  async ignoredFiles(): Promise<{ paths: string[] }> {
    const { body: plan } = await this.read()
    if (!plan.project) return { paths: [] }
    return { paths: await asCall('read the sandbox', () => checkoutOf(this.services, plan).ignoredPaths()) }
  }

  /** @internal */
  protected async read(): Promise<Entry> {
    return this.see(await this.router.read(this.id))
  }

  /** @internal */
  protected viewOf(entry: Entry): Promise<PlanView> {
    return reports.familyView(this.services, this.router, entry)
  }

  /** @internal */
  protected see(entry: Entry): Entry {
    if (entry.revision >= this.#latest.revision) this.#latest = entry
    this.#live?.offer(entry)
    return entry
  }
}
