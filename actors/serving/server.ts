import { PlanchartError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { isAtRest, isLeftByHost } from '../../machines/model/plan.ts'
import { type Entry, isDetached } from '../../store/journal.ts'
import { sleep, systemClock } from '../clock.ts'
import { canServe, versionConflict } from '../plans/capability.ts'
import { openFamilyOf } from '../plans/family.ts'
import { ownershipOf } from '../plans/ownership.ts'
import { isDue } from '../runtime/consent.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { Lookout } from './lookout.ts'
import type { Slots } from './slots.ts'

/** Real time, also under a manual clock, which would otherwise have to fire a timer for each round that it skips. */
const ROUND_MS = 250
/** A manual clock may jump at any moment, and a test is waiting. A round with nothing due reads nothing. */
const MANUAL_ROUND_MS = 5
const AFTER_FAULT_MS = 5000
/** Another process got there first, the plan was removed, or this one is closing. */
const LOST_RACE = ['PLAN_OWNED', 'ILLEGAL_STATE', 'NOT_FOUND', 'CLOSED']

export interface Duty {
  /** It takes up the crash of a plan that has one of these terms. */
  crashTerms: string[]
  slots: Slots
  signal: AbortSignal
  onRest?: (entry: Entry) => void
  /** In place of a warning, for a plan that it passes over because of an actor's version. */
  onOutdated?: (entry: Entry) => Promise<void>
  onError: (error: Error) => void
}

export function warnOfFault(error: Error): void {
  process.emitWarning(error.message, 'PlanchartWarning')
}

/** Carries on the plans that are due, and those that a host has left. Where servers race, the first commit wins. */
export class Server {
  readonly #services: Services
  readonly #router: PlanRouter
  readonly #duty: Duty
  readonly #lookout: Lookout
  /** The plans that it is seeing to, each with whether it has turned up again meanwhile. */
  readonly #inHand = new Map<string, boolean>()
  /** The revisions of children that were due, and that waking their topmost plan did not move. */
  readonly #unmoved = new Map<string, number>()
  /** The differences of version that it has warned of. */
  readonly #conflicts = new Set<string>()

  constructor(services: Services, router: PlanRouter, duty: Duty) {
    this.#services = services
    this.#router = router
    this.#duty = duty
    this.#lookout = new Lookout(services, duty.crashTerms)
  }

  /** Resolves once the signal has aborted. Plans that it has started go on. */
  async run(): Promise<void> {
    const { signal } = this.#duty
    const unfollow = this.#services.feed.followAll((planId, notice) => this.#lookout.hear(planId, notice))
    this.#services.servers.add(signal)
    const roundMs = 'advance' in this.#services.clock ? MANUAL_ROUND_MS : ROUND_MS
    while (!signal.aborted) {
      try {
        await this.#round()
        await sleep(systemClock, roundMs, signal)
      } catch (error) {
        this.#report(error)
        this.#lookout.review()
        await sleep(systemClock, AFTER_FAULT_MS, signal)
      }
    }
    this.#services.servers.delete(signal)
    unfollow()
  }

  async #round(): Promise<void> {
    const { slots, signal } = this.#duty
    for await (const { id, body } of this.#lookout.round()) {
      await slots.vacancy(signal)
      if (signal.aborted) return
      // A child is woken through its topmost plan.
      const planId = (isDue(body, this.#services.clock.now()) && body.parent?.ancestors[0]) || id
      const isInHand = this.#inHand.has(planId)
      this.#inHand.set(planId, isInHand)
      if (!isInHand) void slots.hold(planId, () => this.#seeTo(planId))
    }
  }

  async #seeTo(planId: string): Promise<void> {
    const { journal, store, clock, feed } = this.#services
    let rested: Entry | undefined
    const unfollow = feed.follow(planId, (notice) => {
      if (notice.kind === 'commit') rested = isAtRest(notice.entry.body) ? notice.entry : undefined
    })
    try {
      // What was found may be old by now, after the wait for a slot.
      const entry = await journal.read(planId)
      if (isDue(entry.body, clock.now())) await this.#wake(entry)
      else if (isDetached(entry) || !this.#duty.crashTerms.some((term) => entry.terms.includes(term))) return
      else if (isLeftByHost(entry.body) || (await ownershipOf(store, entry)).kind === 'orphaned')
        await this.#recover(entry)
      if (rested) this.#duty.onRest?.(rested)
    } catch (error) {
      this.#report(error)
    } finally {
      unfollow()
      if (this.#inHand.get(planId)) this.#lookout.remind(planId)
      this.#inHand.delete(planId)
    }
  }

  async #wake(entry: Entry): Promise<void> {
    const { clock, journal } = this.#services
    const hasCome = ({ id, revision, body: { wakeAt = Infinity } }: Entry): boolean =>
      wakeAt <= clock.now() && this.#unmoved.get(id) !== revision
    const family = await openFamilyOf(this.#services.store, entry)
    const due = family.filter(hasCome)
    if (due.length === 0 || !(await this.#accepts(entry, family))) return
    const after = await this.#perform(entry.id, 'wake')
    if (!isAtRest(after.body)) return
    for (const { id, revision } of due.filter(({ body }) => body.parent)) {
      if ((await journal.find(id))?.revision === revision) this.#unmoved.set(id, revision)
      else this.#unmoved.delete(id)
    }
  }

  async #recover(found: Entry): Promise<void> {
    if (this.#router.peek(found.id)) return
    if (!(await this.#accepts(found, await openFamilyOf(this.#services.store, found)))) return
    const { body: plan } = await this.#perform(found.id, 'adopt')
    // A child is carried on by its parent, and a plan that keeps killing its host is left for a person.
    if (isLeftByHost(plan) && !plan.parent && plan.crashes < LIMITS.crashes) await this.#perform(plan.id, 'recover')
  }

  async #perform(planId: string, name: 'wake' | 'adopt' | 'recover'): Promise<Entry> {
    if (this.#duty.signal.aborted) throw new PlanchartError('CLOSED', 'The server has stopped')
    return (await this.#services.journal.serving(planId, () => this.#router.perform(planId, { name }))).entry
  }

  /** `family` is the plan with those below it. */
  async #accepts(plan: Entry, family: Entry[]): Promise<boolean> {
    for (const entry of family) {
      if (await canServe(this.#services, entry)) continue
      await this.#tellIfOutdated(plan, family)
      return false
    }
    return true
  }

  /** Another process may well have an actor that this one lacks, but after a deploy none may have the old version. */
  async #tellIfOutdated(entry: Entry, family: Entry[]): Promise<void> {
    const conflict = entry.body.parent ? undefined : await versionConflict(this.#services, family)
    if (conflict === undefined) return
    if (this.#duty.onOutdated) return this.#duty.onOutdated(entry)
    if (this.#conflicts.has(conflict)) return
    this.#conflicts.add(conflict)
    warnOfFault(new Error(`Plan ${entry.id} is not served here, nor is any other like it. ${conflict}`))
  }

  #report(error: unknown): void {
    if (!(error instanceof PlanchartError && LOST_RACE.includes(error.code))) this.#duty.onError(error as Error)
  }
}
