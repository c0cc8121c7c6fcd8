import { setTimeout as sleep } from 'node:timers/promises'
import { PlanchartError } from '../../machines/model/errors.ts'
import { isAtRest } from '../../machines/model/plan.ts'
import type { PlanView } from '../../machines/plan/view.ts'
import type { Entry } from '../../store/journal.ts'
import { entriesWith } from '../plans/listing.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { familyView } from './reports.ts'

export interface PlanChanges {
  /** Plans that are new to the watcher, or have changed. */
  plans: PlanView[]
  /** The ids of plans that no longer exist. */
  removed: string[]
  /** False while more of the plans that were there at the start are to come. */
  isCurrent: boolean
}

const PAGE = 256
/** Changes are gathered for this long, so a plan that commits a thousand times a second is reported twenty times. */
const GATHER_MS = 50
/** An owner that dies says nothing, so plans at work are looked at this often. */
const LIVENESS_MS = 400

/** What one watcher has been told. */
class Ledger {
  readonly atWork = new Set<string>()
  readonly #versions = new Map<string, string>()
  readonly #services: Services
  readonly #router: PlanRouter

  constructor(services: Services, router: PlanRouter) {
    this.#services = services
    this.#router = router
  }

  async *readAll(): AsyncGenerator<PlanChanges> {
    const unseen = new Set(this.#versions.keys())
    let plans: PlanView[] = []
    for await (const stored of entriesWith(this.#services.store, [])) {
      unseen.delete(stored.id)
      plans.push(...(await this.#news(stored)))
      if (plans.length < PAGE) continue
      yield { plans, removed: [], isCurrent: false }
      plans = []
    }
    yield { plans, removed: [...unseen].filter((id) => this.#forget(id)), isCurrent: true }
  }

  async read(ids: string[]): Promise<PlanChanges> {
    const entries = await Promise.all(ids.map((id) => this.#services.journal.find(id).catch(skipIfDamaged)))
    const plans = await Promise.all(entries.filter((entry) => entry !== undefined).map((entry) => this.#news(entry)))
    const removed = ids.filter((id, index) => !entries[index] && this.#forget(id))
    return { plans: plans.flat(), removed, isCurrent: true }
  }

  async #news(stored: Entry): Promise<PlanView[]> {
    const entry = await this.#router.read(stored.id, stored)
    const version = `${entry.revision} ${entry.body.state}`
    if (this.#versions.get(entry.id) === version) return []
    this.#versions.set(entry.id, version)
    if (isAtRest(entry.body)) this.atWork.delete(entry.id)
    else this.atWork.add(entry.id)
    return [await familyView(this.#services, this.#router, entry)]
  }

  #forget(id: string): boolean {
    this.atWork.delete(id)
    return this.#versions.delete(id)
  }
}

/** One damaged plan must not end the watch of all the others. `plans.list` and `doctor` name it. */
function skipIfDamaged(error: unknown): undefined {
  if (!(error instanceof PlanchartError && error.code === 'STORE_DAMAGED')) throw error
}

export async function* watchPlans(
  services: Services,
  router: PlanRouter,
  signal?: AbortSignal,
): AsyncGenerator<PlanChanges, void> {
  const ledger = new Ledger(services, router)
  /** Null stands for every plan. */
  const stale = new Set<string | null>([null])
  let isClosed = false
  const unfollow = services.feed.followAll((planId, { kind }) => {
    if (kind === 'closed') isClosed = true
    else if (kind !== 'chunk') stale.add(planId)
  })
  const liveness = setInterval(() => ledger.atWork.forEach((id) => stale.add(id)), LIVENESS_MS).unref()
  try {
    while (!isClosed && !signal?.aborted) {
      const ids = [...stale]
      stale.clear()
      if (ids.every((id) => id !== null)) {
        const changes = await ledger.read(ids)
        if (changes.plans.length + changes.removed.length > 0) yield changes
      } else yield* ledger.readAll()
      await sleep(GATHER_MS)
    }
  } catch (error) {
    if (!isClosed) throw error
  } finally {
    clearInterval(liveness)
    unfollow()
  }
}
