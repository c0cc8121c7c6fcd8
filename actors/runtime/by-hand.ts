import { PlanchartError } from '../../machines/model/errors.ts'
import { hasFailed, isFinal, type Plan } from '../../machines/model/plan.ts'
import { nextCommands } from '../../machines/plan/advice.ts'
import type { PlanScope } from '../activities/activity.ts'
import type { Services } from '../services.ts'

// Work that a person, or a program that is no step, does in the sandbox of a plan at rest.

const NAMED_FILES = 3

export function assertHasSandbox(plan: Plan, { planCommandLine }: Services): void {
  if (plan.project && plan.head && !isFinal(plan)) return
  const [next] = hasFailed(plan) ? [planCommandLine(plan.id)('retry')] : nextCommands(plan, planCommandLine)
  let why = `has no sandbox yet.${next ? ` Next: ${next}` : ''}`
  if (!plan.project) why = 'has no project, and so no sandbox.'
  else if (isFinal(plan)) why = `is ${plan.state}, and its sandbox is gone.`
  throw new PlanchartError('ILLEGAL_STATE', `Plan ${plan.id} ${why}`)
}

/** Says which files it changed, so that one checkpoint can be told from the next in a list. */
async function describeEdits({ workspace }: PlanScope, from: string, to: string): Promise<string> {
  const changes = await workspace.repository.changes(from, to)
  const [first] = changes
  if (!first) return 'Edited by hand'
  const isAlike = changes.every(({ status }) => status === first.status)
  const verb = isAlike ? { added: 'Added', deleted: 'Deleted', modified: 'Edited' }[first.status] : 'Changed'
  const named = changes.slice(0, NAMED_FILES).map(({ path }) => path)
  return `${verb} ${named.join(', ')}${changes.length > NAMED_FILES ? ` and ${changes.length - NAMED_FILES} more` : ''}`
}

export async function checkpoint(scope: PlanScope, label: string | undefined): Promise<void> {
  const { planActor, workspace } = scope
  if (label === 'base' || (label !== undefined && planActor.history.line.steps.find(label))) {
    const what = label === 'base' ? 'the first checkpoint' : 'a step'
    throw new PlanchartError('INVALID_INPUT', `"${label}" is the name of ${what}, so choose another label`)
  }
  const before = planActor.plan.head
  await workspace.saveEdits({ isInUse: true, labelOf: (from, to) => label ?? describeEdits(scope, from, to) })
  if (label === undefined || !before || planActor.plan.head?.id !== before.id) return
  const { id: parentId, revision, conflicts } = before
  planActor.send({
    type: 'CHECKPOINT',
    checkpoint: { kind: 'manual', stepIndex: null, label, parentId, revision, conflicts },
  })
}
