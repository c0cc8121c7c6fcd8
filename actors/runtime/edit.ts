import { isDeepStrictEqual } from 'node:util'
import { type Step, substanceOf } from '../../machines/model/action.ts'
import type { PlanCommand } from '../../machines/model/command.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { Line } from '../../machines/model/line.ts'
import type { PlanScope } from '../activities/activity.ts'
import { digestOf } from '../activities/digest.ts'

const NAMED_STEPS = 10

export function unfinishedOf({ steps, results }: Line): Step[] {
  return steps.slice(results.length).map(({ added: _, ...step }) => step)
}

/** An edit is made to these steps after those finished ones, and to no others. */
export function digestOfSteps(line: Line): string {
  const finished = line.results.slice().map(({ name }) => name)
  return digestOf(finished, unfinishedOf(line))
}

/** For the decision that records the edit. */
function summarize(before: Step[], after: Step[]): string {
  const [old, now] = [before, after].map((steps) => new Map(steps.map((step) => [step.name, step])))
  const [stayed, arrived] = [before.filter(({ name }) => now?.has(name)), after.filter(({ name }) => old?.has(name))]
  const groups = {
    Dropped: before.filter(({ name }) => !now?.has(name)),
    Added: after.filter(({ name }) => !old?.has(name)),
    Changed: arrived.filter((step) => !isDeepStrictEqual(step, old?.get(step.name))),
    Moved: arrived.filter(({ name }, index) => name !== stayed[index]?.name),
  }
  const sentences = Object.entries(groups).flatMap(([verb, steps]) => {
    const names = steps.slice(0, NAMED_STEPS).map(({ name }) => name)
    const more = steps.length > NAMED_STEPS ? ` and ${steps.length - NAMED_STEPS} more` : ''
    return steps.length === 0 ? [] : `${verb}: ${names.join(', ')}${more}.`
  })
  return sentences.join(' ')
}

/** Only a move back takes back what an unfinished step has done outside the sandbox, or through its children. */
function refuseToAbandon({ planActor: { plan, history }, services }: PlanScope, { name }: Step): void {
  const live = history.lineage()
  const start = live.findLastIndex(({ kind }) => kind === 'step' || kind === 'base')
  const hasMerged = live.slice(start).some(({ kind }) => kind === 'child')
  if (!history.line.start && !hasMerged) return
  const why = hasMerged ? 'has merged the work of a child' : 'has started, and has an undo'
  const rollback = services.planCommandLine(plan.id)('rollback', String(live[start]?.checkpointId))
  throw new PlanchartError(
    'ILLEGAL_STATE',
    `Step "${name}" ${why}, so it has to stay first until that is taken back. Next: ${rollback}`,
  )
}

export function edit(scope: PlanScope, { steps, expected }: Extract<PlanCommand, { name: 'edit' }>): void {
  const { planActor, services } = scope
  const { line } = planActor.history
  if (digestOfSteps(line) !== expected) {
    const advice = `Next: ${services.planCommandLine(planActor.plan.id)('edit')}`
    throw new PlanchartError('ILLEGAL_STATE', `The plan's steps have changed since this edit was begun. ${advice}`)
  }
  const before = unfinishedOf(line)
  if (isDeepStrictEqual(before, steps)) return
  const [was, is] = [before[0], steps[0]]
  const next = substanceOf(was) === substanceOf(is) ? 'kept' : was?.name === is?.name ? 'changed' : 'replaced'
  if (was && next === 'replaced') refuseToAbandon(scope, was)
  const planned = steps.map((step) => ({ ...step, added: true as const }))
  planActor.send({ type: 'EDIT', steps: planned, summary: summarize(before, steps), next })
}
