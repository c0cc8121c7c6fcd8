import { atom, computed, onMount, type ReadableAtom } from 'nanostores'
import type { Detail } from '../../protocol.ts'
import { get, messageOf, Refused } from './api.ts'
import { oneAtATime } from './one-at-a-time.ts'
import { $rows } from './plans.ts'

export interface Loaded {
  /** With every event so far. */
  detail?: Detail
  problem?: string
}

/** One plan in full. It is read again whenever the list hears of a change, one request at a time. */
export function planStore(planId: string): ReadableAtom<Loaded> {
  const $plan = atom<Loaded>({})

  async function read(): Promise<Loaded> {
    const known = $plan.get().detail
    const earlier = known?.events ?? []
    try {
      const detail = await get<Detail>(`plans/${planId}?after=${earlier.at(-1)?.sequence ?? 0}`)
      return {
        detail: { ...detail, events: earlier.concat(detail.events), titles: { ...known?.titles, ...detail.titles } },
      }
    } catch (error) {
      const isGone = error instanceof Refused && error.status === 404
      return { detail: isGone ? undefined : known, problem: messageOf(error) }
    }
  }

  const refresh = oneAtATime(async () => $plan.set(await read()))
  // The address may hold only the start or the end of the id. A child's commit is none of its parent's.
  const $family = computed([$rows, $plan], (rows, { detail }) => {
    const others = [...(detail?.view.childPlans ?? []), ...(detail?.blockers.map(({ view }) => view) ?? [])]
    return [detail?.view.planId ?? planId, ...others.map((each) => each.planId)].map((id) => rows.get(id))
  })
  onMount($plan, () =>
    $family.subscribe((now, before) => {
      if (now.length !== before?.length || now.some((row, index) => row !== before[index])) void refresh()
    }),
  )
  return $plan
}
