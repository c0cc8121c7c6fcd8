import type { VNode } from 'preact'
import type { Detail } from '../../protocol.ts'
import { CarryOnDialog, untilReview } from '../dialogs/carry-on.tsx'
import { CancelDialog } from '../dialogs/going-back.tsx'
import { PromptDialog } from '../dialogs/replies.tsx'
import { ReviewDialog } from '../dialogs/review.tsx'
import { Control } from '../parts/control.tsx'
import { send } from '../state/moves.ts'

const LABELS = { execute: 'Execute', resume: 'Resume', retry: 'Retry', apply: 'Apply' }
/** These have controls of their own, beside what is waited for. */
const WAITS = ['approval', 'answer', 'timer', 'signal']

/** Of the moves that the chart would take, the one that carries the plan on. */
function onwardOf({ view, moves, isUndoing }: Detail): keyof typeof LABELS | undefined {
  if (view.errorMessage !== null) {
    return view.errorDetails?.errorCategory === 'interrupted' && moves.resume ? 'resume' : moves.retry && 'retry'
  }
  if (WAITS.includes(`${view.waitingFor?.reason}`)) return undefined
  const moving =
    view.state === 'paused' || isUndoing ? (['resume'] as const) : (['execute', 'apply', 'resume'] as const)
  return moving.find((move) => moves[move])
}

function dialogOf(detail: Detail, move: keyof typeof LABELS): VNode | undefined {
  const { view, moves, isUndoing } = detail
  if (move === 'execute') return undefined
  if (move === 'apply' || (view.phase === 'apply' && !isUndoing)) {
    const canReload = 'reload' in moves && view.errorDetails?.errorCategory !== 'merge_conflict'
    return <ReviewDialog view={view} move={move} canReload={canReload} />
  }
  return view.errorMessage !== null || view.phase === 'strategize' ? (
    <CarryOnDialog detail={detail} move={move} />
  ) : undefined
}

/** Only what the chart would take now is shown. */
export function Controls({ detail }: { detail: Detail }): VNode {
  const { view, moves, recoveryHints, blockers } = detail
  const { planId } = view
  const sync = recoveryHints.find(({ action }) => action === 'sync')
  const child = blockers.find((each) => each.view.planId === sync?.planId)
  const isChildAsking = blockers.some((each) => WAITS.includes(`${each.view.waitingFor?.reason}`))
  const onward = onwardOf(detail)
  const isFinishing = view.substate === 'finishing'
  return (
    <div class="controls" role="group" aria-label="Controls">
      {moves.prompt && !view.waitingFor?.question && <Control ask={<PromptDialog view={view} />}>Prompt</Control>}
      {moves.cancel && <Control ask={<CancelDialog detail={detail} />}>Cancel</Control>}
      {moves.pause && (
        <Control key={isFinishing} run={() => send(planId, 'pause', isFinishing ? { now: true } : {})}>
          {isFinishing ? 'Stop now' : 'Pause'}
        </Control>
      )}
      {onward && (
        <Control
          key={onward}
          class={sync || isChildAsking ? undefined : 'primary'}
          ask={dialogOf(detail, onward)}
          run={() => send(planId, onward, untilReview(view, detail.isUndoing && onward !== 'execute'))}
        >
          {LABELS[onward]}
        </Control>
      )}
      {sync && (
        <Control class="primary" run={() => send(sync.planId, 'sync')}>
          {child ? `Sync ${child.name}` : 'Sync'}
        </Control>
      )}
    </div>
  )
}
