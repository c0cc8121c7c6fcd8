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
    // A fork has the checkpoints of its source's children, but they are not its own.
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

/** The names of the deeds that a fork has inherited from this plan. A child's count as a whole. */
async function inheritedBy(services: Services, plan: Plan, history: History, fork: Plan): Promise<string[]> {
  const parting = fork.forkedFrom?.find(({ planId }) => planId === plan.id)
  const line = history.checkpoints.get(parting?.checkpointId ?? '')?.line
  if (!line) return []
  const recorded = new Set(line.calls.slice().map(({ idempotencyKey }) => idempotencyKey))
  // Of a step that had not finished, a fork has only the recorded calls.
  const deeds = line.deeds
    .slice()
    .filter(({ name, kind, stepIndex }) => stepIndex < line.results.length || kind === 'child' || recorded.has(name))
  const children = deeds.filter(({ kind }) => kind === 'child')
  const ofChildren = await expand(services, plan, history, children, new Set())
  return [...deeds.map((deed) => deed.name), ...ofChildren.flatMap((undo) => undo.deeds)]
}

/** The deeds that a fork which is not cancelled has inherited, each with that fork's id. */
export async function inheritedByForks(
  services: Services,
  plan: Plan,
  history: History,
  exceptId?: string,
): Promise<Map<string, string>> {
  const heirs = new Map<string, string>()
  for await (const { id, body } of entriesWith(services.store, [forksTerm(plan.id)])) {
    if (body.state === 'cancelled' || id === exceptId) continue
    for (const name of await inheritedBy(services, plan, history, body)) heirs.set(name, id)
  }
  return heirs
}

/** An undo that a fork's source skipped for the sake of its forks. */
export interface InheritedUndo extends OwedUndo {
  /** Why it may not run yet. */
  obstacle: string | undefined
}

/** What falls to a fork as it is cancelled, newest first: what it inherited, its sources left, and no fork has undone. */
export async function inheritedUndos(services: Services, fork: Plan): Promise<InheritedUndo[]> {
  const { journal, store } = services
  const undos: InheritedUndo[] = []
  for (const { planId } of fork.forkedFrom?.toReversed() ?? []) {
    const source = await journal.find(planId)
    if (!source || !(source.body.hasUndos || source.body.hasChildren)) continue
    const history = await journal.history(source)
    const { leftToForks, owed } = history.ledger
    // A rollback may have taken the source forward again, and then the undo is its own once more.
    const isLeft = ({ name }: Deed): boolean =>
      !history.line.deeds.find(name) && !owed.some((deed) => deed.name === name)
    const newest = (deeds: Deed[]): number => deeds.reduce((most, { sequence }) => Math.max(most, sequence), 0)
    const left = leftToForks.map((deeds) => deeds.filter(isLeft)).sort((a, b) => newest(b) - newest(a))
    if (left.length === 0) continue
    const undone = new Set(history.ledger.undone)
    for await (const each of entriesWith(store, [forksTerm(planId)]))
      for (const name of (await journal.history(each)).ledger.undone) undone.add(name)
    const inherited = new Set(await inheritedBy(services, source.body, history, fork))
    const heirs = await inheritedByForks(services, source.body, history, fork.id)
    const isLive = source.body.state !== 'cancelled'
    // One by one, since two runs of a step may have been left to two forks.
    const all = await Promise.all(left.map((deeds) => expand(services, source.body, history, deeds, undone)))
    for (const undo of all.flat()) {
      if (!undo.deeds.some((name) => inherited.has(name))) continue
      const heir = undo.deeds.map((name) => heirs.get(name)).find(Boolean)
      const obstacle = isLive
        ? `its source ${planId} is not cancelled, so what it did outside the sandbox stays`
        : heir && reliance(heir)
      undos.push({ ...undo, obstacle })
    }
  }
  return undos
}

export function reliance(forkId: string): string {
  return `the fork ${forkId} relies on what it did`
}
