import { setTimeout as sleep } from 'node:timers/promises'
import type { Outcome, PlanHandle } from '../../index.ts'

/** How long a request may be held open. */
export interface Patience {
  seconds: number
  /** Aborts when the client gives the request up. The work goes on. */
  signal: AbortSignal
  /** Tells the client that the request is alive. */
  onProgress(this: void, seconds: number): void
}

const PROGRESS_MS = 5000

/** Undefined if patience ran out first. `work` gets a signal that then aborts. */
async function within<Value>(
  { seconds, signal, onProgress }: Patience,
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value | undefined> {
  const over = new AbortController()
  const either = AbortSignal.any([signal, over.signal])
  let ticks = 0
  const ticker = setInterval(() => onProgress((++ticks * PROGRESS_MS) / 1000), PROGRESS_MS)
  try {
    const timedOut = sleep(seconds * 1000, undefined, { signal: either }).catch(() => undefined)
    return await Promise.race([timedOut, work(either)])
  } finally {
    clearInterval(ticker)
    over.abort()
  }
}

/** The moves that have outlasted the requests that began them. */
export class Jobs {
  readonly #running = new Map<Promise<void>, string>()
  readonly #news = new Map<string, string[]>()

  /** Gives the move's outcome, if it comes in time. Otherwise the move goes on, and what it has to say becomes news. */
  async start<Report extends Outcome>(
    plan: PlanHandle,
    move: Promise<Report>,
    patience: Patience,
  ): Promise<Report | undefined> {
    const outcome = await within(patience, () => move)
    if (outcome) return outcome
    const job: Promise<void> = move
      .then(
        ({ warnings }) => warnings,
        (error: Error) => [`An earlier request has failed: ${error.message}`],
      )
      .then((news) => {
        this.#running.delete(job)
        this.addNews(plan, news)
      })
    this.#running.set(job, plan.id)
    return undefined
  }

  /** Until the plan is at rest, whichever process runs it. */
  async wait(plan: PlanHandle, patience: Patience): Promise<void> {
    await within(patience, async (signal) => {
      await Promise.all(this.#of(plan))
      await plan.wait({ signal })
    })
  }

  has(plan: PlanHandle): boolean {
    return this.#of(plan).length > 0
  }

  /** For the next answer about this plan. */
  addNews(plan: PlanHandle, news: string[]): void {
    if (news.length > 0) this.#news.set(plan.id, [...this.takeNews(plan), ...news])
  }

  takeNews({ id }: PlanHandle): string[] {
    const news = this.#news.get(id) ?? []
    this.#news.delete(id)
    return news
  }

  #of({ id }: PlanHandle): Promise<void>[] {
    return [...this.#running].flatMap(([job, planId]) => (planId === id ? [job] : []))
  }
}
