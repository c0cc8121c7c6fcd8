import type { PlanHandle, PlanView } from '../../index.ts'
import { familyTree, type Relative } from './render/plan.ts'
import { bold, dim, linesOf, quoted, type Text } from './render/text.ts'
import type { Session } from './session.ts'

const MAX_CHILDREN = 30

/** The step that waits for approval, so that a person sees what they would approve. */
export async function heldStep(plan: PlanHandle, { waitingFor }: PlanView): Promise<Text[]> {
  if (waitingFor?.reason !== 'approval') return []
  for await (const { index, name, run, prompt } of plan.streamSteps()) {
    if (index !== waitingFor.step) continue
    const does = run ?? prompt
    return [['The step is ', bold(name), does && ':'], ...(does ? linesOf(does).map(quoted) : [])]
  }
  return []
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
