import type { Step } from '../../machines/model/action.ts'
import type { History } from '../../machines/model/history.ts'
import { isFinal, type Plan } from '../../machines/model/plan.ts'
import { type Deed, type StepUndo, undosOf } from '../../machines/model/undos.ts'
import { forksTerm } from '../../store/journal.ts'
import { actorOf, SHELL } from '../agents/registry.ts'
import type { Services } from '../services.ts'
import { childrenOf } from './family.ts'
import { entriesWith } from './listing.ts'

/** An undo, with the plan whose step it is: the one that goes back, or a descendant that has been merged into it. */
export interface OwedUndo extends StepUndo {
  plan: Plan
  history: History
  /** With the `undo` that its action has now. */
  step: Step
  /** The actor whose `undo` it takes, unless the step has a command. */
  actor: string | undefined
}

/** As a dry run or a confirmation shows it. */
export interface UndoReport {
  planId: string
  step: string
  /** Null if it is the actor's. */
  command: string | null
  actor: string | null
  /** How many of the step's calls it takes back. */
  calls: number
}

function ownedBy(plan: Plan, history: History, undo: StepUndo): OwedUndo {
  const { action } = history.definition
  const ran = undo.start.step
  const step = { ...ran, undo: action.steps.find(({ name }) => name === ran.name)?.undo ?? ran.undo }
  const actor = step.undo === undefined ? actorOf(step, action) : SHELL
  return { ...undo, plan, history, step, actor: actor === SHELL ? undefined : actor }
}

/** A child that was stopped just after its merge is not `applied`, and yet its undos have become its parent's. */
export function hasMerged({ checkpoints }: History, childId: string): boolean {
  return [...checkpoints.values()].some(({ child }) => child?.planId === childId)
}

/** The undos for these deeds, newest first. `undone` has those that the plan which goes back has run already. */
export async function expand(
  services: Services,
  plan: Plan,
  history: History,
  deeds: Deed[],
  undone: Set<string>,
): Promise<OwedUndo[]> {
  const owed: OwedUndo[] = []
  for (const undo of undosOf(deeds.filter(({ name }) => !undone.has(name)))) {
    if (typeof undo !== 'string') {
      owed.push(ownedBy(plan, history, undo))
      continue
    }
    const child = await services.journal.find(undo)
    // A fork has the checkpoints of its source's children, and never undoes those.
    if (child?.body.parent?.planId !== plan.id || !(child.body.hasUndos || child.body.hasChildren)) continue
    const its = await services.journal.history(child)
    const left = [...its.ledger.owed, ...its.line.deeds.slice()].filter(({ name }) => !its.ledger.undone.has(name))
    const ofChild = await expand(services, child.body, its, left, undone)
    // The child is seen to when the last of its steps is.
    ofChild.at(-1)?.deeds.push(undo)
    owed.push(...ofChild)
  }
  return owed
}

/** All that a move which leaves these deeds would undo, with what its unfinished children have done. */
export async function previewUndos(
  services: Services,
  plan: Plan,
  history: History,
  deeds: Deed[],
): Promise<OwedUndo[]> {
  const children = plan.hasChildren ? await childrenOf(services.store, plan.id) : []
  const owed: OwedUndo[] = []
  for (const child of children.filter(({ id, body }) => !isFinal(body) && !hasMerged(history, id)).reverse()) {
    const its = await services.journal.history(child)
    const all = [...its.ledger.owed, ...its.line.deeds.slice()].filter(({ name }) => !its.ledger.undone.has(name))
    owed.push(...(await previewUndos(services, child.body, its, all)))
  }
  return [...owed, ...(await expand(services, plan, history, deeds, history.ledger.undone))]
}

export function reportUndo({ plan, step, actor, calls }: OwedUndo): UndoReport {
  return { planId: plan.id, step: step.name, command: step.undo ?? null, actor: actor ?? null, calls: calls.length }
}

/** The deeds that a fork which is not cancelled has inherited, each with that fork's id. A child's count as a whole. */
export async function inheritedByForks(services: Services, plan: Plan, history: History): Promise<Map<string, string>> {
  const heirs = new Map<string, string>()
  for await (const { id, body } of entriesWith(services.store, [forksTerm(plan.id)])) {
    const parting = body.forkedFrom?.find(({ planId }) => planId === plan.id)
    const line = body.state !== 'cancelled' && history.checkpoints.get(parting?.checkpointId ?? '')?.line
    if (!line) continue
    const recorded = new Set(line.calls.slice().map(({ idempotencyKey }) => idempotencyKey))
    // Of a step that had not finished, a fork has only the recorded calls.
    const deeds = line.deeds
      .slice()
      .filter(({ name, kind, stepIndex }) => stepIndex < line.results.length || kind === 'child' || recorded.has(name))
    const ofChildren = await expand(
      services,
      plan,
      history,
      deeds.filter(({ kind }) => kind === 'child'),
      new Set(),
    )
    for (const name of [...deeds.map((deed) => deed.name), ...ofChildren.flatMap((undo) => undo.deeds)])
      heirs.set(name, id)
  }
  return heirs
}
