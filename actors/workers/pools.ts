import { addUsage, type Pool } from '../../machines/budget.ts'
import { type Plan, usageOf } from '../../machines/plan.ts'
import { descendantsOf } from '../owner/family.ts'
import type { Work } from './work.ts'

function hasBudget({ budget }: Plan): boolean {
  return Object.keys(budget).length > 0
}

/** Time is the holder's alone, since its children work while it waits. A step that another plan is in counts. */
function poolOf(work: Work, holder: Plan, descendants: Plan[]): Pool {
  const now = new Date(work.services.clock.now()).toISOString()
  const pool = { planId: holder.id, budget: holder.budget, usage: usageOf(holder, now), steps: holder.nextStep }
  for (const stored of descendants) {
    const plan = stored.id === work.plan.id ? work.plan : stored
    pool.usage = addUsage(pool.usage, { ...plan.usage, durationMs: 0 })
    pool.steps += plan.nextStep + (plan !== work.plan && plan.running && !plan.awaitsChildren ? 1 : 0)
  }
  return pool
}

async function familyPools(work: Work): Promise<Pool[]> {
  const { journal, store } = work.services
  const ancestors = await Promise.all((work.plan.parent?.ancestors ?? []).map((id) => journal.read(id)))
  const holders = [work.plan, ...ancestors.map(({ body }) => body)].filter(hasBudget)
  return Promise.all(
    holders.map(async (holder) =>
      poolOf(
        work,
        holder,
        (await descendantsOf(store, holder.id)).map(({ body }) => body),
      ),
    ),
  )
}

/** The budgets that a plan draws on: its own and its ancestors'. Only a plan with a family has anything to read. */
export function poolsOf(work: Work): Pool[] | Promise<Pool[]> {
  const { plan } = work
  if (plan.parent || (plan.hasChildren && hasBudget(plan))) return familyPools(work)
  return hasBudget(plan) ? [poolOf(work, plan, [])] : []
}
