import type { Services } from '../services.ts'
import type { HeldPlan } from './held-plan.ts'
import type { Sandbox } from './sandbox.ts'

/** One spell of ownership: from the command that takes a plan up until the plan is at rest, tidied and let go. */
export interface Tenure {
  readonly services: Services
  readonly held: HeldPlan
  readonly sandbox: Sandbox
  /** Resolves when every worker that has been started has wound down. */
  working: Promise<void>
  /** Settles what a crash left of another plan. */
  recoverOther(planId: string): Promise<unknown>
}
