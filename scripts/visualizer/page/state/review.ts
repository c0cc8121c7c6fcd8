import { atom, computed, onMount, type ReadableAtom } from 'nanostores'
import type { ApplyReview } from '../../../../index.ts'
import { get, messageOf, Refused } from './api.ts'
import { oneAtATime } from './one-at-a-time.ts'
import { $rows } from './plans.ts'
import type { Answer } from './use-request.ts'

const POLL_MS = 1000
/** A look at a large sandbox is costly, so the pause after one is this many times as long as it took. */
const PAUSE_FACTOR = 4

export interface LiveReview {
  $review: ReadableAtom<Answer<ApplyReview>>
  refresh: () => Promise<void>
}

const reviews = new Map<string, LiveReview>()

/** Nothing tells of an edit in the sandbox, so that of a plan at rest is looked at for as long as it is shown. */
function follow(planId: string): LiveReview {
  const $review = atom<Answer<ApplyReview>>({})
  const $row = computed($rows, (rows) => rows.get(planId))
  let timer: ReturnType<typeof setTimeout> | undefined

  function lookIn(pauseMs: number): void {
    clearTimeout(timer)
    const { project, state = '' } = $row.get() ?? {}
    if ($review.lc === 0 || !project || ['processing', 'applied', 'cancelled'].includes(state)) return
    timer = setTimeout(() => (document.hidden ? lookIn(POLL_MS) : void refresh()), Math.max(POLL_MS, pauseMs))
  }

  const refresh = oneAtATime(async () => {
    const start = performance.now()
    const answer = await get<ApplyReview>(`plans/${planId}/review`).then(
      (value) => ({ value }),
      (error) => ({ value: error instanceof Refused ? undefined : $review.get().value, problem: messageOf(error) }),
    )
    if (JSON.stringify(answer) !== JSON.stringify($review.get())) $review.set(answer)
    lookIn(Math.min(PAUSE_FACTOR * (performance.now() - start), 10 * POLL_MS))
  })

  onMount($review, () => {
    const unsubscribe = $row.subscribe((row) => row?.state !== 'processing' && void refresh())
    return () => {
      unsubscribe()
      clearTimeout(timer)
      $review.set({})
    }
  })
  return { $review, refresh }
}

export function reviewOf(planId: string): LiveReview {
  if (!reviews.has(planId)) reviews.set(planId, follow(planId))
  return reviews.get(planId) as LiveReview
}
