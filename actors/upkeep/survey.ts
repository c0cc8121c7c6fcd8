import { PlanchartError } from '../../machines/model/errors.ts'
import type { Entry } from '../../store/journal.ts'
import type { Damage } from '../../store/store.ts'
import { descendantsOf } from '../plans/family.ts'
import { entriesWith } from '../plans/listing.ts'
import { type Ownership, ownershipOf } from '../plans/ownership.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'

export interface Survey {
  /** Plans that are removed and exported together, or not at all. Oldest first. */
  trees: Entry[][]
  /** Why each of the plans whose record cannot be read is not among them, by id. */
  unreadable: Map<string, string>
}

export function isDamage(error: unknown): error is PlanchartError {
  return error instanceof PlanchartError && error.code === 'STORE_DAMAGED'
}

/** The plans that were named, with their families, or else all of them. */
export async function survey({ store, journal }: Services, named?: readonly string[]): Promise<Survey> {
  const entries: Entry[] = []
  const damaged: Damage[] = []
  if (!named) for await (const entry of entriesWith(store, [], { damaged })) entries.push(entry)
  for (const planId of new Set(await Promise.all((named ?? []).map((given) => journal.resolve(given))))) {
    try {
      const rootId = rootOf(await journal.read(planId))
      const root = await journal.find(rootId)
      entries.push(...(root ? [root] : []), ...(await descendantsOf(store, rootId)))
    } catch (error) {
      if (!isDamage(error)) throw error
      damaged.push({ planId, message: error.message })
    }
  }
  return { trees: treesOf(entries.sort((a, b) => (a.id < b.id ? -1 : 1))), unreadable: byPlan(damaged) }
}

function rootOf({ id, body }: Entry): string {
  return body.parent?.ancestors[0] ?? id
}

/** A plan and its descendants, the plan first. */
function treesOf(entries: Entry[]): Entry[][] {
  const trees = new Map<string, Map<string, Entry>>()
  for (const entry of entries) trees.set(rootOf(entry), (trees.get(rootOf(entry)) ?? new Map()).set(entry.id, entry))
  return [...trees.values()].map((tree) => [...tree.values()])
}

export function byPlan(damage: Damage[]): Map<string, string> {
  return new Map(damage.flatMap(({ planId, message }) => (planId === null ? [] : [[planId, message]])))
}

/** Who has a plan, this runtime included. One that has moved since the entry was read counts as owned. */
export async function custodyOf(services: Services, router: PlanRouter, entry: Entry): Promise<Ownership['kind']> {
  const { kind } = await ownershipOf(services.store, entry)
  if (router.peek(entry.id)) return 'owned'
  if (kind === 'orphaned' && (await services.journal.find(entry.id))?.revision !== entry.revision) return 'owned'
  return kind
}
