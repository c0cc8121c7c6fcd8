import { type AnyActorRef, createActor } from 'xstate'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { History } from '../../machines/model/history.ts'
import { type Plan, positionOf } from '../../machines/model/plan.ts'
import type { Unstamped } from '../../machines/plan/events.ts'
import { storedPlanLogic, type Transition, transitionOf } from '../../machines/plan/snapshot.ts'
import type { Entry } from '../../store/journal.ts'
import { masked } from '../../store/secrets.ts'
import type { Owner } from '../../store/store.ts'
import type { OwnedPlan } from '../activities/owned-plan.ts'
import type { Services } from '../services.ts'
import type { PlanTrace } from '../tracing/plan-trace.ts'
import { Committer, type Terms } from './committer.ts'

/** The plan chart at work: every event goes through it here, and from here to the committer and the listeners. */
export class PlanActor implements OwnedPlan {
  plan: Plan
  trace: PlanTrace | undefined
  readonly history: History
  readonly warnings: string[] = []
  readonly committer: Committer
  readonly #services: Services
  readonly #terms: Terms
  readonly #chart: AnyActorRef
  readonly #listeners = new Set<(transition: Transition) => void>()

  constructor(services: Services, entry: Entry, history: History, terms: Terms) {
    this.plan = entry.body
    this.history = history
    this.committer = new Committer(services, entry, history, terms)
    this.#services = services
    this.#terms = terms
    this.#chart = createActor(storedPlanLogic, { id: entry.id, input: this.plan, inspect: services.inspect })
    this.#chart.subscribe({ error: (error) => this.lose(error as Error) })
    this.#chart.start()
  }

  get entry(): Entry {
    return this.committer.entry
  }

  get owner(): Owner {
    return this.committer.owner
  }

  get isDetached(): boolean {
    return this.#terms.isDetached()
  }

  get failure(): Error | undefined {
    return this.#terms.failure()
  }

  can(event: Unstamped): boolean {
    return this.#chart.getSnapshot().can({ ...this.#services.stamp(), ...event })
  }

  send(unstamped: Unstamped): void {
    if (this.failure) throw this.failure
    const { at, id } = this.#services.stamp()
    // V8 gives an object that begins with a spread and then gains keys a shape of its own, which slows all that follows.
    const event = { at, id, ...unstamped }
    // Warnings quote git, and git quotes the user's filters and addresses.
    if (event.type === 'WARN') event.message = masked(event.message)
    this.#chart.send(event)
    const transition = transitionOf(this.#chart.getSnapshot(), event)
    if (!transition) throw this.failure ?? this.refusalOf(event.type)

    const { plan, records } = transition
    this.plan = plan
    this.trace?.follow(plan)
    for (const record of records) if (record.type === 'plan.warning') this.warnings.push(record.message)
    this.committer.add(
      plan,
      records.map((record) => ({ at, ...record })),
    )
    this.notify(transition)
  }

  refusalOf(type: Unstamped['type']): PlanchartError {
    const { id, activity, substate } = this.plan
    const place = `${positionOf(this.plan)}${(activity ?? substate) ? ` (${activity ?? substate})` : ''}`
    return new PlanchartError('ILLEGAL_STATE', `The chart of plan ${id} does not take ${type} in ${place}`)
  }

  async durable(): Promise<void> {
    await this.committer.committed
    if (this.failure) throw this.failure
  }

  /** The listener is called after each event, and once more if the plan is lost. */
  subscribe(listener: (transition: Transition) => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  notify(transition: Transition = { plan: this.plan, records: [] }): void {
    for (const listener of this.#listeners) listener(transition)
  }

  until(condition: (plan: Plan) => boolean): Promise<void> {
    return new Promise((resolve) => {
      const look = (): void => {
        if (!this.failure && !condition(this.plan)) return
        unsubscribe()
        resolve()
      }
      const unsubscribe = this.subscribe(look)
      look()
    })
  }

  claim(): Promise<void> {
    this.#terms.claim()
    if (!this.committer.isOurs) this.committer.add(this.plan, [])
    return this.durable()
  }

  lose(error: Error): void {
    this.#terms.lose(error)
  }
}
