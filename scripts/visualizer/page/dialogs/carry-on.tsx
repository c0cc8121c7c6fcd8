import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import type { PlanView } from '../../../../index.ts'
import type { Detail } from '../../protocol.ts'
import { Dialog } from '../parts/dialog.tsx'
import { send } from '../state/moves.ts'
import { reviewOf } from '../state/review.ts'

/** The end of a wait takes a plan as far as it was asked to go. If that is through apply, a person has to be told. */
export function AppliesUnasked({ view: { planId, project, parentPlanId } }: { view: PlanView }): VNode | null {
  const { value } = useStore(reviewOf(planId).$review)
  if (!value?.appliesUnasked || !project || parentPlanId) return null
  return <p class="caution">It was set to apply by itself, so it will write to the project without a review.</p>
}

/**
 * The options that keep a move from running on into apply, whatever the plan's profile says, so that its files are
 * reviewed first. They make it execute, which a move in strategize may not have been meant to.
 */
export function untilReview({ view, isUndoing }: Detail, move: string): { mayApply: false } | undefined {
  const executes = move === 'execute' || (view.phase === 'execute' && !isUndoing)
  return executes && view.project && !view.parentPlanId ? { mayApply: false } : undefined
}

export function Option({ name, children }: { name: string; children: string }): VNode {
  return (
    <label class="check">
      <input type="checkbox" name={name} /> {children}
    </label>
  )
}

/** A retry or a resume that runs work again. One that would go on with an apply takes the review instead. */
export function CarryOnDialog({ detail, move }: { detail: Detail; move: 'retry' | 'resume' }): VNode {
  const { view, moves, events, isUndoing } = detail
  const label = move === 'retry' ? 'Retry' : 'Resume'
  const hasCalls = events.some(
    (event) => event.type === 'call.recorded' && event.stepIndex === view.lastCompletedStep + 1,
  )

  function run(form: FormData): Promise<unknown> {
    const [reload, fresh] = [form.has('reload') || undefined, form.has('fresh') || undefined]
    return send(view.planId, move, {
      ...untilReview(detail, move),
      reload,
      fresh,
      undo: form.has('skip') ? false : undefined,
    })
  }

  return (
    <Dialog title={`${label} this plan?`} action={{ label, run }}>
      <p>
        {isUndoing
          ? 'The undos that are left run now, and the move back then ends as it would have.'
          : 'Finished steps and recorded calls do not run again, but the work that stopped does. What that did outside the sandbox may happen twice.'}
      </p>
      {!isUndoing && view.phase === 'strategize' && <AppliesUnasked view={view} />}
      {move === 'retry' && moves.reload && (
        <Option name="reload">Read the action again first, to take in what you have mended</Option>
      )}
      {move === 'retry' && hasCalls && !isUndoing && (
        <Option name="fresh">Drop the step’s recorded calls, and make them again</Option>
      )}
      {move === 'retry' && isUndoing && <Option name="skip">Skip the undos that are left</Option>}
    </Dialog>
  )
}
