import { type InspectionEvent, type Observer, toObserver } from 'xstate'

type Inspect = (event: InspectionEvent) => void

/** XState calls an inspector in the middle of a transition, where a throw would cost the plan its owner. */
export function harmless(inspect: Observer<InspectionEvent> | Inspect): Inspect {
  const observer = toObserver(inspect)
  let hasWarned = false
  return (event) => {
    try {
      observer.next?.(event)
    } catch (error) {
      if (!hasWarned) process.emitWarning(`The inspector threw: ${String(error)}`, 'PlanchartWarning')
      hasWarned = true
    }
  }
}
