import { atom, onStart, onStop, type ReadableAtom } from 'nanostores'
import { isAtRest } from '../../machines/plan.ts'
import type { PlanView } from '../../machines/view.ts'
import type { Entry } from '../journal.ts'
import type { Feed } from './feed.ts'

/** An owner that dies says nothing, so a plan at work elsewhere is looked at this often. */
const LIVENESS_MS = 500

export interface ViewSource {
  feed: Feed
  /** The plan's latest entry, if this runtime has it at hand. */
  peek(): Entry | undefined
  /** The plan as readers see it. */
  read(): Promise<Entry>
  viewOf(entry: Entry): PlanView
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

  function offer(entry: Entry): void {
    const isNewer = entry.revision > shown.revision
    if (!isNewer && (entry.revision < shown.revision || entry.body.state === shown.body.state)) return
    shown = entry
    try {
      $view.set(source.viewOf(entry))
    } catch (error) {
      process.emitWarning(`A subscriber of plan ${entry.id} threw: ${String(error)}`, 'PlanchartWarning')
    }
  }

  // The view keeps its last value if the store cannot be read. Any call on the plan will say why.
  const refresh = (): void => void source.read().then(offer, () => {})

  onStart($view, () => {
    const atHand = source.peek()
    if (atHand) offer(atHand)
    else refresh()
    const timer = setInterval(() => isAtRest(shown.body) || source.peek() || refresh(), LIVENESS_MS).unref()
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
