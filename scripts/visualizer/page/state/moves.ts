import { atom } from 'nanostores'
import type { VNode } from 'preact'
import type { Outcome } from '../../../../index.ts'
import { post } from './api.ts'
import { $path } from './route.ts'

/** It belongs to the page and not to the control that opened it, so what was typed outlasts a change in the plan. */
export const $dialog = atom<VNode | null>(null)
/** A refusal, or the warnings of a sync. */
export const $notice = atom<{ mark: 'errored' | 'constrained'; text: string } | null>(null)
/** The id of the moment that is looked at, or null for now. */
export const $momentId = atom<number | null>(null)

$path.listen(() => {
  for (const $each of [$dialog, $notice, $momentId]) $each.set(null)
})

/** Resolves once the move is done, or has set the plan to work. */
export async function send(planId: string, move: string, body: object = {}): Promise<Partial<Outcome>> {
  $notice.set(null)
  const outcome = await post<Partial<Outcome>>(`plans/${planId}/${move}`, body)
  $momentId.set(null)
  if (move === 'sync' && outcome.warnings?.length)
    $notice.set({ mark: 'constrained', text: outcome.warnings.join('\n') })
  return outcome
}
