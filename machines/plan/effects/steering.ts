import type { Plan } from '../../model/plan.ts'
import type { EventOf } from '../events.ts'
import { combine, decide, type Effect, intervene } from './effect.ts'
import { goBack, leave, planSteps } from './parts.ts'

export function extend(plan: Plan, event: EventOf<'EXTEND'>): Effect {
  const names = event.steps.slice(0, 10).map(({ name }) => name)
  const timestamps = { ...plan.timestamps, executeCompletedAt: null }
  return combine(
    intervene(plan, event, 'extend', `Added: ${names.join(', ')}.`),
    planSteps({ from: plan.totalSteps, steps: event.steps }),
    { set: { fixes: 0, retries: 0, timestamps } },
  )
}

/** What was under way for the next step, such as an approval or a wait, holds only if that step is kept. */
export function edit(plan: Plan, event: EventOf<'EDIT'>): Effect {
  const { steps, summary, next } = event
  const afresh: Partial<Plan> = {
    approved: false,
    wait: undefined,
    mostCalls: undefined,
    tries: 0,
    retries: 0,
    fixes: 0,
    timestamps: { ...plan.timestamps, executeCompletedAt: null },
  }
  return combine(
    intervene(plan, event, 'edit', summary),
    {
      set: { totalSteps: plan.nextStep + steps.length },
      records: [{ type: 'steps.planned', from: plan.nextStep, steps, listed: false, edited: true }],
    },
    next === 'kept' ? {} : { set: afresh },
    // The children of a step that has gone are no longer wanted.
    next === 'replaced' && plan.hasChildren ? { set: { drops: (plan.drops ?? 0) + 1 } } : {},
  )
}

/** An earlier pass no longer counts, since this one may fail on the same files. */
export function requestValidation(): Effect {
  const goal = { phase: 'execute', stop: true, validations: 'only' } as const
  return { set: { goal, validated: null, retries: 0, crashes: 0, notBefore: undefined } }
}

/** Guidance also answers the question that the plan is waiting on, if there is one. */
export function prompt(plan: Plan, event: EventOf<'PROMPT'>): Effect {
  const { question } = plan
  const choice = { decisionType: 'user_intervention', chosenOption: 'prompt', rationale: event.text } as const
  return combine(
    question === null ? intervene(plan, event, 'prompt', event.text) : decide(plan, event, { ...choice, question }),
    { records: [{ type: 'plan.prompted', text: event.text, question }] },
    plan.pausedFor === 'answer' ? { set: { question: null, pausedFor: 'command' } } : {},
  )
}

export function correct(plan: Plan, event: EventOf<'CORRECT'>): Effect {
  const { decisionId, guidance, to } = event
  const corrected: Effect = {
    set: { correction: guidance, retries: 0 },
    records: [{ type: 'plan.corrected', decisionId, guidance, mode: to ? 'revert' : 'append' }],
  }
  if (!to) return combine(corrected, intervene(plan, event, 'correct', guidance))
  return combine(
    goBack(plan, to.nextStep),
    { set: { ...to, totalSteps: to.nextStep } },
    corrected,
    leave(plan, 'correct', event.undo),
    intervene({ ...plan, head: to.head }, event, 'correct', guidance),
  )
}

export function recordDecision(plan: Plan, { decisionId, parentId, choice, call }: EventOf<'DECIDE'>): Effect {
  const isActors = plan.running && choice.decisionType !== 'subplan_spawn'
  const links = { decisionId, parentId, checkpointId: plan.head?.id ?? null }
  return {
    records: [{ type: 'decision.created', ...links, ...choice, ...(isActors && { stepIndex: plan.nextStep, call }) }],
  }
}

export function relocate(plan: Plan, { moved, actionFile }: EventOf<'RELOCATE'>): Effect {
  return { set: { actionFile, project: plan.project && { ...plan.project, moved } } }
}

export function delegate(_plan: Plan, { waiting }: EventOf<'DELEGATE'>): Effect {
  return { set: { hasChildren: true, awaitsChildren: waiting } }
}
