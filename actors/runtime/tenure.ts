import type { Entry } from '../../store/journal.ts'
import type { Sandbox } from '../activities/workspace.ts'
import type { Services } from '../services.ts'
import type { PlanCommand } from './commands.ts'
import type { PlanActor } from './plan-actor.ts'

/** How a plan reaches other plans: its children, its parent, and one that is ahead of it in applying. */
export interface Host {
  read(planId: string, known?: Entry): Promise<Entry>
  perform(planId: string, command: PlanCommand): Promise<unknown>
  /** Lets another plan have this one's slot meanwhile, and then waits for one, unless the signal aborts. */
  withoutSlot<Value>(tenure: Tenure, signal: AbortSignal, wait: () => Promise<Value>): Promise<Value>
}

/** One spell of ownership: from the command that takes a plan up until the plan is at rest, tidied and let go. */
export interface Tenure {
  readonly services: Services
  readonly host: Host
  readonly held: PlanActor
  readonly sandbox: Sandbox
  /** Resolves when every worker that has been started has wound down. */
  working: Promise<void>
  wasAtWork: boolean
  /** It began with a reload, which is then passed on to children. */
  isReloaded: boolean
}
