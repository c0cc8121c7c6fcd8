import type { z } from 'zod'
import type { Validation } from '../../machines/model/action.ts'
import { INVARIANT_REVIEW } from '../../machines/model/invariants.ts'
import { report } from './fields.ts'

interface ShortForms {
  reviewActor?: string
  invariantActor?: string
}

export function checkReviewer(
  { run, actor, prompt }: Pick<Validation, 'run' | 'actor' | 'prompt'>,
  context: z.RefinementCtx,
): void {
  if (actor !== undefined && run !== undefined) {
    report(context, { path: ['actor'], message: 'cannot go with "run". Give it a validation of its own' })
  }
  if (actor === undefined && prompt !== undefined) report(context, { path: ['prompt'], message: 'needs "actor"' })
}

/** Spells the two short forms out as validations, which are named after their keys and run last. */
export function withReviews<Action extends ShortForms & { validations: Validation[] }>(
  { reviewActor, invariantActor, ...action }: Action,
  context: z.RefinementCtx,
): Omit<Action, keyof ShortForms> {
  const all: Validation[] = [
    { name: 'review_actor', actor: reviewActor, mode: 'required' },
    { name: INVARIANT_REVIEW, actor: invariantActor, subject: 'invariants', mode: 'required' },
  ]
  const added = all.filter(({ actor }) => actor !== undefined)
  for (const [index, { name }] of action.validations.entries()) {
    if (!added.some((each) => each.name === name)) continue
    report(context, { path: ['validations', index, 'name'], message: `is taken by the validation that ${name} adds` })
  }
  return { ...action, validations: [...action.validations, ...added] }
}
