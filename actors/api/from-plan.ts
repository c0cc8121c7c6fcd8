import { type ActorLogic, type AnyActorLogic, type AnyEventObject, fromPromise, type Snapshot } from 'xstate'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { PlanView } from '../../machines/plan/view.ts'
import { describe } from '../input/problems.ts'
import type { PlanHandle } from './handle.ts'

/** `context` is the plan, from the moment that there is one. */
export type PlanActorSnapshot<Result> = Snapshot<Result> & { context: PlanView | undefined }

export type PlanActorLogic<Result, Input = unknown> = ActorLogic<PlanActorSnapshot<Result>, AnyEventObject, Input>

type Source<Result, Input> =
  PlanHandle<Result> | ((actor: { input: Input }) => PlanHandle<Result> | PromiseLike<PlanHandle<Result>>)

const CHANGED = 'plan.changed'

function assertHandle(plan: unknown): void {
  if (typeof Object(plan).result === 'function') return
  const wanted = "a plan's handle, or a function that gives one"
  throw new PlanchartError('INVALID_INPUT', `fromPlan takes ${wanted}, not ${describe(plan)}`)
}

/**
 * Actor logic that follows a plan. It is done, or fails, as `plan.result()` does, and each change of the plan is a new
 * snapshot. It starts no work by itself, and stopping it stops none.
 *
 * @example
 * const deploying = fromPlan(({ input }: { input: { service: string } }) => deploy.start({ args: input }))
 */
export function fromPlan<Result, Input = unknown>(source: Source<Result, Input>): PlanActorLogic<Result, Input> {
  if (typeof source !== 'function') assertHandle(source)
  const promised: AnyActorLogic = fromPromise<Result, Input>(async ({ input, self, signal }) => {
    const plan = typeof source === 'function' ? await source({ input }) : source
    assertHandle(plan)
    const show = (view: PlanView): unknown => signal.aborted || self.send({ type: CHANGED, view })
    const unsubscribe = plan.$view.subscribe(show)
    try {
      return await plan.result({ signal })
    } finally {
      unsubscribe()
    }
  })
  return {
    ...promised,
    transition: (snapshot, event, scope) =>
      event.type === CHANGED ? { ...snapshot, context: event.view } : promised.transition(snapshot, event, scope),
  }
}
