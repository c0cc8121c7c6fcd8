import { addUsage, type Pool } from '../../machines/model/budget.ts'
import { type Plan, usageOf } from '../../machines/model/plan.ts'
import { descendantsOf } from '../plans/family.ts'
import type { Activity } from './activity.ts'

function hasBudget({ budget }: Plan): boolean {
  return Object.keys(budget).length > 0
}

/** Time is the holder's alone, since its children work while it waits. A step that another plan is in counts. */
function poolOf(activity: Activity, holder: Plan, descendants: Plan[]): Pool {
  const now = new Date(activity.services.clock.now()).toISOString()
  const pool = { planId: holder.id, budget: holder.budget, usage: usageOf(holder, now), steps: holder.nextStep }
  for (const stored of descendants) {
    const plan = stored.id === activity.plan.id ? activity.plan : stored
    pool.usage = addUsage(pool.usage, { ...plan.usage, durationMs: 0 })
    pool.steps += plan.nextStep + (plan !== activity.plan && plan.running && !plan.awaitsChildren ? 1 : 0)
  }
  return pool
}

async function familyPools(activity: Activity): Promise<Pool[]> {
  const { journal, store } = activity.services
  const ancestors = await Promise.all((activity.plan.parent?.ancestors ?? []).map((id) => journal.read(id)))
  const holders = [activity.plan, ...ancestors.map(({ body }) => body)].filter(hasBudget)
  return Promise.all(
    holders.map(async (holder) =>
      poolOf(
        activity,
        holder,
        (await descendantsOf(store, holder.id)).map(({ body }) => body),
      ),
    ),
  )
}

/** The budgets that a plan draws on: its own and its ancestors'. Only a plan with a family has anything to read. */
export function poolsOf(activity: Activity): Pool[] | Promise<Pool[]> {
  const { plan } = activity
  if (plan.parent || (plan.hasChildren && hasBudget(plan))) return familyPools(activity)
  return hasBudget(plan) ? [poolOf(activity, plan, [])] : []
}
