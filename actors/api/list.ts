import { isFinal, STATES, type State } from '../../machines/model/plan.ts'
import type { PlanView } from '../../machines/plan/view.ts'
import { type Entry, type Filter, IN_HAND, termsOf } from '../../store/journal.ts'
import type { Damage } from '../../store/store.ts'
import { loadInput } from '../input/load.ts'
import { entriesWith } from '../plans/listing.ts'
import { withTitle } from '../plans/view.ts'
import { projectsAround } from '../plans/whereabouts.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { currentView } from './reports.ts'

export interface ListOptions extends Omit<Filter, 'state'> {
  /** `'open'` is every state but `applied` and `cancelled`. */
  state?: State | 'open'
  /** Only the plans of the project that this folder is in. */
  folder?: string
  /** A regular expression to find, in any letter case, in a plan's title, action or id. */
  pattern?: string
  limit?: number
  /** Only plans older than the one with this whole id, for paging. */
  before?: string
}

export interface PlanList {
  /** Newest first. */
  plans: PlanView[]
  /** Plans that may have matched, and cannot be read. */
  damaged: Damage[]
}

const OPEN_STATES = STATES.filter((state) => !isFinal({ state }))

/** The sets of terms under which the plans are filed that a filter is after. */
function searchesFor(filter: Omit<Filter, 'state'>, state: ListOptions['state']): string[][] {
  if (state === 'open') return OPEN_STATES.map((each) => termsOf({ ...filter, state: each }))
  const filed = termsOf({ ...filter, state })
  // A plan whose owner died is still filed under the state that it was in, and reads as errored.
  return state === 'errored' ? [filed, [IN_HAND, ...termsOf(filter)]] : [filed]
}

export async function listPlans(services: Services, router: PlanRouter, options: ListOptions): Promise<PlanList> {
  const { limit = Infinity, before, state, folder, pattern, ...filter } = (await loadInput()).parseListOptions(options)
  const projects =
    folder === undefined
      ? [filter.project]
      : (await projectsAround(services, folder)).filter((name) => name === (filter.project ?? name))
  const damaged: Damage[] = []
  const found = new Map<string, Entry>()

  async function matches(entry: Entry): Promise<boolean> {
    if (state === 'open' ? isFinal(entry.body) : state && entry.body.state !== state) return false
    if (!pattern) return true
    const { title = '', action, id } = (await withTitle(services, entry)).body
    return [title, action, id].some((text) => pattern.test(text))
  }

  for (const terms of projects.flatMap((project) => searchesFor({ ...filter, project }, state))) {
    let count = 0
    const pageSize = pattern ? undefined : limit
    for await (const stored of entriesWith(services.store, terms, { before, pageSize, damaged })) {
      const entry = await router.read(stored.id, stored)
      if (!(await matches(entry))) continue
      found.set(entry.id, entry)
      if (++count >= limit) break
    }
  }
  const newest = [...found.values()].sort((a, b) => (a.id < b.id ? 1 : -1)).slice(0, limit)
  return { plans: await Promise.all(newest.map((entry) => currentView(services, router, entry))), damaged }
}
