import { isDeepStrictEqual } from 'node:util'
import { atom, onStart, onStop, type ReadableAtom } from 'nanostores'
import { isAtRest } from '../../machines/model/plan.ts'
import type { PlanView } from '../../machines/plan/view.ts'
import type { Entry } from '../../store/journal.ts'
import type { Feed } from './feed.ts'

/** An owner that dies says nothing, and nor do children, so a plan at work is looked at this often. */
const LIVENESS_MS = 500

export interface ViewSource {
  feed: Feed
  /** The plan's latest entry, if this runtime has it at hand. */
  peek(): Entry | undefined
  /** The plan as readers see it. */
  read(): Promise<Entry>
  viewOf(entry: Entry): PlanView
  /** With its children, which have to be read. */
  familyViewOf(entry: Entry): Promise<PlanView>
}

export interface LiveView {
  $view: ReadableAtom<PlanView>
  /** Brings the store up to date, unless it has seen something newer. */
  offer(entry: Entry): void
}

/** A nanostore of one plan. It follows the plan only while someone listens. */
export function liveView(initial: Entry, source: ViewSource): LiveView {
  const $view = atom(source.viewOf(initial))
  let shown = initial
  let stop = (): void => {}

  function show(view: PlanView): void {
    try {
      $view.set(view)
    } catch (error) {
      process.emitWarning(`A subscriber of plan ${view.planId} threw: ${String(error)}`, 'PlanchartWarning')
    }
  }

  function offer(entry: Entry): void {
    if (entry.revision < shown.revision) return
    const isNews = entry.revision > shown.revision || entry.body.state !== shown.body.state
    shown = entry
    if (!entry.body.hasChildren) return isNews ? show(source.viewOf(entry)) : undefined
    if (isNews) show({ ...source.viewOf(entry), childPlans: $view.value.childPlans })
    const showIfCurrent = (view: PlanView): unknown =>
      shown === entry && !isDeepStrictEqual(view, $view.value) && show(view)
    source.familyViewOf(entry).then(showIfCurrent, () => {})
  }

  // The view keeps its last value if the store cannot be read. Any call on the plan will say why.
  const refresh = (): void => void source.read().then(offer, () => {})

  onStart($view, () => {
    const atHand = source.peek()
    if (atHand) offer(atHand)
    else refresh()
    const timer = setInterval(() => isAtRest(shown.body) || refresh(), LIVENESS_MS).unref()
    const unfollow = source.feed.follow(initial.id, (notice) => {
      if (notice.kind === 'commit') offer(notice.entry)
      if (notice.kind === 'stale') refresh()
      if (notice.kind === 'closed') clearInterval(timer)
    })
    stop = () => {
      clearInterval(timer)
      unfollow()
    }
  })
  onStop($view, () => stop())

  return { $view, offer }
}
