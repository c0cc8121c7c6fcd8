import type { Step } from './action.ts'
import type { JsonObject } from './json.ts'
import type { ApplyRequest, ProjectLink } from './plan.ts'

export interface Correction {
  decisionId: string
  mode: 'revert' | 'append'
  guidance: string
}

/** How a move that starts work is carried out. */
export interface Reach {
  /** Hand the work to the cluster's workers, and resolve as soon as that is on disk. */
  detach?: boolean
  /** Go on through this phase, whatever the automation profile would ask first. */
  through?: 'execute' | 'apply'
}

/** A checked call on a plan. It is plain data, so that it can be sent to the process that owns the plan. */
export type PlanCommand = Reach & Call

type Call =
  | { name: 'strategize' | 'resume' | 'sync' }
  /** With `stop`, it does not go on to apply, whatever the automation profile says. */
  | { name: 'execute'; stop?: true }
  | { name: 'apply'; request: ApplyRequest; expectedId?: string }
  | { name: 'retry'; reload: boolean; fromStart: boolean }
  | { name: 'pause'; now: boolean; keep: boolean }
  | { name: 'rollback'; checkpointId: string }
  | { name: 'replan' | 'cancel'; reason: string | undefined }
  | { name: 'extend'; steps: Step[] }
  | { name: 'prompt'; text: string }
  /** A prompt, and then the work that it calls for. */
  | { name: 'follow up'; text: string }
  | ({ name: 'correct' } & Correction)
  | { name: 'annotate'; details: JsonObject }
  | { name: 'relocate'; moved: ProjectLink['moved']; actionFile: string | null }
  /** A child offers its work, merged onto this checkpoint. */
  | { name: 'merge'; childId: string; onto: string; commit: string | null }
  /** Resume on behalf of a host that went away. */
  | { name: 'recover' }
  /** Pause, because this host is closing. */
  | { name: 'shut down'; now: boolean }
  /** Run a detached plan, as its worker. */
  | { name: 'take' }
  /** Only settle what a crash left. */
  | { name: 'adopt' }
  /** Only checkpoint the edits that were made by hand. */
  | { name: 'save' }

/** These leave a plan in the state that it is in, and so are done as soon as they are on disk. */
export function isNote({ name }: PlanCommand): boolean {
  return name === 'annotate' || name === 'prompt' || name === 'merge'
}

/** Whether it may be taken while the plan is at work. The others would start work, which only one owner may do. */
export function reachesOwner(command: PlanCommand): boolean {
  return isNote(command) || ['pause', 'rollback', 'replan', 'correct', 'cancel', 'shut down'].includes(command.name)
}

/** `adopt` and `take` only make sure that some process owns the plan, so an owned plan already satisfies them. */
export function seeksOwner({ name }: PlanCommand): boolean {
  return name === 'adopt' || name === 'take'
}
