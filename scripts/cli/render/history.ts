import type { CheckpointReport, ErrorReport, ErrorsReport, JournalEvent, StepReport } from '../../../index.ts'
import { table } from './table.ts'
import { bold, cyan, dim, indent, linesOf, MARKS, quoted, type Text } from './text.ts'
import { ago, awaited, brief, clock, duration, plural } from './words.ts'

/** Keeps only the row of each item, so that the outputs are never all in memory. */
async function rowsOf<Item>(items: AsyncIterable<Item>, rowOf: (item: Item) => Text[]): Promise<Text[][]> {
  const rows: Text[][] = []
  for await (const item of items) rows.push(rowOf(item))
  return rows
}

export async function stepTable(steps: AsyncIterable<StepReport>): Promise<Text[]> {
  const rows = await rowsOf(steps, ({ index, name, run, prompt, checkpointId, calls }) => [
    [checkpointId ? MARKS.done : MARKS.idle, ` ${index + 1}`],
    brief(name, 40),
    checkpointId ?? dim('not yet'),
    calls > 0 && String(calls),
    dim(brief(run ?? (prompt === name ? '' : (prompt ?? '')), 48)),
  ])
  return table(['step', 'name', 'checkpoint', 'calls', 'does'], rows, 'The plan has no steps yet.')
}

export function checkpointTable(checkpoints: CheckpointReport[]): Text[] {
  const rows = checkpoints.map(({ checkpointId, kind, label, superseded, createdAt }) => {
    const cells = [checkpointId, kind, ago(createdAt), brief(label) + (superseded ? ' (superseded)' : '')]
    return superseded ? cells.map(dim) : cells
  })
  return table(['checkpoint', 'kind', 'taken', 'label'], rows, 'The plan has no checkpoints yet.')
}

/** Empty for a type that is newer than this list, or says it all. */
function gist(event: JournalEvent): string {
  switch (event.type) {
    case 'plan.created':
    case 'action.reloaded':
      return event.action.name
    case 'plan.state_changed':
      return `${event.from} → ${event.to}`
    case 'plan.undo_planned':
      return `as plan ${event.planId}`
    case 'plan.pushed':
      return event.error ?? `to ${event.remote}`
    case 'plan.warning':
      return event.message
    case 'plan.prompted':
      return event.text
    case 'plan.corrected':
      return `${event.mode}: ${event.guidance}`
    case 'input.requested':
      return event.question
    case 'plan.applied':
      return plural(event.filesChanged, 'file')
    case 'preflight.checked': {
      const refused = event.checks.filter(({ passed }) => !passed).map(({ name }) => name)
      return refused.length > 0 ? `refused by ${refused.join(', ')}` : 'passed'
    }
    case 'invariant.reconciled':
      return `${event.invariants.length} in force`
    case 'decision.created':
      return `${event.decisionType}: ${event.chosenOption}`
    case 'steps.planned':
      return event.steps.map(({ name }) => name).join(', ')
    case 'step.started':
    case 'step.completed':
      return event.try > 1 ? `${event.name}, try ${event.try}` : event.name
    case 'step.discarded':
      return `step ${event.stepIndex + 1}, ${event.try === null ? 'undone' : `try ${event.try}`}`
    case 'step.rejected':
    case 'step.undoable':
      return `step ${event.stepIndex + 1}`
    case 'call.started':
    case 'signal.received':
      return event.name
    case 'call.recorded':
      return event.error ? `${event.callId} failed: ${event.error.message}` : event.callId
    case 'call.voided':
      return event.callId
    case 'calls.dropped':
      return event.from === null ? 'all' : `from ${event.from}`
    case 'wait.opened': {
      const { name, stepIndex, requestId, signal, until } = event
      if (requestId !== null) return `request ${requestId}: ${name ?? `step ${stepIndex + 1}`}`
      return awaited({ signal, until: until === undefined ? null : new Date(until).toISOString() })
    }
    case 'approval.decided':
      return [
        event.approved ? 'approved' : 'rejected',
        event.by && ` by ${event.by}`,
        event.reason && `: ${event.reason}`,
      ]
        .filter(Boolean)
        .join('')
    case 'undo.requested':
      return event.reason
    case 'undo.completed':
      return event.skipped ? `${event.name}, skipped` : event.name
    case 'checkpoint.created':
      return `${event.checkpointId} ${event.kind}`
    case 'checkpoint.restored':
      return event.checkpointId
    case 'validation.checked':
      return `${event.name} ${event.passed ? 'passed' : 'failed'}`
    case 'error.recorded':
      return `${event.error.category}: ${event.error.message}`
    case 'retry.scheduled':
      return `${event.retryCount} of ${event.maxRetries}, in ${duration(event.delayMs)}`
    default:
      return ''
  }
}

export async function eventTable(events: AsyncIterable<JournalEvent>): Promise<Text[]> {
  const rows = await rowsOf(events, (event) => [
    dim(String(event.sequence)),
    clock(event.at),
    event.type,
    brief(gist(event)),
  ])
  return table(['#', 'time', 'event', 'detail'], rows, 'The plan has no events.')
}

function failedTry(error: ErrorReport, isLatest: boolean): Text[] {
  const { errorCategory, errorPhase, attempt, retryCount, maxRetries, exceptionType, message, traceback } = error
  const retries = error.isRetriable ? `, ${retryCount} of ${maxRetries} automatic retries used` : ''
  const context = ` in ${errorPhase}, attempt ${attempt}${retries}, ${ago(error.at)}`
  return [
    [MARKS.failed, ' ', bold(`${errorCategory} error`), dim(context)],
    ...indent(linesOf(`${exceptionType}: ${message}`)),
    ...(isLatest && traceback !== message ? linesOf(traceback).map(quoted) : []),
  ]
}

export function errorList({ errorDetails, errors, recoveryHints }: ErrorsReport): Text[] {
  const latest = errors.at(-1)
  const attached = Object.entries(errorDetails ?? {}).filter(([key, value]) => value !== Object(latest)[key])
  const sections: Text[][] = [
    latest ? errors.flatMap((error) => failedTry(error, error === latest)) : ['The plan has had no errors.'],
    attached.map(([key, value]) => [dim(`${key}: `), JSON.stringify(value)]),
    recoveryHints.flatMap(({ message, cliCommand }) => [message, ['  ', cyan(cliCommand)]]),
    latest && recoveryHints.length === 0 ? [dim(`The plan has moved on. The advice was: ${latest.recoveryHint}`)] : [],
  ]
  return sections.filter((lines) => lines.length > 0).flatMap((lines, index) => [index > 0 && '', ...lines])
}
