import { LISTED_STEPS } from '../../machines/model/history.ts'
import type { ActivityName } from '../../machines/model/plan.ts'
import type { Report } from '../../machines/plan/events.ts'
import type { Activity, PlanScope } from './activity.ts'
import { validateCandidate } from './apply/candidate.ts'
import { lock } from './apply/lock.ts'
import { mergeWithParent, offer } from './apply/parent.ts'
import { commit, mergeWithProject } from './apply/project.ts'
import { gatherFacts } from './preflight.ts'
import { prepare } from './prepare.ts'
import { runStep } from './step.ts'
import { strategize } from './strategize.ts'
import { undo } from './undo.ts'
import { validate } from './validate.ts'

/** What each activity does. It gives the one report that ends it, and what it throws is reported as `FAILED`. */
export const ACTIVITIES: Record<ActivityName, (activity: Activity) => Promise<Report>> = {
  checking: gatherFacts,
  strategizing: strategize,
  preparing: prepare,
  stepping: runStep,
  validating: (activity) => (activity.phase === 'apply' ? validateCandidate : validate)(activity),
  locking: lock,
  merging: (activity) => (activity.plan.parent ? mergeWithParent : mergeWithProject)(activity),
  offering: offer,
  committing: commit,
  undoing: undo,
  restoring: ({ workspace }) => workspace.tidy().then(() => ({ type: 'RESTORED' })),
}

/** Whether an activity only works out its report: it touches no file, and neither runs the host's code nor tells it a thing. */
export function staysInside({ services, planActor }: PlanScope, name: ActivityName): boolean {
  const { action } = planActor.history.definition
  if (services.env) return false
  if (name === 'strategizing') return action.strategyActor === LISTED_STEPS
  return name === 'preparing' && !planActor.plan.project && !action.setup
}
