import { amend } from '../../model/amend.ts'
import type { Plan } from '../../model/plan.ts'
import { titleOf } from '../../model/prose.ts'
import type { EventOf, Reload, StepStart } from '../events.ts'
import { combine, decide, type Effect } from './effect.ts'
import { addCheckpoint, planSteps } from './parts.ts'
import { startStep } from './tries.ts'

export function recordStrategy(plan: Plan, event: EventOf<'STRATEGIZED'>): Effect {
  const planned = planSteps({ from: plan.totalSteps, steps: event.steps }, event.listed)
  return combine(decide(plan, event, event.choice), planned, {
    set: {
      confidence: event.choice.confidence ?? null,
      correction: null,
      retries: 0,
      crashes: 0,
      mostCalls: undefined,
      drop: plan.head ? plan.drop : undefined,
    },
  })
}

export function reload(plan: Plan, { definition, actionFile, revised }: Reload): Effect {
  const reloaded: Effect = {
    // The new definition may have other validations.
    set: {
      actionFile,
      title: titleOf(definition),
      budget: definition.action.budget,
      validated: null,
      actorVersions: undefined,
      // An approval from format 1 does not say what it was for.
      approved: plan.approved && plan.approvedStep !== undefined,
    },
    records: [{ type: 'action.reloaded', ...definition }],
  }
  return revised ? combine(reloaded, planSteps(revised, true)) : reloaded
}

const NO_CALLS_OPEN = { mostCalls: undefined, wait: undefined }

/** A step's output, the steps that it added and its checkpoint are journaled together or not at all. */
export function finishStep(plan: Plan, { id, name, output, revision, added }: EventOf<'STEP_DONE'>): Effect {
  const stepIndex = plan.nextStep
  const links = { checkpointId: id, parentId: plan.head?.id ?? null, conflicts: plan.head?.conflicts ?? [] }
  return combine(
    {
      set: {
        nextStep: stepIndex + 1,
        running: false,
        approved: false,
        tries: 0,
        retries: 0,
        crashes: 0,
        ...((plan.mostCalls ?? plan.wait) ? NO_CALLS_OPEN : undefined),
      },
      records: [{ type: 'step.completed', stepIndex, name, try: plan.tries, output, checkpointId: id }],
    },
    added.length > 0 ? planSteps({ from: plan.totalSteps, steps: added }) : {},
    addCheckpoint(plan, { kind: 'step', stepIndex, label: name, revision, ...links }),
  )
}

export function moveToNextStep(plan: Plan, event: EventOf<'STEP_DONE'>): Effect {
  const finished = finishStep(plan, event)
  return combine(finished, startStep(amend(plan, finished.set), event.outlook?.step as StepStart))
}

export function recordValidation(_plan: Plan, { result }: EventOf<'VALIDATED'>): Effect {
  return { records: [{ type: 'validation.checked', ...result }] }
}

/** The sandbox holds the last checkpoint, and from now on any change in it is a person's. */
export function finishExecute(plan: Plan, { validated }: EventOf<'EXECUTED'>): Effect {
  return { set: { validated: validated ? (plan.head?.id ?? null) : null, writing: null } }
}

export function addFix(plan: Plan, event: EventOf<'FIX'>): Effect {
  const { step, problem } = event
  const question = 'What should be done about the failed validation?'
  return combine(
    decide(plan, event, { decisionType: 'validation_response', question, chosenOption: step.name, rationale: problem }),
    planSteps({ from: plan.totalSteps, steps: [step] }),
    { set: { fixes: plan.fixes + 1 } },
  )
}
