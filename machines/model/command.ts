import type { Step } from './action.ts'
import type { Json, JsonObject } from './json.ts'
import type { ApplyRequest, ProjectLink } from './plan.ts'
import type { Verdict } from './waits.ts'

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
  /** With false, it stops after execute at the latest, also if the profile or an earlier command would have it applied. */
  mayApply?: boolean
}

/** A checked call on a plan. It is plain data, so that it can be sent to the process that owns the plan. */
export type PlanCommand = Reach &
  Call & {
    /** With false, a move back skips the undos. */
    undo?: boolean
    /** The fingerprint of the files that were reviewed. */
    expectFiles?: string
    /** How to apply, if `through` leads that far. */
    apply?: ApplyRequest
  }

type Call =
  | { name: 'strategize' | 'sync' | 'validate' }
  /** `request` is the approval or the question that the caller saw. `now` ends a sleep. */
  | { name: 'resume'; request?: string; now?: boolean; by?: string }
  | ({ name: 'decide'; request?: string } & Verdict)
  | { name: 'signal'; signal: string; payload: Json; signalId: string | null }
  /** Carry the plan on towards its last goal, if what it waits for has come. */
  | { name: 'wake' }
  /** With `stop`, it does not go on to apply, whatever the automation profile says. */
  | { name: 'execute'; stop?: true }
  | { name: 'apply'; request: ApplyRequest; expectedId?: string }
  /** `isOutdated`: it began under another version of an actor, so it may be reloaded from a pause too. */
  | { name: 'retry'; reload: boolean; isOutdated?: boolean; fromStart: boolean; fresh?: boolean }
  | { name: 'pause'; now: boolean; keep: boolean }
  | { name: 'rollback'; checkpointId: string }
  | { name: 'replan' | 'cancel'; reason?: string }
  | { name: 'extend'; steps: Step[] }
  /** `expected` is the digest of the steps that the caller started from. */
  | { name: 'edit'; steps: Step[]; expected: string }
  /** Make the sandbox, and run no step or validation. */
  | { name: 'open' }
  | { name: 'checkpoint'; label?: string }
  | { name: 'prompt'; text: string; request?: string }
  /** A prompt, and then the work that it calls for. */
  | { name: 'follow up'; text: string; request?: string }
  | ({ name: 'correct' } & Correction)
  /** On an applied plan: another has been made to undo it; and that one has run the undo of a step. */
  | { name: 'take back'; planId: string }
  | { name: 'mark undone'; step: string; planId: string; deeds: string[] }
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

/** The commands that move a plan, and that the chart has to allow. */
export const MOVES = [
  'strategize',
  'execute',
  'apply',
  'retry',
  'resume',
  'pause',
  'rollback',
  'replan',
  'sync',
  'cancel',
  'extend',
  'prompt',
  'correct',
  'edit',
  'validate',
] as const
export type Move = (typeof MOVES)[number]

interface Traits {
  /** The move that the chart must allow. Bookkeeping needs none. */
  move?: Move
  /**
   * What becomes of it if the plan is at work. One that `stops` is done when the plan is at rest, and one that `notes` as
   * soon as it is on disk. One that `seeks` only wants the plan to have an owner. The others would start work, which
   * only one owner may do, so they are refused.
   */
  atWork?: 'stops' | 'notes' | 'seeks'
}

export const COMMANDS: Record<PlanCommand['name'], Traits> = {
  strategize: { move: 'strategize' },
  execute: { move: 'execute' },
  apply: { move: 'apply' },
  retry: { move: 'retry' },
  resume: { move: 'resume' },
  recover: { move: 'resume' },
  sync: { move: 'sync' },
  extend: { move: 'extend' },
  edit: { move: 'edit' },
  validate: { move: 'validate' },
  open: {},
  checkpoint: {},
  'follow up': { move: 'execute' },
  pause: { move: 'pause', atWork: 'stops' },
  rollback: { move: 'rollback', atWork: 'stops' },
  replan: { move: 'replan', atWork: 'stops' },
  correct: { move: 'correct', atWork: 'stops' },
  cancel: { move: 'cancel', atWork: 'stops' },
  'shut down': { atWork: 'stops' },
  prompt: { move: 'prompt', atWork: 'notes' },
  'take back': { atWork: 'notes' },
  'mark undone': { atWork: 'notes' },
  annotate: { atWork: 'notes' },
  merge: { atWork: 'notes' },
  adopt: { atWork: 'seeks' },
  take: { atWork: 'seeks' },
  signal: { atWork: 'notes' },
  wake: { atWork: 'seeks' },
  decide: {},
  relocate: {},
  save: {},
}

export function isNote({ name }: PlanCommand): boolean {
  return COMMANDS[name].atWork === 'notes'
}

export function seeksOwner({ name }: PlanCommand): boolean {
  return COMMANDS[name].atWork === 'seeks'
}

export function reachesOwner(command: PlanCommand): boolean {
  return isNote(command) || COMMANDS[command.name].atWork === 'stops'
}
