import { type Action, REVERT, type Step, UNDO } from '../../machines/model/action.ts'
import { type History, LISTED_STEPS } from '../../machines/model/history.ts'
import type { Plan } from '../../machines/model/plan.ts'
import { titleOf } from '../../machines/model/prose.ts'
import type { Definition } from '../../machines/model/records.ts'
import { SHELL } from '../agents/registry.ts'
import type { Services } from '../services.ts'
import { expand, type OwedUndo } from './undos.ts'

// What the plan that undoes an applied one is made of. That one is its source.

/** One line of the step that runs the source's undos, which is what a person approves. */
export type ListedUndo = { plan: string; step: string; run?: string; actor?: string }

/** Those that have not run, newest first. */
export function undosLeft(services: Services, source: Plan, history: History): Promise<OwedUndo[]> {
  return expand(services, source, history, history.line.deeds.slice(), history.ledger.undone)
}

export function listedIn({ input }: Step): ListedUndo[] {
  return Array.isArray(input) ? (input as ListedUndo[]) : []
}

export function undoStep(undos: OwedUndo[]): Step {
  const input = undos.map(
    ({ plan, step, actor }): ListedUndo => ({
      plan: plan.id,
      step: step.name,
      ...(actor ? { actor } : { run: step.undo }),
    }),
  )
  return { name: 'undo', actor: UNDO, approval: true, input }
}

export const REVERT_STEP: Step = { name: 'revert', actor: REVERT }

/** The source's setup, checks and rules. No agent is asked to fix an undo, or whether it meets the source's goal. */
function actionFor(source: Action, description: string, steps: Step[], isLenient: boolean): Action {
  const { longDescription: _, definitionOfDone: __, fixActor: ___, ...kept } = source
  const validations = source.validations
    .filter(({ actor, prompt, subject }) => actor === undefined || (prompt ?? subject) !== undefined)
    .map((each) => (isLenient ? { ...each, mode: 'informational' as const } : each))
  const actors = { strategyActor: LISTED_STEPS, executionActor: SHELL }
  return { ...kept, ...actors, description, steps, validations, fixAttempts: 0, budget: {} }
}

export function defineUndo(source: Plan, definition: Definition, steps: Step[], isLenient: boolean): Definition {
  const [subject] = source.applyRequest.message?.trim().split('\n') ?? [titleOf(definition)]
  const description = `Undo "${subject}"\n\nThis takes back plan ${source.id}.`
  return { ...definition, action: actionFor(definition.action, description, steps, isLenient) }
}

/** A reload takes the checks from the source's action as it is now, and any undo that has been mended there. */
export function reloadUndo({ undoOf, nextStep }: Plan, { definition }: History, current: Definition): Definition {
  const mend = (undo: ListedUndo): ListedUndo => {
    const run = undo.plan === undoOf?.planId && current.action.steps.find(({ name }) => name === undo.step)?.undo
    return run ? { plan: undo.plan, step: undo.step, run } : undo
  }
  const steps = definition.action.steps.map((step, index) =>
    step.actor === UNDO && index >= nextStep ? { ...step, input: listedIn(step).map(mend) } : step,
  )
  return { ...current, action: actionFor(current.action, definition.action.description, steps, !!undoOf?.isLenient) }
}
