import { PlanchartError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { isAtRest, isLeftByHost } from '../../machines/model/plan.ts'
import type { PlanView } from '../../machines/plan/view.ts'
import { type Entry, IN_HAND, LEFT_BY_HOST } from '../../store/journal.ts'
import { entriesWith } from '../plans/listing.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { familyView } from './reports.ts'

export interface Recovery {
  /** Each as it is now, at rest. */
  resumed: PlanView[]
  /** Left `errored`, because they keep killing their host. A person can still resume them. */
  abandoned: PlanView[]
}

export async function recover(services: Services, router: PlanRouter): Promise<Recovery> {
  const recovery: Recovery = { resumed: [], abandoned: [] }
  const viewOf = ({ entry }: { entry: Entry }): Promise<PlanView> => familyView(services, router, entry)

  async function recoverOne(found: Entry): Promise<void> {
    if (!isAtRest((await router.read(found.id, found)).body)) return
    const { entry } = await router.perform(found.id, { name: 'adopt' })
    // A child is carried on by its parent.
    if (!isLeftByHost(entry.body) || entry.body.parent) return
    if (entry.body.crashes >= LIMITS.crashes) recovery.abandoned.push(await viewOf({ entry }))
    else recovery.resumed.push(await router.answer(found.id, { name: 'recover' }, viewOf))
  }

  const found = new Map<string, Entry>()
  for (const term of [IN_HAND, LEFT_BY_HOST]) {
    for await (const entry of entriesWith(services.store, [term])) found.set(entry.id, entry)
  }
  const outcomes = await Promise.allSettled([...found.values()].reverse().map(recoverOne))
  for (const outcome of outcomes) {
    if (outcome.status === 'fulfilled') continue
    // Another host got there first.
    const { reason } = outcome
    if (!(reason instanceof PlanchartError && ['PLAN_OWNED', 'ILLEGAL_STATE'].includes(reason.code))) throw reason
  }
  return recovery
}
