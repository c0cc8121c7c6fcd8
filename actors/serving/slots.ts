import type { Plan } from '../../machines/model/plan.ts'
import type { Feed } from '../live/feed.ts'

/** At work, but only waiting: for a retry, the end of a short sleep, or its children, which need slots of their own. */
function needsNoSlot({ retryAt, wait, awaitsChildren, hasChildren, substate }: Plan): boolean {
  return retryAt !== null || wait?.since !== undefined || awaitsChildren || (hasChildren && substate === 'undoing')
}

/** Counts the plans that a server has taken on, so that it leaves in the store those that it has no room for. */
export class Slots {
  readonly #feed: Feed
  #free: number
  readonly #waiting = new Set<() => void>()

  constructor(feed: Feed, count: number) {
    this.#feed = feed
    this.#free = count
  }

  /** Resolves when there is room, or as soon as the signal aborts. */
  vacancy(signal: AbortSignal): Promise<void> {
    if (this.#free > 0 || signal.aborted) return Promise.resolve()
    return new Promise((resolve) => {
      const proceed = (): void => {
        this.#waiting.delete(proceed)
        signal.removeEventListener('abort', proceed)
        resolve()
      }
      this.#waiting.add(proceed)
      signal.addEventListener('abort', proceed)
    })
  }

  /** Takes a slot at once. Resolves as it gives that back: when the work has ended, or the plan only waits. */
  async hold(planId: string, work: () => Promise<void>): Promise<void> {
    let unfollow = (): void => {}
    const waits = new Promise<void>((resolve) => {
      unfollow = this.#feed.follow(planId, (notice) => {
        if (notice.kind === 'commit' && needsNoSlot(notice.entry.body)) resolve()
      })
    })
    this.#free--
    try {
      await Promise.race([waits, work()])
    } finally {
      unfollow()
      if (++this.#free > 0) for (const proceed of this.#waiting) proceed()
    }
  }
}
