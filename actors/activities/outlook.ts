import type { Action } from '../../machines/model/action.ts'
import type { Revision } from '../../machines/model/files.ts'
import type { PlannedStep } from '../../machines/model/records.ts'
import type { Outlook } from '../../machines/plan/events.ts'
import type { Activity } from './activity.ts'
import { poolsOf } from './pools.ts'
import { needsSetup } from './setup.ts'

function validationsOf({ validateAt, validations }: Action): Outlook['validations'] {
  if (validateAt === 'apply') return 'at apply'
  return validations.length > 0 ? 'in execute' : 'none'
}

/** What lies ahead of these files. A step that is running counts as finished, for it is about to be. */
export async function outlookOf(
  activity: Activity,
  next: PlannedStep | undefined,
  files: Revision | null,
): Promise<Outlook> {
  const { plan, history } = activity
  const { action } = history.definition
  const validations = validationsOf(action)
  if (!next) return { needsSetup: false, validations }
  const pools = (await poolsOf(activity)).map((pool) => ({ ...pool, steps: pool.steps + Number(plan.running) }))
  const step = { name: next.name, approval: next.approval, keepPartial: next.keepPartial, pools }
  return { step, needsSetup: action.setup !== undefined && (await needsSetup(activity, files)), validations }
}
