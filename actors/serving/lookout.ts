import { type Entry, isDetached } from '../../store/journal.ts'
import { wakeBlocks } from '../../store/wake-index.ts'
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
const LOOK_AHEAD_MS = 2 * REVIEW_MS
const CRASH_SWEEP_MS = 1000
/** Many plans at work are swept less often, so that the sweep's load stays the same. */
const CRASH_SWEEP_MS_PER_PLAN = 2

/** Finds the plans that may need a server. Of all that are still waiting, it keeps only the earliest time. */
export class Lookout {
  readonly #services: Services
  readonly #crashTerms: string[]
  /** Wake times up to this one, by the runtime's clock, have been looked at. */
  #seenUntil = -Infinity
  /** No wake time after `#seenUntil` comes before this one. */
  #quietUntil = -Infinity
  /** False while no live process is known to have a plan, and nothing has been written since. */
  #mayCrash = true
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
    this.#mayCrash = true
    if (planId === null) this.review()
    else if (notice.kind === 'stale' && this.#changed.size <= MAX_READS) this.#changed.add(planId)
    else if (notice.kind === 'commit' && this.#takeNote(notice.entry)) this.remind(planId)
  }

  /** The next round reads this plan. */
  remind(planId: string): void {
    this.#reminders.add(planId)
  }

  /** The next round starts afresh. */
  review(): void {
    this.#reviewAt = 0
  }

  /** What has turned up since the last round. A plan may come twice. With no news and nothing due, it reads nothing. */
  async *round(): AsyncGenerator<Entry> {
    if (performance.now() >= this.#reviewAt) {
      this.#reviewAt = performance.now() + REVIEW_MS
      this.#seenUntil = this.#quietUntil = -Infinity
      this.#mayCrash = true
      this.#left.clear()
    }
    if (this.#mayCrash && performance.now() >= this.#sweepAt) yield* await this.#crashed()
    const isFlood = this.#changed.size > MAX_READS
    const ids = new Set([...this.#reminders, ...(isFlood ? [] : this.#changed)])
    this.#changed.clear()
    this.#reminders.clear()
    for (const planId of ids) {
      const entry = await this.#services.journal.find(planId)
      if (entry && this.#takeNote(entry)) yield entry
    }

    const now = this.#services.clock.now()
    if (!isFlood && now < this.#quietUntil) return
    this.#quietUntil = isFlood ? now : now + LOOK_AHEAD_MS
    yield* this.#dueBetween(Math.min(now, this.#seenUntil) - (isFlood ? LATE_MS : 0), now)
    this.#seenUntil = now
    if (!isFlood) await this.#lookAhead(now)
  }

  /** Gives whether the plan is due. If it will be later, the index is read then. */
  #takeNote({ body }: Entry): boolean {
    if (isDue(body, this.#services.clock.now())) return true
    this.#expect(body.wakeAt)
    return false
  }

  #expect(wakeAt = Infinity): void {
    this.#quietUntil = Math.min(this.#quietUntil, wakeAt)
  }

  async *#dueBetween(since: number, now: number): AsyncGenerator<Entry> {
    for (const { term } of wakeBlocks(since, now)) {
      for await (const entry of entriesWith(this.#services.store, [term])) {
        const { wakeAt = Infinity } = entry.body
        if (wakeAt > now) this.#expect(wakeAt)
        else if (wakeAt > since) yield entry
      }
    }
  }

  /** Finds the first block after this second that has a plan in it. */
  async #lookAhead(now: number): Promise<void> {
    for (const { term, startMs } of wakeBlocks(now + 1000, now + LOOK_AHEAD_MS)) {
      const { plans, damaged } = await this.#services.store.list({ terms: [term], limit: 1 })
      if (plans.length + damaged.length > 0) return this.#expect(startMs)
    }
  }

  /** Oldest first. No notice tells of a death, so the plans at work have to be listed. */
  async #crashed(): Promise<Entry[]> {
    const { store } = this.#services
    const isAlive = new Map([[store.self.token, true]])
    const left = new Map<string, Entry>()
    let count = 0
    this.#mayCrash = false
    for (const term of this.#crashTerms) {
      for await (const entry of entriesWith(store, [term])) {
        const { owner } = entry
        count++
        // The cluster's own sweep puts these back in its queue.
        if (isDetached(entry)) continue
        if (owner && !isAlive.has(owner.token)) isAlive.set(owner.token, await store.isAlive(owner))
        if (!owner || !isAlive.get(owner.token)) left.set(entry.id, entry)
        else this.#mayCrash = true
      }
    }
    const news = [...left.values()].filter(({ id, revision }) => this.#left.get(id) !== revision)
    this.#left = new Map([...left.values()].map(({ id, revision }) => [id, revision]))
    this.#sweepAt = performance.now() + Math.max(CRASH_SWEEP_MS, count * CRASH_SWEEP_MS_PER_PLAN)
    return news.reverse()
  }
}
