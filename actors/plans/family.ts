import type { PlanCommand } from '../../machines/model/command.ts'
import type { Checkpoint, History } from '../../machines/model/history.ts'
import { isFinal } from '../../machines/model/plan.ts'
import { descendantsTerm, type Entry } from '../../store/journal.ts'
import type { Store } from '../../store/store.ts'
import { entriesWith } from './listing.ts'

/** How a plan reaches other plans: its children, its parent, and one that is ahead of it in applying. */
export interface Peers {
  read(planId: string, known?: Entry): Promise<Entry>
  perform(planId: string, command: PlanCommand): Promise<unknown>
}

/** Oldest first. */
export async function descendantsOf(store: Store, planId: string): Promise<Entry[]> {
  const entries: Entry[] = []
  for await (const entry of entriesWith(store, [descendantsTerm(planId)])) entries.push(entry)
  return entries.reverse()
}

export async function childrenOf(store: Store, planId: string): Promise<Entry[]> {
  return (await descendantsOf(store, planId)).filter(({ body }) => body.parent?.planId === planId)
}

/** The live checkpoints of the children that the unfinished step has had merged, by the child's name. */
export function mergedChildren(history: History): Map<string, Checkpoint> {
  const merged = new Map<string, Checkpoint>()
  for (const checkpoint of history.ancestry()) {
    if (checkpoint.kind === 'step') break
    if (checkpoint.child) merged.set(checkpoint.child.name, checkpoint)
  }
  return merged
}

/** The plan, and those below it that it would carry on. */
export async function openFamilyOf(store: Store, entry: Entry): Promise<Entry[]> {
  const below = entry.body.hasChildren ? await descendantsOf(store, entry.id) : []
  return [entry, ...below.filter(({ body }) => !isFinal(body))]
}
