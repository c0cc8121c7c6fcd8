import { atom, computed, onMount, type ReadableAtom } from 'nanostores'
import type { Detail } from '../../protocol.ts'
import { get, messageOf, Refused } from './api.ts'
import { $rows } from './plans.ts'

export interface Loaded {
  /** With every event so far. */
  detail?: Detail
  problem?: string
}

/** One plan in full. It is read again whenever the list hears of a change, one request at a time. */
export function planStore(planId: string): ReadableAtom<Loaded> {
  const $plan = atom<Loaded>({})
  let isStale = false
  let isReading = false

  async function read(): Promise<Loaded> {
    const known = $plan.get().detail
    const earlier = known?.events ?? []
    try {
      const detail = await get<Detail>(`plans/${planId}?after=${earlier.at(-1)?.sequence ?? 0}`)
      return { detail: { ...detail, events: earlier.concat(detail.events) } }
    } catch (error) {
      const isGone = error instanceof Refused && error.status === 404
      return { detail: isGone ? undefined : known, problem: messageOf(error) }
    }
  }

  async function refresh(): Promise<void> {
    isStale = true
    if (isReading) return
    isReading = true
    while (isStale) {
      isStale = false
      $plan.set(await read())
    }
    isReading = false
  }

  // The address may hold only the start or the end of the id.
  const $row = computed([$rows, $plan], (rows, { detail }) => rows.get(detail?.view.planId ?? planId))
  onMount($plan, () => $row.subscribe(() => void refresh()))
  return $plan
}
