import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import type { PlanView } from '../../../../index.ts'
import type { Detail } from '../../protocol.ts'
import { Dialog } from '../parts/dialog.tsx'
import { send } from '../state/moves.ts'
import { reviewOf } from '../state/review.ts'

/** A plan that was set to apply itself does not when it is moved from here, and a person has to be told. */
export function AppliesUnasked({ view }: { view: PlanView }): VNode | null {
  const { value } = useStore(reviewOf(view.planId).$review)
  if (!value?.appliesUnasked || !untilReview(view)) return null
  const mayEndByItself = ['timer', 'signal'].includes(`${view.waitingFor?.reason}`)
  return mayEndByItself ? (
    <p class="caution">It was set to apply by itself, and will do so unless the wait is ended from here.</p>
  ) : (
    <p class="muted">It was set to apply by itself, but from here it stops for your review.</p>
  )
}

/**
 * The options that keep a move from running on into apply, whatever the plan was asked or allowed to do, so that its
 * files are reviewed first. A child only merges into its parent, and undos that are carried on start no work.
 */
export function untilReview(
  { project, parentPlanId, phase }: PlanView,
  isUndoing = false,
): { mayApply: false } | undefined {
  return project && !parentPlanId && phase !== 'apply' && !isUndoing ? { mayApply: false } : undefined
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
      ...untilReview(view, isUndoing),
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
