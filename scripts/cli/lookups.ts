import { userInfo } from 'node:os'
import type { PlanHandle, PlanView, RetryOptions, UndoReport, UseOptions } from '../../index.ts'
import { approvalLines, heldStepLines } from './render/approval.ts'
import { familyTree, type Relative } from './render/plan.ts'
import { bold, dim, type Text, visible } from './render/text.ts'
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

/** A plan that is found by its key stays as it was made, which must not pass in silence. */
export async function warnOfKept(
  session: Session,
  plan: PlanHandle,
  asked: UseOptions & { action?: string },
): Promise<void> {
  const kept = asked.key === undefined ? [] : await (await session.runtime()).plans.differences(plan, asked)
  if (kept.length === 0) return
  const remedy = 'What you gave differs, and is ignored. For a new plan, use another key.'
  session.warn(`Plan ${plan.id} already has this key, and keeps its own ${kept.join(', ')}. ${remedy}`)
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

/** The step with the outputs that it names in `from`, since it will act on them. */
async function withSources(plan: PlanHandle, step: Record<string, unknown>): Promise<Record<string, unknown>> {
  if (!Array.isArray(step.from)) return step
  const outputs = new Map<string, unknown>(step.from.map((name) => [name, null]))
  for await (const { name, output } of plan.streamSteps()) if (outputs.has(name)) outputs.set(name, output)
  return { ...step, from: Object.fromEntries(outputs) }
}

interface Request {
  lines: Text[]
  nextCommands: string[]
}

/** The first approval that a parent's descendants wait for, in place of the advice to resume them unseen. */
async function requestBelow(session: Session, { childPlans, nextCommands }: PlanView): Promise<Request> {
  for (const { planId, name } of childPlans.filter(({ state }) => state === 'paused')) {
    const child = await session.plan(planId)
    const request = await openRequest(session, child, await child.status())
    if (request.lines.length === 0) continue
    const title = ['Child ', bold(visible(name)), ' waits for approval.']
    return { lines: [title, ...request.lines], nextCommands: request.nextCommands }
  }
  return { lines: [], nextCommands }
}

/** All that a person is asked to approve, and the commands that count for just that. */
export async function openRequest(session: Session, plan: PlanHandle, view: PlanView): Promise<Request> {
  const { state, waitingFor, nextCommands } = view
  if (state === 'paused' && waitingFor?.reason === 'children') return requestBelow(session, view)
  if (waitingFor?.reason !== 'approval') return { lines: [], nextCommands }
  const { requestId, details, step } = waitingFor
  const name = await approvalName(plan, requestId)
  if (name !== undefined) return { lines: approvalLines(name, details), nextCommands }
  const runtime = await session.runtime()
  return {
    lines: heldStepLines(await withSources(plan, Object(details ?? (await stepAt(plan, step))))),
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
