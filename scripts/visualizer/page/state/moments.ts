import type { JournalEvent } from '../../../../index.ts'
import { duration, plural } from '../words.ts'

/** One line of the timeline. */
export interface Moment {
  /** The chart shows the journal up to this event. */
  sequence: number
  at: string
  /** The name of its glyph. */
  mark: string
  title: string
  note?: string
  /** The checkpoint that it made, and the one that those files started from. */
  checkpoint?: { id: string; parentId: string | null }
  /** The checkpoint that holds the files as they were then. */
  filesId: string | null
  isSuperseded: boolean
}

type Line = Pick<Moment, 'mark' | 'title' | 'note'>

const RESTS: Record<string, string> = { paused: 'paused', complete: 'complete', cancelled: 'cancelled' }

const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1)

function lineOf(event: JournalEvent): Line | undefined {
  switch (event.type) {
    case 'plan.created':
      return { mark: 'queued', title: 'Created', note: event.action.name }
    case 'plan.state_changed': {
      const mark = RESTS[event.to.split('/')[1] ?? '']
      return mark ? { mark, title: capital(event.to.replace('/', ' ')) } : undefined
    }
    case 'preflight.checked': {
      const refused = event.checks.filter(({ passed }) => !passed).map(({ name }) => name)
      return { mark: 'gate', title: refused.length > 0 ? 'Gate refused' : 'Gate passed', note: refused.join(', ') }
    }
    case 'decision.created': {
      // These two say again what the creation and the gate have said.
      if (event.decisionType === 'prompt_definition' || event.decisionType === 'invariant_enforced') return undefined
      const { decisionType, question, chosenOption, rationale } = event
      if (decisionType === 'user_intervention') return { mark: 'person', title: capital(chosenOption), note: rationale }
      return { mark: 'decision', title: question, note: chosenOption }
    }
    case 'step.started':
      return {
        mark: 'processing',
        title: event.name,
        note: `step ${event.stepIndex + 1}${event.try > 1 ? `, try ${event.try}` : ''}`,
      }
    case 'checkpoint.created':
      return { mark: 'checkpoint', title: capital(event.label), note: `${event.kind} checkpoint` }
    case 'validation.checked':
      return { mark: event.passed ? 'complete' : 'errored', title: event.name, note: 'validation' }
    case 'error.recorded':
      return {
        mark: 'errored',
        title: `${capital(event.error.category.replace('_', ' '))} error`,
        note: event.error.message,
      }
    case 'retry.scheduled':
      return {
        mark: 'queued',
        title: `Retry ${event.retryCount} of ${event.maxRetries}`,
        note: `in ${duration(event.delayMs)}`,
      }
    case 'input.requested':
      return { mark: 'person', title: 'Asked', note: event.question }
    case 'signal.received':
      return { mark: 'decision', title: 'Signal', note: event.name }
    case 'undo.completed':
      return { mark: 'back', title: event.skipped ? 'Undo skipped' : 'Undone', note: event.name }
    case 'plan.warning':
      return { mark: 'constrained', title: 'Warning', note: event.message }
    case 'plan.applied':
      return { mark: 'applied', title: 'Applied', note: plural(event.filesChanged, 'file') }
    default:
      return undefined
  }
}

/** A try and the checkpoint that it ends in share a line. */
export function momentsOf(events: JournalEvent[], superseded: Set<string>): Moment[] {
  const moments: Moment[] = []
  let headId: string | null = null
  let running: Moment | undefined

  for (const event of events) {
    const { sequence, at } = event
    const last = moments.at(-1)
    if (event.type === 'checkpoint.restored') headId = event.checkpointId
    if (event.type === 'calls.dropped') headId = event.checkpointId ?? headId
    if (event.type === 'plan.replanned') headId = null
    if (event.type === 'checkpoint.created' && !event.superseded) headId = event.checkpointId
    if (event.type === 'step.discarded' && event.try !== null && running?.mark === 'processing') {
      Object.assign(running, { mark: 'cancelled', note: `${running.note}, did not finish` })
    }

    const line = lineOf(event)
    const isTryEnd = event.type === 'checkpoint.created' && event.kind === 'step'
    if (line && !(isTryEnd && running)) {
      const id = event.type === 'decision.created' ? event.decisionId : (headId ?? '')
      moments.push({ ...line, sequence, at, filesId: headId, isSuperseded: superseded.has(id) })
    } else if (event.type === 'plan.state_changed' && last?.at === at && last.mark !== 'gate' && last !== running) {
      // What was committed with a change of state is shown in the state that it led to.
      last.sequence = sequence
    }

    if (event.type === 'step.started') running = moments.at(-1)
    if (event.type === 'checkpoint.created') {
      const { checkpointId: id, parentId } = event
      const made = { checkpoint: { id, parentId }, filesId: id, isSuperseded: superseded.has(id) }
      Object.assign((isTryEnd && running) || (moments.at(-1) as Moment), made, { mark: 'checkpoint' })
    }
  }
  return moments
}
