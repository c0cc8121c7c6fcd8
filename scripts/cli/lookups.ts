import { userInfo } from 'node:os'
import type { PlanHandle, PlanView, RetryOptions, UndoReport } from '../../index.ts'
import { approvalLines, heldStepLines } from './render/approval.ts'
import { familyTree, type Relative } from './render/plan.ts'
import { dim, type Text } from './render/text.ts'
import type { Session } from './session.ts'

const MAX_CHILDREN = 30

/** Who is at the keyboard. */
export function userName(): string {
  try {
    return userInfo().username
  } catch {
    // A container may run under an id that has no name.
    return `uid ${process.getuid?.()}`
  }
}

/** The name that a step gave its `ctx.approval`. A held step has none. */
async function approvalName(plan: PlanHandle, requestId: string | null): Promise<string | undefined> {
  for await (const event of plan.streamEvents()) {
    if (event.type === 'wait.opened' && event.requestId === requestId) return event.name
  }
  return undefined
}

/** A step that the first release held has no details on record. */
async function stepAt(plan: PlanHandle, wanted: number | null): Promise<object> {
  for await (const { index, name, run, prompt, input } of plan.streamSteps()) {
    if (index === wanted) return { name, run, prompt, input }
  }
  return {}
}

/** All that a person is asked to approve, and the commands that count for just that. */
export async function openRequest(
  session: Session,
  plan: PlanHandle,
  { waitingFor, nextCommands }: PlanView,
): Promise<{ lines: Text[]; nextCommands: string[] }> {
  if (waitingFor?.reason !== 'approval') return { lines: [], nextCommands }
  const { requestId, details, step } = waitingFor
  const name = await approvalName(plan, requestId)
  if (name !== undefined) return { lines: approvalLines(name, details), nextCommands }
  const runtime = await session.runtime()
  return {
    lines: heldStepLines(Object(details ?? (await stepAt(plan, step)))),
    nextCommands: ['approve', 'reject'].map((verb) =>
      runtime.commandLine('plan', verb, plan.id, '--request', String(requestId)),
    ),
  }
}

/** A retry undoes all the steps with `fromStart`, and with `fresh` the calls and children of the unfinished one. */
export async function undosOfRetry(plan: PlanHandle, { fromStart, fresh, undo }: RetryOptions): Promise<UndoReport[]> {
  if (undo === false || !(fromStart || fresh)) return []
  const { checkpoints } = await plan.checkpoints()
  const target = checkpoints.findLast(
    ({ kind, superseded }) => !superseded && (kind === 'base' || (kind === 'step' && !fromStart)),
  )
  const undos = target ? (await plan.rollback(target.checkpointId, { dryRun: true })).undos : []
  return undos.filter(({ calls, planId }) => fromStart || calls > 0 || planId !== plan.id)
}

/** A plan's descendants, as a tree. Of a large brood it leaves out those that have ended first. */
export async function descendants(session: Session, view: PlanView): Promise<Text[]> {
  let omitted = 0

  async function childrenOf({ childPlans }: PlanView): Promise<Relative[]> {
    const open = childPlans.filter(({ state }) => state !== 'applied' && state !== 'cancelled')
    const shown = childPlans.length > MAX_CHILDREN ? open.slice(0, MAX_CHILDREN) : childPlans
    omitted += childPlans.length - shown.length
    return Promise.all(
      shown.map(async ({ planId, name }) => {
        const plan = await (await session.plan(planId)).status()
        return { name, plan, children: await childrenOf(plan) }
      }),
    )
  }

  const tree = familyTree(await childrenOf(view))
  return omitted > 0 ? [...tree, dim(`and ${omitted} more, which --format json lists`)] : tree
}
