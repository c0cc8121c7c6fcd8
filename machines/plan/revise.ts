import { type Step, substanceOf } from '../model/action.ts'
import type { Decision } from '../model/decisions.ts'
import { PlanchartError } from '../model/errors.ts'
import type { Checkpoint, History } from '../model/history.ts'
import { LIMITS } from '../model/limits.ts'
import type { Line } from '../model/line.ts'
import type { PlannedStep } from '../model/records.ts'
import { headOf } from './effects/parts.ts'
import type { Restoration, Reversion, StepsFrom } from './events.ts'

/** The index of the first finished step that the action no longer lists as it ran, or -1. */
export function firstChangedStep({ steps, results, rejected }: Line, all: Step[]): number {
  const listed = all.filter(({ name }) => !rejected.includes(name))
  let position = 0
  return steps.slice(0, results.length).findIndex((step) => {
    return !step.added && substanceOf(step) !== substanceOf(listed[position++])
  })
}

/** The steps still to do, under an action that now lists these. Steps that were added on the way stay. */
export function revise({ steps, results, rejected }: Line, listed: Step[]): StepsFrom {
  const names = new Set(listed.map(({ name }) => name))
  const added = steps.slice(results.length).filter((step) => step.added && !names.has(step.name))
  return {
    from: results.length,
    steps: [...listed.filter(({ name }) => !results.find(name) && !rejected.includes(name)), ...added],
  }
}

/** Where a rollback to this checkpoint leads. `listed` gives the steps of the plan's present action, if it lists them. */
export function restorationOf(history: History, target: Checkpoint, listed: () => Step[] | null): Restoration {
  const { line } = target
  const isOutdated = line.listedBy !== null && line.listedBy !== history.definition
  const steps = isOutdated ? listed() : null
  const revised = steps && revise(line, steps)

  return {
    head: headOf(target),
    baseId: history.lineage(target.checkpointId)[0]?.checkpointId ?? target.checkpointId,
    label: target.label,
    nextStep: line.results.length,
    totalSteps: revised ? revised.from + revised.steps.length : line.steps.length,
    firstUndone: line.results.sharedWith(history.line.results),
    revised,
  }
}

/** Where undoing a decision leads: to the checkpoint before it, if there was one. */
export function reversionOf(history: History, { checkpointId }: Decision): Reversion {
  const target = history.checkpoints.get(checkpointId ?? '')
  if (!target) return { head: null, baseId: null, nextStep: 0 }
  const { head, baseId, nextStep } = restorationOf(history, target, () => null)
  return { head, baseId, nextStep }
}

/** A step that hands a person's words, or ours, to an actor. Its name is the first free one of `stem-N`. */
export function promptStep({ steps }: Line, stem: string, prompt: string): PlannedStep {
  let number = steps.length + 1
  while (steps.find(`${stem}-${number}`)) number++
  return { name: `${stem}-${number}`, prompt, added: true }
}

/** Gives the steps as ones added to this line, or throws if they cannot be. */
export function checkAddition({ steps }: Line, additions: Step[]): PlannedStep[] {
  if (steps.length + additions.length > LIMITS.stepsPerPlan) {
    throw new PlanchartError('LIMIT_EXCEEDED', `A plan may have at most ${LIMITS.stepsPerPlan} steps`)
  }
  const names = new Set<string>()
  for (const { name } of additions) {
    if (steps.find(name) || names.has(name)) {
      throw new PlanchartError('INVALID_INPUT', `The plan already has a step named "${name}", and names must be unique`)
    }
    names.add(name)
  }
  return additions.map((step) => ({ ...step, added: true }))
}
