import { PlanchartError } from '../../machines/model/errors.ts'
import type { History } from '../../machines/model/history.ts'
import type { Plan } from '../../machines/model/plan.ts'
import { type DatedRecord, nextEntry } from '../../store/entries.ts'
import type { Entry } from '../../store/journal.ts'
import type { Owner } from '../../store/store.ts'
import { announceStore } from '../plans/folder-sharing.ts'
import type { Services } from '../services.ts'

/** Someone else wrote the plan first, so this process's copy is stale and nothing more of it may be written. */
export class OwnershipLost extends PlanchartError {
  constructor(planId: string, cause?: string) {
    super('PLAN_OWNED', `Plan ${planId} ${cause ? `had to be let go: ${cause}` : 'was taken over by another process'}`)
  }
}

/** What the owner chart has to say about a plan's writes. */
export interface Terms {
  mayWrite(): boolean
  namesOwner(plan: Plan): boolean
  isDetached(): boolean
  claim(): void
  lose(error: Error): void
  /** Why the plan was lost. */
  failure(): Error | undefined
}

/** Writes a plan's record and events. All that is added in one turn, or during the write before, shares a commit. */
export class Committer {
  entry: Entry
  readonly owner: Owner
  readonly #services: Services
  readonly #history: History
  readonly #terms: Terms
  #pending: { plan: Plan; records: DatedRecord[] } | undefined
  #committed: Promise<void> = Promise.resolve()
  #lingers = false

  constructor(services: Services, entry: Entry, history: History, terms: Terms) {
    this.entry = entry
    this.owner = services.store.self
    this.#services = services
    this.#history = history
    this.#terms = terms
  }

  /** Resolves when all that has been added is written, or never will be. */
  get committed(): Promise<void> {
    return this.#committed
  }

  get isOurs(): boolean {
    return this.entry.owner?.token === this.owner.token
  }

  /** Others have taken this process for dead since it took the plan up. */
  get hasLapsed(): boolean {
    return this.owner.token !== this.#services.store.self.token
  }

  lapse(): OwnershipLost {
    return new OwnershipLost(this.entry.id, this.#services.store.causeOfLapse?.(this.owner))
  }

  add(plan: Plan, records: DatedRecord[]): void {
    if (!this.#pending) {
      this.#pending = { plan, records: [] }
      this.#committed = this.#committed.then(() => this.#flush())
    }
    this.#pending.plan = plan
    for (const record of records) this.#pending.records.push(record)
  }

  /** Keeps the next commit open until the event loop's turn is over, for what follows at once to share it. */
  linger(): void {
    this.#lingers = true
  }

  /** Takes this process's name off the plan as it is stored, and changes nothing else. */
  async disown(): Promise<void> {
    await this.#committed
    // A write that was reported as failed may have landed all the same.
    const stored = this.#terms.failure() ? await this.#services.journal.read(this.entry.id) : this.entry
    if (stored.owner?.token !== this.owner.token) return
    this.entry = stored
    await this.#write(stored.body, [], null)
  }

  async #flush(): Promise<void> {
    // A plan that starts is admitted at once, if a slot is free.
    if (this.#lingers || this.#pending?.plan.substate === 'starting')
      await new Promise((resolve) => process.nextTick(resolve))
    this.#lingers = false
    const pending = this.#pending
    this.#pending = undefined
    if (!pending || !this.#terms.mayWrite()) return
    const owner = this.#terms.namesOwner(pending.plan) ? this.owner : null
    await this.#write(pending.plan, pending.records, owner).catch((error: Error) => this.#terms.lose(error))
  }

  async #write(plan: Plan, records: DatedRecord[], owner: Owner | null): Promise<void> {
    const { journal, feed, fault } = this.#services
    const { entry, events } = nextEntry(this.entry, plan, records, owner, this.#terms.isDetached())
    announceStore(this.#services)
    await fault('commit.before')
    if (this.hasLapsed || !(await journal.append(entry, events))) throw this.lapse()
    this.entry = entry
    this.#history.add(events)
    feed.publish(plan.id, { kind: 'commit', entry, events })
    await fault('commit.after')
  }
}
