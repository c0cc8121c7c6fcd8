import type { PlanHandle, WatchEvent } from '../../index.ts'
import { Progress } from './render/progress.ts'
import type { Session } from './session.ts'

/** Shows one plan's work on stderr as it happens, and starts a follower for each of its children. */
export class Follower {
  readonly progress: Progress
  readonly #session: Session
  readonly #plan: PlanHandle
  /** The names that lead down to it, from the plan that the command moves. */
  readonly #path: string[]
  readonly #children = new Map<string, Follower>()
  readonly #watch = new AbortController()
  readonly #following: Promise<void>
  #seen: number
  #isOver = false
  #waiters: (() => void)[] = []

  private constructor(session: Session, plan: PlanHandle, path: string[], after: number, totalSteps: number) {
    this.progress = new Progress(session.stderr, totalSteps, path.join('/'))
    this.#session = session
    this.#plan = plan
    this.#path = path
    this.#seen = after
    // Whatever breaks the watch breaks the move as well, and is reported from there.
    this.#following = this.#follow()
      .catch(() => {})
      .finally(() => {
        this.#isOver = true
        this.#wake()
      })
  }

  /** Follows from now on, with the children that an earlier try left unfinished. */
  static async start(session: Session, plan: PlanHandle, path: string[] = []): Promise<Follower> {
    const { totalSteps, childPlans } = await plan.status()
    const follower = new Follower(session, plan, path, plan.sequence, totalSteps)
    for (const { planId, name } of childPlans) {
      follower.#children.set(planId, await Follower.start(session, await session.plan(planId), [...path, name]))
    }
    return follower
  }

  /** Resolves when all that has happened so far has been shown. */
  async catchUp(): Promise<void> {
    if (!this.#isOver && this.#path.length > 0) await this.#plan.status().catch(() => {})
    const { sequence } = this.#plan
    while (!this.#isOver && this.#seen < sequence) await new Promise<void>((wake) => this.#waiters.push(wake))
    await this.#catchUpChildren()
  }

  async stop(): Promise<void> {
    this.#watch.abort()
    await this.#following
    await Promise.all([...this.#children.values()].map((child) => child.stop()))
    this.progress.end()
  }

  async #follow(): Promise<void> {
    for await (const event of this.#plan.watch({ after: this.#seen, tries: true, signal: this.#watch.signal })) {
      await this.#take(event)
      if ('sequence' in event) this.#seen = event.sequence
      this.#wake()
      await this.#session.stderr.flushed()
    }
  }

  async #take(event: WatchEvent): Promise<void> {
    // A step's children tell their stories before the step's own ends.
    if (event.type === 'step.completed' || event.type === 'error.recorded') await this.#catchUpChildren()
    if (event.type === 'decision.created' && event.decisionType === 'subplan_spawn') await this.#followNewChildren()
    if (event.type !== 'plan.warning') this.progress.show(event)
    else if (this.#path.length === 0) this.#session.warn(event.message)
    else if (this.#session.working.has(this.#plan)) this.#session.warn(`${this.#path[0]}: ${event.message}`)
    // A child does not repeat what has been said of the whole family.
    else if (!this.#session.messages.some(({ text }) => text === event.message)) this.progress.show(event)
  }

  async #followNewChildren(): Promise<void> {
    for (const { planId, name } of (await this.#plan.status()).childPlans) {
      if (this.#children.has(planId)) continue
      const child = await this.#session.plan(planId)
      this.#children.set(planId, new Follower(this.#session, child, [...this.#path, name], 0, 0))
    }
  }

  async #catchUpChildren(): Promise<void> {
    await Promise.all([...this.#children.values()].map((child) => child.catchUp()))
  }

  #wake(): void {
    for (const wake of this.#waiters.splice(0)) wake()
  }
}
