import type { Plan } from '../../model/plan.ts'
import type { EventOf } from '../events.ts'
import type { Effect } from './effect.ts'

export function lock(): Effect {
  return { set: { rounds: 0, candidate: undefined } }
}

export function recordCandidate(_plan: Plan, { candidate }: EventOf<'MERGED'>): Effect {
  return { set: { candidate } }
}

export function intend({ candidate }: Plan, { intent }: EventOf<'INTEND'>): Effect {
  const records = (candidate?.warnings ?? []).map((message) => ({ type: 'plan.warning', message }) as const)
  return { set: { applyIntent: intent, candidate: undefined }, records }
}

/** Nothing of the apply is in its target. */
export function withdraw({ rounds = 0 }: Plan): Effect {
  return { set: { applyIntent: null, candidate: undefined, rounds: rounds + 1 } }
}

export function recordApplied({ applyIntent }: Plan, event: EventOf<'APPLIED' | 'PASSED'>): Effect {
  const applied = event.type === 'APPLIED' ? event.applied : { branch: null, commit: null, filesChanged: 0 }
  const written = applyIntent && { files: applyIntent.files, ref: applyIntent.ref, change: applyIntent.change }
  return { set: { applied, applyIntent: null }, records: [{ type: 'plan.applied', ...applied, ...written }] }
}

export function askToPush({ applied }: Plan): Effect {
  const push = { state: 'due', remote: null, error: null } as const
  return { set: { applied: applied && { ...applied, push } }, records: [{ type: 'plan.push_requested' }] }
}

export function recordPush({ applied }: Plan, { remote, error }: EventOf<'PUSHED'>): Effect {
  const push = { state: error === null ? 'done' : 'failed', remote, error } as const
  return {
    set: { applied: applied && { ...applied, push } },
    records: [
      { type: 'plan.pushed', remote, error },
      ...(error === null ? [] : [{ type: 'plan.warning', message: error } as const]),
    ],
  }
}
