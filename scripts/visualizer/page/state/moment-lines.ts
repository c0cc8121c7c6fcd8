import type { JournalEvent } from '../../../../index.ts'
import { duration, plural } from '../words.ts'

/** How the timeline words an event. */
export interface Line {
  /** The name of its glyph. */
  mark: string
  title: string
  note?: string
}

const RESTS: Record<string, string> = { paused: 'paused', complete: 'complete', cancelled: 'cancelled' }

const WAITS = { approval: 'for approval', timer: 'sleep', signal: 'for a signal' }

const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1)

export function lineOf(event: JournalEvent): Line | undefined {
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
      // A verdict has a line of its own, which says whose it was.
      if (decisionType === 'user_intervention' && ['approve', 'reject'].includes(chosenOption)) return undefined
      if (decisionType === 'user_intervention') return { mark: 'person', title: capital(chosenOption), note: rationale }
      return { mark: 'decision', title: question, note: chosenOption }
    }
    case 'step.started':
      return {
        mark: 'processing',
        title: event.name,
        note: `step ${event.stepIndex + 1}${event.try > 1 ? `, try ${event.try}` : ''}`,
      }
    case 'call.recorded':
      return { mark: event.error ? 'errored' : 'call', title: event.name, note: event.error?.message }
    case 'calls.dropped':
      return { mark: 'back', title: 'Calls dropped' }
    case 'wait.opened':
      return { mark: 'paused', title: event.name ?? 'Held', note: WAITS[event.reason] }
    case 'approval.decided': {
      const note = [event.by && `by ${event.by}`, event.reason].filter(Boolean).join(': ')
      return { mark: 'person', title: event.approved ? 'Approved' : 'Rejected', note }
    }
    case 'checkpoint.created':
      return {
        mark: 'checkpoint',
        title: event.kind === 'base' ? capital(event.label) : event.label,
        note: `${event.kind} checkpoint`,
      }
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
      return { mark: 'signal', title: 'Signal', note: event.name }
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
