import { PlanchartError } from '../../machines/model/errors.ts'
import { isFinal, positionOf, type State } from '../../machines/model/plan.ts'
import { RemoteRepository } from '../../store/git/index.ts'
import { listPaths } from '../../store/git/paths.ts'
import type { Entry } from '../../store/journal.ts'
import { asCall, exclusively } from '../plans/exclusively.ts'
import { repositoryOf } from '../plans/files.ts'
import { noteRemoval } from '../plans/folder-sharing.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { holdsChanges, holdsLateEdits } from './checkpoints.ts'
import { findLeftovers, type Leftover, storesToPrune } from './leftovers.ts'
import { type GcOptions, type GcRequest, parseGcOptions } from './options.ts'
import { promptIdOf } from './prompts.ts'
import { byPlan, custodyOf, isDamage, survey } from './survey.ts'

const DEFAULT_AGE_MS = 30 * 24 * 60 * 60_000

export interface KeptPlan {
  planId: string
  reason: 'open' | 'owned' | 'unapplied' | 'damaged'
  message: string
  /** What to run to be rid of it. */
  command: string
}

export interface GcReport {
  dryRun: boolean
  /** `action` and `state` are null for a plan whose record could not be read. */
  removed: { planId: string; action: string | null; state: State | null }[]
  /** Those that stay although they are old enough, or damaged. Open and recent plans are not listed. */
  kept: KeptPlan[]
  /** What went besides the belongings of those plans. */
  leftovers: Leftover[]
  warnings: string[]
}

/** One run of `gc`. */
class Collector {
  readonly #services: Services
  readonly #router: PlanRouter
  readonly #request: GcRequest
  readonly #report: GcReport
  #damaged = new Map<string, string>()

  constructor(services: Services, router: PlanRouter, request: GcRequest) {
    this.#services = services
    this.#router = router
    this.#request = request
    this.#report = { dryRun: request.dryRun, removed: [], kept: [], leftovers: [], warnings: [] }
  }

