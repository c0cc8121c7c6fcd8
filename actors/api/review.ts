import type { Plan } from '../../machines/model/plan.ts'
import { mayAdvance } from '../../machines/plan/guards.ts'
import { currentCommit, repositoryOf } from '../plans/files.ts'
import type { Services } from '../services.ts'
import type { ApplyOptions } from './apply.ts'

/** What a person has to know, besides the diff, before a plan's files are applied. */
export interface ApplyReview {
  /** Of the changes as they are now, edits made by hand included. It is for `expectFiles`, and null with no files. */
  fingerprint: string | null
  /** The paths that still hold the markers of a sync. */
  conflicts: string[]
  /** How the plan was last asked to apply, which is what a retry or a resume in apply does. */
  apply: ApplyOptions
  /** Whether carrying the plan on from here leads to apply unasked, by its profile or by the command that began it. */
  appliesUnasked: boolean
}

/** The end of a wait keeps the plan's goal. Any other move only finishes the phase. */
function appliesUnasked(plan: Plan): boolean {
  const isWaiting = plan.state === 'paused' && (plan.wait !== undefined || plan.wakeAt !== undefined)
  return mayAdvance({ ...plan, phase: 'execute', goal: isWaiting ? plan.goal : { phase: 'execute', stop: false } })
}

function optionsOf({ applyRequest: { mode, message, ...rest } }: Plan): ApplyOptions {
  return {
    ...structuredClone(rest),
    ...(mode.kind === 'no-commit' && { noCommit: true }),
    ...(mode.kind === 'branch' && { branch: mode.name }),
    ...(message !== null && { message }),
  }
}

export type ApplyTerms = Pick<ApplyReview, 'apply' | 'appliesUnasked'>

export function applyTerms(plan: Plan): ApplyTerms {
  return { apply: optionsOf(plan), appliesUnasked: appliesUnasked(plan) }
}

export async function review(services: Services, plan: Plan): Promise<ApplyReview> {
  const terms = applyTerms(plan)
  const [head, commit] = [plan.head, await currentCommit(services, plan)]
  if (!head?.revision || !commit) return { fingerprint: null, conflicts: [], ...terms }
  const repository = repositoryOf(services, plan)
  const [fingerprint, conflicts] = await Promise.all([
    repository.fingerprint({ base: head.revision.base, commit }),
    repository.withMarkers(commit, head.conflicts),
  ])
  return { fingerprint, conflicts, ...terms }
}
