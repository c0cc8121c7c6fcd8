import { type Entry, isDetached } from '../../store/journal.ts'
import { wakeTermsBetween } from '../../store/wake-index.ts'
import type { Notice } from '../live/feed.ts'
import { entriesWith } from '../plans/listing.ts'
import { isDue } from '../runtime/consent.ts'
import type { Services } from '../services.ts'

/** With more changes than this in one round, the index is cheaper to read than the plans. */
const MAX_READS = 32
/** How long after it was stamped a signal or a verdict may land, with what two machines' clocks may differ by. */
const LATE_MS = 5000
/** How often all that is due is read again, for what landed later still, or could not be run here at the time. */
const REVIEW_MS = 30_000
const CRASH_SWEEP_MS = 1000
/** Many plans at work are swept less often, so that the sweep's load stays the same. */
const CRASH_SWEEP_MS_PER_PLAN = 2

/** Finds the plans that may need a server. It neither reads nor remembers one that is still waiting. */
export class Lookout {
  readonly #services: Services
  readonly #crashTerms: string[]
  /** Wake times up to this one, by the runtime's clock, have been looked at. */
  #seenUntil = -Infinity
  #reviewAt = 0
  #sweepAt = 0
  /** Written by other processes, to what effect is not known. */
  readonly #changed = new Set<string>()
  readonly #reminders = new Set<string>()
  /** The revision at which each plan that a host has left was last given. */
  #left = new Map<string, number>()

  /** Plans that have one of `crashTerms` are given once their host has gone. */
  constructor(services: Services, crashTerms: string[]) {
    this.#services = services
    this.#crashTerms = crashTerms
  }

  hear(planId: string | null, notice: Notice): void {
    if (planId === null) this.review()
    else if (notice.kind === 'stale' && this.#changed.size <= MAX_READS) this.#changed.add(planId)
    else if (notice.kind === 'commit' && isDue(notice.entry.body, this.#services.clock.now())) this.remind(planId)
  }

  /** The next round reads this plan. */
  remind(planId: string): void {
    this.#reminders.add(planId)
  }

  /** The next round starts afresh. */
  review(): void {
    this.#reviewAt = 0
  }

  /** What has turned up since the last round. A plan may come twice. */
  async *round(): AsyncGenerator<Entry> {
    if (performance.now() >= this.#reviewAt) {
      this.#reviewAt = performance.now() + REVIEW_MS
      this.#seenUntil = -Infinity
      this.#left.clear()
    }
    if (performance.now() >= this.#sweepAt) yield* await this.#crashed()
    yield* this.#written()
    yield* this.#timed()
  }

  async *#written(): AsyncGenerator<Entry> {
    const { journal, clock } = this.#services
    const isFlood = this.#changed.size > MAX_READS
    if (isFlood) this.#seenUntil -= LATE_MS
    const ids = new Set([...this.#reminders, ...(isFlood ? [] : this.#changed)])
    this.#changed.clear()
    this.#reminders.clear()
    for (const planId of ids) {
      const entry = await journal.find(planId)
      if (entry && isDue(entry.body, clock.now())) yield entry
    }
  }

  async *#timed(): AsyncGenerator<Entry> {
    const [since, now] = [this.#seenUntil, this.#services.clock.now()]
    for (const term of now > since ? wakeTermsBetween(since, now) : []) {
      for await (const entry of entriesWith(this.#services.store, [term])) {
        const { wakeAt = Infinity } = entry.body
        if (wakeAt > since && wakeAt <= now) yield entry
      }
    }
    this.#seenUntil = now
  }

  /** Oldest first. No notice tells of a death, so the plans at work have to be listed. */
  async #crashed(): Promise<Entry[]> {
    const { store } = this.#services
    const isAlive = new Map([[store.self.token, true]])
    const left = new Map<string, Entry>()
    let count = 0
    for (const term of this.#crashTerms) {
      for await (const entry of entriesWith(store, [term])) {
        const { owner } = entry
        count++
        // The cluster's own sweep puts these back in its queue.
        if (isDetached(entry)) continue
        if (owner && !isAlive.has(owner.token)) isAlive.set(owner.token, await store.isAlive(owner))
        if (!owner || !isAlive.get(owner.token)) left.set(entry.id, entry)
      }
    }
    const news = [...left.values()].filter(({ id, revision }) => this.#left.get(id) !== revision)
    this.#left = new Map([...left.values()].map(({ id, revision }) => [id, revision]))
    this.#sweepAt = performance.now() + Math.max(CRASH_SWEEP_MS, count * CRASH_SWEEP_MS_PER_PLAN)
    return news.reverse()
  }
}
