import { type AnyActorRef, createActor, fromCallback } from 'xstate'
import { planMachine } from '../../machines/plan/chart.ts'
import type { PlanEvent } from '../../machines/plan/events.ts'
import { createSupervisorMachine } from '../../machines/supervisor.ts'
import { type Job, startWork, unlessAborted } from '../activities/activity.ts'
import { apply } from '../activities/apply/project.ts'
import { execute } from '../activities/execute.ts'
import { gatherFacts } from '../activities/preflight.ts'
import { strategize } from '../activities/strategize.ts'
import type { Tenure } from './tenure.ts'

/** Gives plans their slots, in the order that they asked, and runs the chart of each one that has a slot. */
export class Supervisor {
  /** Started with the first plan, since a runtime that only reads needs none. */
  #actor: AnyActorRef | undefined
  readonly #concurrency: number
  readonly #running = new Map<string, Tenure>()
  readonly #freeSeats: string[] = []
  /** Each with what to do when its turn comes. */
  readonly #waiting = new Map<Tenure, () => void>()
  readonly #slots = new Set<Tenure>()

  constructor(concurrency: number) {
    this.#concurrency = concurrency
  }

  admit(tenure: Tenure): void {
    tenure.wasAtWork = true
    this.#waiting.set(tenure, () => this.#spawn(tenure))
    this.#fillSlots()
  }

  /** Stops the plan's chart, and with it any worker. */
  dismiss(tenure: Tenure): void {
    const { held } = tenure
    if (held.actor) {
      const seat = held.actor.id
      held.actor = undefined
      this.#actor?.send({ type: 'STOP', seat })
      this.#freeSeats.push(seat)
      this.#running.delete(held.plan.id)
    }
    this.#waiting.delete(tenure)
    this.#slots.delete(tenure)
    this.#fillSlots()
  }

  async withoutSlot<Value>(tenure: Tenure, signal: AbortSignal, wait: () => Promise<Value>): Promise<Value> {
    this.#slots.delete(tenure)
    this.#fillSlots()
    try {
      return await wait()
    } finally {
      if (!signal.aborted) {
        const turn = new Promise<void>((resolve) => this.#waiting.set(tenure, resolve))
        this.#fillSlots()
        await unlessAborted(turn, signal)
      }
    }
  }

  #fillSlots(): void {
    for (const [tenure, proceed] of this.#waiting) {
      if (this.#slots.size >= this.#concurrency) return
      this.#waiting.delete(tenure)
      this.#slots.add(tenure)
      proceed()
    }
  }

  #start(): AnyActorRef {
    const worker = (job: Job) =>
      fromCallback<PlanEvent, { planId: string }>(({ input }) => {
        const tenure = this.#running.get(input.planId)
        return tenure && startWork(tenure, job)
      })
    const actors = {
      gatherFacts: worker(gatherFacts),
      strategize: worker(strategize),
      execute: worker(execute),
      apply: worker(apply),
    }
    return createActor(createSupervisorMachine(planMachine.provide({ actors }))).start()
  }

  #spawn(tenure: Tenure): void {
    const { held } = tenure
    // It has been stopped while it waited, and is about to be dismissed.
    if (held.failure || held.plan.substate !== 'starting') return
    const seat = this.#freeSeats.pop() ?? String(this.#running.size)
    this.#running.set(held.plan.id, tenure)
    this.#actor ??= this.#start()
    this.#actor.send({ type: 'SPAWN', seat, plan: held.plan })
    const actor: AnyActorRef = this.#actor.getSnapshot().children[seat]
    actor.subscribe({ error: (error) => held.fail(error as Error) })
    held.actor = actor
    held.send({ type: 'ADMIT' })
  }
}
