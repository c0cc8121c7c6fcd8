import { setTimeout as sleep } from 'node:timers/promises'
import type { PlanView, Runtime } from '../../../index.ts'
import { HEARTBEAT_MS, type Need, type Row, type RowChanges } from '../protocol.ts'

const MAX_NOTE_CHARACTERS = 200
const CHILD_ID = / \([0-9A-Z]{26}\)/g
const NO_NEWS: RowChanges = { rows: [], removed: [], isCurrent: false }

const NEEDS: Record<string, Need> = {
  approval: 'approval',
  answer: 'question',
  children: 'children',
  command: 'resume',
  shutdown: 'resume',
}

/** A rollback leaves a plan in `execute/queued`, where nothing but a person takes it on. */
const READY: Record<string, Need> = {
  'strategize/complete': 'execute',
  'execute/queued': 'execute',
  'execute/complete': 'apply',
}

function needOf({ phase, state, waitingFor, errorMessage, parentPlanId }: PlanView): Need | null {
  const need = state === 'paused' ? NEEDS[waitingFor?.reason ?? ''] : undefined
  // A child's failure is its parent's too, and is mended from there.
  if (need || parentPlanId) return need ?? null
  if (errorMessage !== null) return 'failure'
  return waitingFor?.reason === 'command' ? (READY[`${phase}/${state}`] ?? null) : null
}

function noteOf({ errorMessage, waitingFor, totalSteps }: PlanView): string | null | undefined {
  if (waitingFor?.reason !== 'approval') return errorMessage?.replace(CHILD_ID, '') ?? waitingFor?.question
  return `Step ${(waitingFor.step ?? 0) + 1} of ${totalSteps} waits for your approval`
}

function rowOf(view: PlanView): Row {
  const { planId, parentPlanId, childName, title, action, project, labels, phase, state, substate, totalSteps } = view
  const progress = { stepsDone: view.lastCompletedStep + 1, totalSteps, updatedAt: view.timestamps.updatedAt }
  const note = noteOf(view)?.slice(0, MAX_NOTE_CHARACTERS) ?? null
  const place = { phase, state, substate }
  const names = { planId, parentPlanId, childName, title, action, project, labels }
  return { ...names, ...place, ...progress, need: needOf(view), note }
}

export async function* rows(runtime: Runtime, signal: AbortSignal): AsyncGenerator<RowChanges> {
  for await (const { plans, ...rest } of runtime.plans.watch({ signal })) yield { rows: plans.map(rowOf), ...rest }
}

/** Fills each silence with an empty batch, by which the page tells a quiet server from a frozen one. */
export async function* withHeartbeat(batches: AsyncGenerator<RowChanges>): AsyncGenerator<RowChanges> {
  let next = batches.next()
  try {
    for (;;) {
      const heard = new AbortController()
      const silence = sleep(HEARTBEAT_MS, undefined, { signal: heard.signal })
      const batch = await Promise.race([next, silence]).finally(() => heard.abort())
      if (batch?.done) return
      yield batch?.value ?? NO_NEWS
      if (batch) next = batches.next()
    }
  } finally {
    await batches.return(undefined)
  }
}