  /** Plans leave the journal first. What they had is then a leftover, for this run or, if it is killed, the next. */
  async run(): Promise<GcReport> {
    const { store, journal, fault } = this.#services
    const damage = await store.verify()
    this.#damaged = byPlan(damage)
    await this.#choose()
    for (const { planId, action } of this.#request.dryRun ? [] : this.#report.removed) {
      for (const id of [planId, promptIdOf(action)]) if (id) await noteRemoval(this.#services, id)
      await this.#clearElsewhere(planId)
      await journal.remove(planId)
      this.#services.feed.publish(planId, { kind: 'stale' })
      await fault('gc.removed-plan')
    }
    const mayHaveLostPlans = damage.some(({ planId }) => planId === null)
    await this.#sweep(mayHaveLostPlans)
    if (!this.#request.dryRun && !mayHaveLostPlans) await this.#compact()
    return this.#report
  }

  async #compact(): Promise<void> {
    for await (const repository of this.#request.plans ? [] : storesToPrune(this.#services)) {
      await this.#tryTo(() => repository.prune(), repository.store.path)
    }
    await this.#tryTo(async () => this.#services.store.compact?.(), 'The space of removed plans')
  }

  /** No sweep of a data folder finds these, so they go while the journal still says where they are. */
  async #clearElsewhere(planId: string): Promise<void> {
    const { store, journal, logs } = this.#services
    if (store.isShared) await logs.remove(planId)
    const plan = (await journal.find(planId).catch(() => undefined))?.body
    const repository = plan?.project && repositoryOf(this.#services, plan)
    if (repository instanceof RemoteRepository)
      await this.#tryTo(() => repository.withdraw(), `refs/planchart/${planId}`)
  }

  async #choose(): Promise<void> {
    const { plans: named } = this.#request
    const { removed, kept } = this.#report
    const { trees, unreadable } = await survey(this.#services, named)
    for (const planId of unreadable.keys()) {
      if (named) removed.push({ planId, action: null, state: null })
      else kept.push(this.#asDamaged(planId))
    }
    for (const found of trees) {
      const tree = await Promise.all(found.map((entry) => this.#settled(entry)))
      if (!named && !tree.every((entry) => this.#isDue(entry))) continue
      const objections = (await Promise.all(tree.map((entry) => this.#objection(entry)))).filter((each) => !!each)
      const [first] = objections
      if (first && named) {
        const code = first.reason === 'owned' ? 'PLAN_OWNED' : 'ILLEGAL_STATE'
        throw new PlanchartError(code, `${first.message} Nothing was removed. Next: ${first.command}`)
      }
      if (first) kept.push(...objections)
      else removed.push(...tree.map(({ id, body }) => ({ planId: id, action: body.action, state: body.state })))
    }
  }

  /** No other command will take up a finished plan whose owner died, and that may have left processes and files. */
  async #settled(entry: Entry): Promise<Entry> {
    if (this.#request.dryRun || !isFinal(entry.body) || this.#damaged.has(entry.id)) return entry
    if ((await custodyOf(this.#services, this.#router, entry)) !== 'orphaned') return entry
    return (await this.#router.perform(entry.id, { name: 'adopt' })).entry
  }

  #isDue({ id, body }: Entry): boolean {
    const finishedAt = body.timestamps.appliedAt ?? body.timestamps.cancelledAt
    const ageMs = this.#services.clock.now() - Date.parse(finishedAt ?? '')
    return this.#damaged.has(id) || (isFinal(body) && ageMs >= (this.#request.olderThan ?? DEFAULT_AGE_MS))
  }

  async #objection(entry: Entry): Promise<KeptPlan | undefined> {
    const { commandLine, planCommandLine } = this.#services
    const { id: planId, body: plan } = entry
    if ((await custodyOf(this.#services, this.#router, entry)) === 'owned') {
      const command = isFinal(plan) ? commandLine('gc --plan', planId) : planCommandLine(planId)('cancel')
      return { planId, reason: 'owned', message: `Plan ${planId} is in use.`, command }
    }
    if (this.#damaged.has(planId)) return this.#request.plans ? undefined : this.#asDamaged(planId)
    if (!isFinal(plan)) {
      const message = `Plan ${planId} is still open, in ${positionOf(plan)}.`
      return { planId, reason: 'open', message, command: planCommandLine(planId)('cancel') }
    }
    if (this.#request.includeUnapplied || !(await this.#holdsUnappliedWork(entry))) return undefined
    const work = plan.state === 'applied' ? 'but holds edits' : 'and holds changes'
    const message = `Plan ${planId} was ${plan.state}, ${work} that were never applied.`
    return { planId, reason: 'unapplied', message, command: commandLine('gc --plan', planId, '--include-unapplied') }
  }

  #asDamaged(planId: string): KeptPlan {
    const command = this.#services.commandLine('gc --plan', planId)
    return { planId, reason: 'damaged', message: `Plan ${planId} is damaged, and may hold work.`, command }
  }

  async #holdsUnappliedWork(entry: Entry): Promise<boolean> {
    const { body: plan } = entry
    if (!plan.project) return false
    // Its sandbox could not be saved.
    if (plan.writing || plan.applied?.filesLeftOut) return true
    const history = await this.#services.journal.history(entry)
    return plan.state === 'applied'
      ? holdsLateEdits(history)
      : holdsChanges(repositoryOf(this.#services, plan), history)
  }

  /** A store that has lost records may have lost whole plans, whose files are then all that is left of them. */
  async #sweep(mayHaveLostPlans: boolean): Promise<void> {
    const { dryRun, plans: named } = this.#request
    const { removed, leftovers, warnings } = this.#report
    const going = new Map(removed.map(({ planId, action }) => [planId, action]))
    const foreign = new Set<string>()
    const search = { going, withCache: true, onForeign: (planId: string) => foreign.add(planId) }
    if (mayHaveLostPlans) {
      warnings.push(
        `The store is damaged, so stray files were left alone. Next: ${this.#services.commandLine('doctor')}`,
      )
    }
    try {
      for await (const { remove, ...leftover } of findLeftovers(this.#services, search)) {
        const isStray = !going.has(leftover.planId ?? '')
        if (isStray && (named || mayHaveLostPlans)) continue
        const isCleared = dryRun || (await this.#tryTo(remove, leftover.where))
        if (isCleared && isStray) leftovers.push(leftover)
      }
    } catch (error) {
      if (!isDamage(error)) throw error
      warnings.push(error.message)
    }
    if (foreign.size > 0 && !named) {
      const why = 'this store does not know them, so they may be those of another store'
      warnings.push(
        `The files of these plans in ${this.#services.dataDir} were left alone, because ${why}: ${listPaths([...foreign])}.`,
      )
    }
  }

  /** One folder that will not go is no reason to leave the rest. */
  async #tryTo(remove: () => Promise<unknown>, where: string): Promise<boolean> {
    try {
      await remove()
      return true
    } catch (error) {
      this.#report.warnings.push(`${where} could not be cleared: ${(error as Error).message}`)
      return false
    }
  }
}

export function gc(services: Services, router: PlanRouter, options: GcOptions = {}): Promise<GcReport> {
  const request = parseGcOptions(options)
  const run = (): Promise<GcReport> => new Collector(services, router, request).run()
  return request.dryRun ? asCall('look for old plans', run) : exclusively(services, 'remove old plans', run)
}
