import { type Action, isBuiltIn, substanceOf } from '../../machines/model/action.ts'
import type { Revision } from '../../machines/model/files.ts'
import type { Goal } from '../../machines/model/plan.ts'
import { allows } from '../../machines/model/profiles.ts'
import type { PlannedStep } from '../../machines/model/records.ts'
import type { Outlook, StepStart } from '../../machines/plan/events.ts'
import { actorOf } from '../agents/registry.ts'
import type { Activity } from './activity.ts'
import { digestOf } from './digest.ts'
import { poolsOf } from './pools.ts'
import { needsSetup } from './setup.ts'

function validationsOf({ validateAt, validations }: Action, goal: Goal): Outlook['validations'] {
  if (validateAt === 'apply' && goal.validations !== 'only') return 'at apply'
  if (validations.length === 0) return 'none'
  return goal.validations === 'skip' ? 'at apply' : 'in execute'
}

/** What a person approves is the step with all that it will be run with. */
function show(activity: Activity, { added: _, ...step }: PlannedStep): StepStart['shown'] {
  const { plan, history } = activity
  if (!step.approval && allows(plan.profile.step, plan.confidence)) return undefined
  const { action, args } = history.definition
  const runner = isBuiltIn(step) ? { shell: step.shell ?? action.shell } : { actor: actorOf(step, action) }
  const shownArgs = Object.keys(args).length > 0 ? args : undefined
  const details = JSON.parse(JSON.stringify({ ...step, ...runner, args: shownArgs }), (_key, value) =>
    typeof value === 'string' ? activity.secrets.mask(value) : value,
  )
  return { details, digest: digestOf(substanceOf({ ...step, ...runner }), step.undo, args) }
}

/** What lies ahead of these files. A step that is running counts as finished, for it is about to be. */
export async function outlookOf(
  activity: Activity,
  next: PlannedStep | undefined,
  files: Revision | null,
): Promise<Outlook> {
  const { plan, history } = activity
  const { action } = history.definition
  const validations = validationsOf(action, plan.goal)
  if (!next) return { needsSetup: false, validations }
  const pools = (await poolsOf(activity)).map((pool) => ({ ...pool, steps: pool.steps + Number(plan.running) }))
  const step = {
    name: next.name,
    approval: next.approval,
    keepPartial: next.keepPartial,
    pools,
    shown: show(activity, next),
  }
  return { step, needsSetup: action.setup !== undefined && (await needsSetup(activity, files)), validations }
}
