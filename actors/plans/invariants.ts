import type { Invariant } from '../../machines/model/invariants.ts'
import type { Plan } from '../../machines/model/plan.ts'
import type { Definition } from '../../machines/model/records.ts'
import type { Services } from '../services.ts'

/** All that bear on a plan, before they are reconciled. A child also has whatever bears on its parent. */
export async function invariantsOf(services: Services, plan: Plan, definition: Definition): Promise<Invariant[]> {
  const { catalog, journal } = services
  const own = await catalog.invariants.bearingOn(plan, definition)
  if (!plan.parent) return own
  const parent = await journal.read(plan.parent.planId)
  const inherited = await invariantsOf(services, parent.body, (await journal.history(parent)).definition)
  return [
    ...new Map([...inherited, ...own].map((invariant) => [`${invariant.id} ${invariant.text}`, invariant])).values(),
  ]
}
