import { PlanchartError } from '../../machines/errors.ts'
import type { Entry } from '../../store/journal.ts'
import type { Damage } from '../../store/store.ts'
import { entriesWith } from '../api/listing.ts'
import type { Dispatcher } from '../owner/dispatcher.ts'
import { type Standing, standingOf } from '../owner/standing.ts'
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

/** The plans that were named, or else all of them. */
export async function survey({ store, journal }: Services, named?: readonly string[]): Promise<Survey> {
  const entries: Entry[] = []
  const damaged: Damage[] = []
  if (!named) for await (const entry of entriesWith(store, [], { damaged })) entries.push(entry)
  for (const planId of new Set(await Promise.all((named ?? []).map((given) => journal.resolve(given))))) {
    try {
      entries.push(await journal.read(planId))
    } catch (error) {
      if (!isDamage(error)) throw error
      damaged.push({ planId, message: error.message })
    }
  }
  return { trees: treesOf(entries.sort((a, b) => (a.id < b.id ? -1 : 1))), unreadable: byPlan(damaged) }
}

/** The one place that decides which plans belong together. No plan depends on another, so each is a tree of one. */
function treesOf(entries: Entry[]): Entry[][] {
  return entries.map((entry) => [entry])
}

export function byPlan(damage: Damage[]): Map<string, string> {
  return new Map(damage.flatMap(({ planId, message }) => (planId === null ? [] : [[planId, message]])))
}

/** Who has a plan, this runtime included. One that has moved since the entry was read counts as owned. */
export async function custodyOf(services: Services, dispatcher: Dispatcher, entry: Entry): Promise<Standing['kind']> {
  const { kind } = await standingOf(services.store, entry)
  if (dispatcher.peek(entry.id)) return 'owned'
  if (kind === 'orphaned' && (await services.journal.find(entry.id))?.revision !== entry.revision) return 'owned'
  return kind
}
