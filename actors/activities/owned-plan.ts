import type { History } from '../../machines/model/history.ts'
import type { Plan } from '../../machines/model/plan.ts'
import type { Unstamped } from '../../machines/plan/events.ts'
import type { Entry } from '../../store/journal.ts'
import type { Owner } from '../../store/store.ts'
import type { PlanTrace } from '../tracing/plan-trace.ts'

/** Where events go, in order to reach the chart and then the disk. */
export interface Reporter {
  /** Throws if the chart does not take the event. */
  send(event: Unstamped): void
  /** Resolves when all that has been sent is on disk. */
  durable(): Promise<void>
}

/** A plan that this process owns. */
export interface OwnedPlan extends Reporter {
  /** As of the last event, which may not be on disk yet. */
  readonly plan: Plan
  /** As of the last commit, and so is the history. */
  readonly entry: Entry
  readonly history: History
  /** The warnings that were journaled while it was owned. */
  readonly warnings: string[]
  /** Who this process was when it took the plan up. */
  readonly owner: Owner
  readonly isDetached: boolean
  /** Why nothing more can be committed. */
  readonly failure: Error | undefined
  /** Set while an OpenTelemetry SDK is registered. */
  readonly trace: PlanTrace | undefined
  can(event: Unstamped): boolean
  /** Resolves as soon as the condition holds, or nothing more can happen. */
  until(condition: (plan: Plan) => boolean): Promise<void>
  /** Keeps other processes off the plan from now until it is released. */
  claim(): Promise<void>
  /** Gives the plan up as a crash would. */
  lose(error: Error): void
}

export function warn(reporter: Reporter, warnings: string[]): void {
  for (const message of warnings) reporter.send({ type: 'WARN', message })
}
