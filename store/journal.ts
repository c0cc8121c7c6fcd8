import { PlanchartError } from '../machines/model/errors.ts'
import { History } from '../machines/model/history.ts'
import type { Json } from '../machines/model/json.ts'
import type { Line } from '../machines/model/line.ts'
import type { Phase, Plan, State } from '../machines/model/plan.ts'
import type { JournalEvent } from '../machines/model/records.ts'
import { onlyMatch, toFragment } from './ids.ts'
import type { Store, StoredPlan } from './store.ts'

export interface Entry extends StoredPlan<Plan> {
  /** Set on what a reader is shown of an orphan: it holds an interruption that the journal does not have yet. */
  isUnrecorded?: true
}

export interface Filter {
  phase?: Phase
  state?: State
  project?: string
  action?: string
  labels?: Record<string, string>
}

/** Found on every plan that is, or was last seen, in some process's hands. */
export const IN_HAND = 'in-hand'

/** Found on every plan that is at rest only because its host closed or died. */
export const LEFT_BY_HOST = 'left-by-host'

/** Found on a detached plan that waits for a worker to take it. */
export const FOR_WORKERS = 'for-workers'

/** Found on a detached plan that is, or was last seen, in some process's hands. */
export const WITH_WORKER = 'with-worker'

/** Found on a plan that a server has carried on, until it comes to rest other than by that server's going away. */
export const SERVED = 'served'

/** Whether it is for the workers to carry the plan on. */
export function isDetached({ terms }: Entry): boolean {
  return terms.includes(FOR_WORKERS) || terms.includes(WITH_WORKER)
}

/** Found on a plan's forks, and on theirs. */
export function forksTerm(planId: string): string {
  return `fork-of:${planId}`
}

/** Found on a plan's children, and on theirs. */
export function descendantsTerm(planId: string): string {
  return `under:${planId}`
}

const PAGE = 512
const PAGE_BYTES = 4 * 2 ** 20
const KEPT_HISTORIES = 512

export function termsOf({ phase, state, project, action, labels = {} }: Filter): string[] {
  const terms = Object.entries(labels).map((label) => `label:${JSON.stringify(label)}`)
  if (phase) terms.push(`phase:${phase}`)
  if (state) terms.push(`state:${state}`)
  if (project) terms.push(`project:${project}`)
  if (action) terms.push(`action:${action}`)
  return terms
}

/** Plans and their events, as the store keeps them. */
export class Journal {
  readonly #store: Store
  /** Least recently used first. */
  readonly #histories = new Map<string, History>()
  /** The plans that this process is carrying on as their server. */
  readonly #served = new Set<string>()

  constructor(store: Store) {
    this.#store = store
  }

  async find(id: string): Promise<Entry | undefined> {
    return (await this.#store.read(id)) as Entry | undefined
  }

  async read(id: string): Promise<Entry> {
    const entry = await this.find(id)
    if (!entry) throw new PlanchartError('NOT_FOUND', `Plan ${id} no longer exists`)
    return entry
  }

  /** The whole id that a person's fragment stands for. */
  async resolve(given: string): Promise<string> {
    const matches = await this.#store.findIds('plan', toFragment(given, 'plan'), 2)
    const ids = matches.map(({ id }) => id)
    return onlyMatch(ids, given, 'plan', '`planchart plan list`')
  }

  /** So many events, whatever their size. Fewer only when there are no more. */
  async page(id: string, after: number, limit: number): Promise<JournalEvent[]> {
    return (await this.#store.events(id, after, limit)) as JournalEvent[]
  }

  /** As many of the next events as are safe to hold in memory. None only when there are no more. */
  async nextPage(id: string, after: number, limit: number = PAGE): Promise<JournalEvent[]> {
    return (await this.#store.events(id, after, limit, PAGE_BYTES)) as JournalEvent[]
  }

  /** In pages, so that a long journal is never in memory at once. */
  async *pages(entry: Entry, after = 0): AsyncGenerator<JournalEvent[]> {
    for (let last = after; last < entry.sequence; ) {
      const page = await this.nextPage(entry.id, last, Math.min(PAGE, entry.sequence - last))
      if (page.length === 0) throw new PlanchartError('STORE_DAMAGED', `Plan ${entry.id} has lost event ${last + 1}`)
      last += page.length
      yield page
    }
  }

  async event(id: string, sequence: number): Promise<JournalEvent> {
    const [event] = await this.page(id, sequence - 1, 1)
    if (event?.sequence === sequence) return event
    throw new PlanchartError('STORE_DAMAGED', `Plan ${id} has lost event ${sequence}`)
  }

  async output(id: string, sequence: number): Promise<Json> {
    const [event] = await this.page(id, sequence - 1, 1)
    if (event?.type === 'step.completed') return event.output
    throw new PlanchartError('STORE_DAMAGED', `Plan ${id} has lost the output in event ${sequence}`)
  }

  /** The outputs of a line's finished steps, by name. */
  async outputs(id: string, { results }: Line): Promise<Record<string, Json>> {
    const pairs = results.slice().map(async ({ name, sequence }) => [name, await this.output(id, sequence)])
    return Object.fromEntries(await Promise.all(pairs))
  }

  /** The id of the plan that a decision belongs to. */
  async resolveDecision(given: string): Promise<string> {
    const matches = await this.#store.findIds('part', toFragment(given, 'decision'), 2)
    const id = onlyMatch(
      matches.map((match) => match.id),
      given,
      'decision',
      '`planchart plan tree`',
    )
    return String(matches.find((match) => match.id === id)?.planId)
  }

  /** At least as new as the entry. Only events that this process has not seen are read. */
  async history(entry: Entry): Promise<History> {
    const history = this.#historyOf(entry.id)
    for await (const page of this.pages(entry, history.sequence)) history.add(page)
    return history
  }

  /** Resolves false if someone else wrote first. */
  async append(entry: Entry, events: JournalEvent[]): Promise<boolean> {
    const parts = events.flatMap((event) => (event.type === 'decision.created' ? [event.decisionId] : []))
    const isUnfinished = entry.terms.includes(IN_HAND) || entry.terms.includes(LEFT_BY_HOST)
    const isServed = isUnfinished && this.#served.has(entry.id)
    const plan = isServed ? { ...entry, terms: [...new Set([...entry.terms, SERVED])] } : entry
    if (!(await this.#store.append({ plan, events, parts }))) return false
    this.#historyOf(entry.id).add(events)
    return true
  }

  /** What is appended to the plan during this work marks it as served. */
  async serving<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
    this.#served.add(id)
    return work().finally(() => this.#served.delete(id))
  }

  async remove(id: string): Promise<void> {
    await this.#store.remove(id)
    this.#histories.delete(id)
  }

  #historyOf(id: string): History {
    const history = this.#histories.get(id) ?? new History()
    this.#histories.delete(id)
    this.#histories.set(id, history)
    for (const oldest of this.#histories.keys()) {
      if (this.#histories.size <= KEPT_HISTORIES) break
      this.#histories.delete(oldest)
    }
    return history
  }
}
