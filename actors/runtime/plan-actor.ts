import type { AnyActorRef } from 'xstate'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { History } from '../../machines/model/history.ts'
import { isAtRest, isRecoverable, type Plan } from '../../machines/model/plan.ts'
import type { Unstamped } from '../../machines/plan/events.ts'
import { next, type Transition, transitionOf } from '../../machines/plan/snapshot.ts'
import { type DatedRecord, nextEntry } from '../../store/entries.ts'
import { type Entry, isDetached } from '../../store/journal.ts'
import { masked } from '../../store/secrets.ts'
import type { Owner } from '../../store/store.ts'
import { announceStore } from '../plans/folder-sharing.ts'
import type { Services } from '../services.ts'
import type { PlanTrace } from '../tracing/plan-trace.ts'

/** Someone else wrote the plan first, so this process's copy is stale and nothing more of it may be written. */
export class OwnershipLost extends PlanchartError {
  constructor(planId: string, cause?: string) {
    super('PLAN_OWNED', `Plan ${planId} ${cause ? `had to be let go: ${cause}` : 'was taken over by another process'}`)
  }
}

/**
 * A plan in this process's hands: every event goes through the chart here, and from here to the store.
 * Events that are sent in one turn are committed together.
 */
export class PlanActor {
  /** As of the last event, which may not be durable yet. */
  plan: Plan
  /** As of the last commit. */
  entry: Entry
  readonly history: History
  /** The warnings that were journaled while it was held. */
  readonly warnings: string[] = []
  /** Why nothing more can be committed. */
  failure: Error | undefined
  /** The chart's actor, while the plan has a slot. Without one, no worker runs. */
  actor: AnyActorRef | undefined
  /** Set while an OpenTelemetry SDK is registered. */
  trace: PlanTrace | undefined
  /** It is for the workers to carry on. */
  isDetached: boolean
  /** Who this process was when it took the plan up. */
  readonly owner: Owner

  readonly #services: Services
  readonly #listeners = new Set<() => void>()
  #records: DatedRecord[] = []
  #committed: Promise<void> = Promise.resolve()
  #isScheduled = false
  #pins = 0
  #isReleased = false

  constructor(services: Services, entry: Entry, history: History) {
    this.#services = services
    this.plan = entry.body
    this.entry = entry
    this.history = history
    this.isDetached = isDetached(entry)
    this.owner = services.store.self
  }

  /** Others have taken this process for dead since it took the plan up. */
  get hasLapsed(): boolean {
    return this.owner.token !== this.#services.store.self.token
  }

  /** Puts a detached plan that has lost its worker back in line for another. */
  requeue(): void {
    if (this.isDetached && isRecoverable(this.plan)) this.send({ type: 'RESUME', as: 'recovery' })
  }

  send(unstamped: Unstamped): void {
    if (this.failure) throw this.failure
    const { at, id } = this.#services.stamp()
    // V8 gives an object that begins with a spread and then gains keys a shape of its own, which slows all that follows.
    const event = { at, id, ...unstamped }
    // Warnings quote git, and git quotes the user's filters and addresses.
    if (event.type === 'WARN') event.message = masked(event.message)
    this.actor?.send(event)
    this.#take(this.actor ? transitionOf(this.actor.getSnapshot(), event) : next(this.plan, event), event.at)
    if (this.actor && this.plan.substate === 'starting') this.send({ type: 'ADMIT' })
  }

  /** Resolves when all that has been sent is on disk. */
  async durable(): Promise<void> {
    await this.#committed
    if (this.failure) throw this.failure
  }

  /** Resolves as soon as the condition holds, or nothing more can happen. */
  until(condition: (plan: Plan) => boolean): Promise<void> {
    return new Promise((resolve) => {
      const look = (): void => {
        if (!this.failure && !condition(this.plan)) return
        this.#listeners.delete(look)
        resolve()
      }
      this.#listeners.add(look)
      look()
    })
  }

  /** Keeps other processes off the plan, even at rest, until the function that it gives is called. */
  pin(): () => void {
    this.#pins++
    return () => this.#pins--
  }

  /** Keeps other processes off the plan from now until it is released. */
  claim(): Promise<void> {
    this.pin()
    if (this.entry.owner?.token !== this.owner.token) this.#schedule()
    return this.durable()
  }

  /** The store goes on showing the plan as it was last committed, with no owner to carry it on: as after a crash. */
  fail(error: Error): void {
    const cause = error instanceof OwnershipLost && this.#services.store.causeOfLapse?.(this.owner)
    this.failure ??= cause ? new OwnershipLost(this.plan.id, cause) : error
    for (const listener of this.#listeners) listener()
  }

  async release(): Promise<void> {
    this.#isReleased = true
    await this.#committed
    await this.#disown().catch((error: Error) => this.fail(error))
    this.trace?.end(this.plan, this.failure !== undefined)
  }

  async #disown(): Promise<void> {
    // A write that was reported as failed may have landed all the same.
    const entry = this.failure ? await this.#services.journal.read(this.plan.id) : this.entry
    if (entry.owner?.token !== this.owner.token) return
    this.entry = entry
    await this.#write(entry.body, [])
  }

  #take({ plan, records }: Transition, at: string): void {
    this.plan = plan
    this.trace?.follow(plan)
    for (const record of records) {
      this.#records.push({ at, ...record })
      if (record.type === 'plan.warning') this.warnings.push(record.message)
    }
    this.#schedule()
    for (const listener of this.#listeners) listener()
  }

  #schedule(): void {
    if (this.#isScheduled) return
    this.#isScheduled = true
    this.#committed = this.#committed.then(() => this.#flush())
  }

  async #flush(): Promise<void> {
    const records = this.#records
    this.#records = []
    this.#isScheduled = false
    if (!this.failure) await this.#write(this.plan, records).catch((error: Error) => this.fail(error))
  }

  async #write(plan: Plan, records: DatedRecord[]): Promise<void> {
    const { journal, feed, fault } = this.#services
    // A plan that leaves nothing to tidy is let go in the commit that brings it to rest.
    // A detached one is let go in the commit that starts it, unless this is the worker that has claimed it.
    const isBusy = !isAtRest(plan) && !this.isDetached
    const isOurs = !this.#isReleased && (isBusy || plan.writing !== null || this.#pins > 0)
    const { entry, events } = nextEntry(this.entry, plan, records, isOurs ? this.owner : null, this.isDetached)
    announceStore(this.#services)
    await fault('commit.before')
    if (this.hasLapsed || !(await journal.append(entry, events))) throw new OwnershipLost(plan.id)
    this.entry = entry
    this.history.add(events)
    feed.publish(plan.id, { kind: 'commit', entry, events })
    await fault('commit.after')
  }
}
