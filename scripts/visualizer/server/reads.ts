import type { JournalEvent, LogEntry, PlanHandle, PlanView, Runtime } from '../../../index.ts'
import type { Changes, Detail, Row, RowChanges } from '../protocol.ts'

const MAX_PATCH_CHARACTERS = 512 * 1024
const MAX_BACKLOG_CHARACTERS = 256 * 1024
const RECENT_ERRORS = 20

function rowOf(view: PlanView): Row {
  const { planId, parentPlanId, action, project, labels, phase, state, substate, totalSteps } = view
  const progress = { stepsDone: view.lastCompletedStep + 1, totalSteps, updatedAt: view.timestamps.updatedAt }
  return { planId, parentPlanId, action, project, labels, phase, state, substate, ...progress }
}

export async function* rows(runtime: Runtime, signal: AbortSignal): AsyncGenerator<RowChanges> {
  for await (const { plans, ...rest } of runtime.plans.watch({ signal })) yield { rows: plans.map(rowOf), ...rest }
}

/** The page shows no outputs, results, payloads or steps' text, and each may run to megabytes. */
function lighten(event: JournalEvent): JournalEvent {
  if (event.type === 'step.completed') return { ...event, output: null }
  if (event.type === 'call.recorded') return { ...event, result: undefined }
  if (event.type === 'signal.received') return { ...event, payload: null }
  return event.type === 'steps.planned' ? { ...event, steps: [] } : event
}

async function eventsBetween(plan: PlanHandle, after: number, last: number): Promise<JournalEvent[]> {
  const events: JournalEvent[] = []
  if (after >= last) return events
  for await (const event of plan.watch({ after })) {
    if (!('sequence' in event)) continue
    events.push(lighten(event))
    if (event.sequence >= last) break
  }
  return events
}

export async function detail(plan: PlanHandle, after: number): Promise<Detail> {
  const view = await plan.status()
  const [events, moves, { errors, recoveryHints }, { checkpoints }, { decisions }] = await Promise.all([
    eventsBetween(plan, after, plan.sequence),
    plan.moves(),
    plan.errors(),
    plan.checkpoints(),
    plan.tree({ showSuperseded: true }),
  ])
  const superseded = [
    ...checkpoints.filter((each) => each.superseded).map(({ checkpointId }) => checkpointId),
    ...decisions.filter((each) => each.superseded).map(({ decisionId }) => decisionId),
  ]
  const { reason, step } = view.waitingFor ?? {}
  const held = reason === 'approval' ? (await plan.steps()).steps.find(({ index }) => index === step) : undefined
  return { view, moves, held, events, errors: errors.slice(-RECENT_ERRORS), recoveryHints, superseded }
}

export async function changes(plan: PlanHandle, query: URLSearchParams): Promise<Changes> {
  const { files, patch } = await plan.diff({ from: query.get('from') ?? undefined, to: query.get('to') ?? undefined })
  return { files, patch: patch.slice(0, MAX_PATCH_CHARACTERS), isCut: patch.length > MAX_PATCH_CHARACTERS }
}

/** The end of what has been printed, in one piece, and then what follows until the plan is at rest. */
export async function* logs(plan: PlanHandle, signal: AbortSignal): AsyncGenerator<LogEntry[]> {
  const tail: LogEntry[] = []
  let [seen, characters] = [0, 0]
  for await (const entry of plan.streamLogs({ signal })) {
    seen++
    tail.push(entry)
    characters += entry.text.length
    while (characters > MAX_BACKLOG_CHARACTERS && tail.length > 1) characters -= tail.shift()?.text.length ?? 0
  }
  yield tail
  for await (const entry of plan.streamLogs({ follow: true, signal })) if (--seen < 0) yield [entry]
}
