import { isAtRest, type Plan } from '../../machines/model/plan.ts'
import { Supervisor } from '../../machines/supervisor.ts'
import type { Clock } from '../clock.ts'
import type { PlanActor } from './plan-actor.ts'

/** What the scheduler knows of one plan. */
interface Place {
  /** The plan when it was last looked at. */
  seen: Plan
  timer?: unknown
  /** What is to happen when it gets a slot. */
  onSlot: (() => void)[]
  unsubscribe(): void
}

/** What a plan at work is waiting for, as one bit each. */
function waitsOf({ retryAt, awaitsChildren, wait, substate, hasChildren }: Plan): number {
  // Children that owe undos need slots of their own.
  const isOnChildren = awaitsChildren || (hasChildren && substate === 'undoing')
  return (retryAt === null ? 0 : 1) + (isOnChildren ? 2 : 0) + (wait?.since === undefined ? 0 : 4)
}

/** Gives plans their slots and wakes them at their deadlines. Whatever waits holds no slot. */
export class Scheduler {
  readonly #clock: Clock
  readonly #supervisor: Supervisor<PlanActor>
  readonly #places = new Map<PlanActor, Place>()

  constructor(clock: Clock, slots: number) {
    this.#clock = clock
    this.#supervisor = new Supervisor(slots)
  }

  /** Sees to a plan from now until it is at rest. */
  admit(planActor: PlanActor): void {
    const unsubscribe = planActor.subscribe(() => this.#follow(planActor))
    this.#places.set(planActor, { seen: planActor.plan, onSlot: [], unsubscribe })
    this.#follow(planActor)
  }

  has(planActor: PlanActor): boolean {
    return this.#places.has(planActor)
  }

  /** Never resolves for a plan that stops first. */
  takeSlot(planActor: PlanActor): Promise<void> {
    return new Promise((resolve) => this.#withSlot(planActor, resolve))
  }

  #follow(planActor: PlanActor): void {
    const { plan, failure } = planActor
    const place = this.#places.get(planActor)
    if (!place) return
    if (failure || isAtRest(plan)) return this.#dismiss(planActor, place)
    const { seen } = place
    place.seen = plan
    if (plan.retryAt !== seen.retryAt) this.#setTimer(planActor, place, plan.retryAt)
    const [before, now] = [waitsOf(seen), waitsOf(plan)]
    if (now !== before && now !== 0 && place.onSlot.length === 0) this.#release(planActor)
    if (plan.substate === 'starting' && place.onSlot.length === 0) {
      this.#withSlot(planActor, () => {
        // A move back may have taken it to `undoing` while it waited.
        if (planActor.plan.substate === 'starting') planActor.send({ type: 'ADMIT' })
      })
    }
  }

  #setTimer(planActor: PlanActor, place: Place, deadline: number | null): void {
    if (place.timer !== undefined) this.#clock.clearTimeout(place.timer)
    const wake = (): void => {
      if (planActor.plan.retryAt === deadline) planActor.send({ type: 'WAKE' })
    }
    place.timer =
      deadline === null
        ? undefined
        : this.#clock.setTimeout(() => this.#withSlot(planActor, wake), Math.max(0, deadline - this.#clock.now()))
  }

  #withSlot(planActor: PlanActor, proceed: () => void): void {
    const place = this.#places.get(planActor)
    if (place && this.#supervisor.request(planActor)) proceed()
    else place?.onSlot.push(proceed)
  }

  #release(planActor: PlanActor): void {
    const next = this.#supervisor.release(planActor)
    const waiting = (next && this.#places.get(next)?.onSlot.splice(0)) ?? []
    for (const proceed of waiting) proceed()
  }

  #dismiss(planActor: PlanActor, place: Place): void {
    place.unsubscribe()
    this.#places.delete(planActor)
    this.#setTimer(planActor, place, null)
    this.#release(planActor)
  }
}
