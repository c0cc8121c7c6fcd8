import type { Reach } from '../../machines/model/command.ts'
import type { PlanView } from '../../machines/plan/view.ts'

/** The plan where a call left it, and what was worth a warning on the way. */
export interface Outcome extends PlanView {
  warnings: string[]
}

export interface Reviewed {
  /** Refuse unless the changes, edits made by hand included, still have this fingerprint from `review()`. */
  expectFiles?: string
}

export interface CorrectOptions {
  /** `revert` goes back to just before the decision. `append` keeps everything, and adds steps. */
  mode: 'revert' | 'append'
  guidance: string
  /** With false, the undos are skipped. */
  undo?: boolean
  /** Only report what would be lost. */
  dryRun?: boolean
}

export interface RetryOptions extends Reach, Reviewed {
  /** Take the action's current definition, from its file if it came from one, and its actors' versions. */
  reload?: boolean
  /** Roll back to before the first step, and run them all again. */
  fromStart?: boolean
  /** Drop the unfinished step's recorded calls, so that it makes them again. */
  fresh?: boolean
  /** With false, the undos are skipped. */
  undo?: boolean
}

export interface VerdictOptions extends Pick<Reach, 'detach' | 'mayApply'> {
  /** The `requestId` that was shown. The call is refused if another is open by now. */
  request?: string | undefined
  /** Who it was, for the journal. */
  by?: string | undefined
}

export interface ResumeOptions extends Reach, VerdictOptions, Reviewed {
  /** End a sleep. */
  now?: boolean
}
