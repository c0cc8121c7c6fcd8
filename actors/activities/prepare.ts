import type { Report } from '../../machines/plan/events.ts'
import type { Activity } from './activity.ts'
import { dropCalls, dueDrop } from './calls/drop.ts'
import { checkSnapshot } from './leaks.ts'
import { outlookOf } from './outlook.ts'
import { warn } from './owned-plan.ts'
import { setUp, setUpMidway } from './setup.ts'
import { startingPoint } from './snapshots.ts'

async function takeBase(activity: Activity): Promise<void> {
  const place = { kind: 'base', stepIndex: null, label: 'Before the first step', parentId: null } as const
  const { commit, branch, warnings = [] } = activity.plan.project ? await startingPoint(activity) : {}
  if (commit !== undefined && !activity.plan.parent) await checkSnapshot(activity, commit)
  warn(activity, warnings)
  const revision = commit === undefined ? null : { commit, base: commit }
  activity.send({ type: 'CHECKPOINT', checkpoint: { revision, conflicts: [], branch, ...place } })
}

/** Makes the sandbox hold the last live checkpoint and its dependencies. The first time, it takes that checkpoint. */
export async function prepare(activity: Activity): Promise<Report> {
  if (!activity.plan.head) await takeBase(activity)
  const drop = dueDrop(activity)
  if (drop) return dropCalls(activity, drop)
  await activity.workspace.open(activity)
  const { plan, history } = activity
  const next = history.line.steps.at(plan.nextStep)
  if (next) await setUpMidway(activity)
  // A plan with no steps yet is set up for the person or the prompt that comes next.
  else if (plan.totalSteps === 0) await setUp(activity)
  return { type: 'PREPARED', outlook: await outlookOf(activity, next, plan.head?.revision ?? null) }
}
