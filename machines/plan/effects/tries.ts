import { addUsage } from '../../model/budget.ts'
import type { Plan } from '../../model/plan.ts'
import type { EventOf, StepStart } from '../events.ts'
import type { Effect } from './effect.ts'

export function startStep(plan: Plan, { name, keepPartial = false }: StepStart): Effect {
  const [stepIndex, tries] = [plan.nextStep, plan.tries + 1]
  return {
    set: {
      running: true,
      tries,
      ...(plan.drop && { drop: undefined }),
      writing: plan.writing && { ...plan.writing, stepIndex, keep: keepPartial },
    },
    records: [{ type: 'step.started', stepIndex, name, try: tries }],
    start: 'stepping',
  }
}

export function recordUsage(plan: Plan, { step, usage }: EventOf<'USAGE'>): Effect {
  return { set: { usage: addUsage(plan.usage, usage) }, records: [{ type: 'usage.reported', step, usage }] }
}
