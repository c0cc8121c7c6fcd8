import { setTimeout as sleep } from 'node:timers/promises'
import { type PlanCommand, reachesOwner, seeksOwner } from '../../machines/model/command.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { isAtRest } from '../../machines/model/plan.ts'
import type { Entry } from '../../store/journal.ts'
import type { Change } from '../../store/store.ts'
import { type Idler, whenIdle } from '../live/idle.ts'
import type { Peers } from '../plans/family.ts'
import { asInterrupted, asRequeued, ownershipOf } from '../plans/ownership.ts'
import type { Services } from '../services.ts'
import { ownedBy } from './adopt.ts'
import { queueOf } from './detached.ts'
import { Mailbox } from './mailbox.ts'
import { PlanOwner, type Reply, type Result, type Surroundings } from './owner.ts'
import { Scheduler } from './scheduler.ts'

const RETRY_MS = 25

/** Gets each command to the one owner of its plan: this runtime, which then takes the plan up, or another process. */
export class PlanRouter implements Peers {
  readonly #services: Services
  readonly #surroundings: Surroundings
  readonly #mailbox: Mailbox<{ planId: string; command: PlanCommand }, Result>
  readonly #owners = new Map<string, PlanOwner>()
  readonly #owed = new Set<Promise<unknown>>()
  readonly #rest: Idler
  #unsubscribe: (() => void) | undefined
  #isClosed = false

  constructor(services: Services, concurrency: number) {
    const { store, clock } = services
    this.#services = services
    this.#mailbox = new Mailbox(store, ({ planId, command }) => this.perform(planId, command))
    // No mail comes for a process that owns no plan.
    this.#rest = whenIdle(store, () => this.#owners.size === 0 && this.#mailbox.rest())
    this.#surroundings = {
      services,
      peers: this,
      scheduler: new Scheduler(clock, concurrency),
      assertOpen: () => {
        if (this.#isClosed) throw new PlanchartError('CLOSED', 'The runtime is closed')
      },
      onAdopt: () => {
        this.#mailbox.open()
        if (store.isShared) this.#unsubscribe ??= store.subscribe((change) => this.#dropLapsed(change))
      },
      onEnd: (planId) => {
        this.#owners.delete(planId)
        this.#rest.later()
      },
    }
  }

  /** The last commit of a plan that this runtime owns. */
  peek(planId: string): Entry | undefined {
    return this.#owners.get(planId)?.planActor?.entry
  }

  /** A plan as readers see it. This writes nothing. */
  async read(planId: string, known?: Entry): Promise<Entry> {
    return asRequeued(await this.#read(planId, known))
  }

  async #read(planId: string, known?: Entry): Promise<Entry> {
    const { journal, store } = this.#services
    for (let entry = known ?? this.peek(planId) ?? (await journal.read(planId)); ; ) {
      const isStill = isAtRest(entry.body) && !entry.body.activity
      if (isStill || (await ownershipOf(store, entry)).kind !== 'orphaned') return entry
      const atHand = this.peek(planId)
      if (atHand) return atHand
      // An owner that finished and left since the first read looks just like one that died.
      const again = await journal.read(planId)
      if (again.revision === entry.revision) return this.peek(planId) ?? asInterrupted(entry)
      entry = again
    }
  }

  /** Resolves when the plan is at rest, or, for a command that makes a note or detaches, when that is on disk. */
  perform(planId: string, command: PlanCommand): Promise<Result> {
    return this.answer(planId, command, async (result) => result)
  }

  /** As `perform`, with an answer that takes more reading. A `close` that ends the work keeps the store open for it. */
  async answer<Answer>(
    planId: string,
    command: PlanCommand,
    toAnswer: (result: Result) => Promise<Answer>,
  ): Promise<Answer> {
    const services = this.#services
    const { patienceMs, journal, stamp } = services
    if (command.detach) await queueOf(services.store)
    const deadline = Date.now() + patienceMs
    for (;;) {
      const reply = await this.#post(planId, command)
      if (!reply) continue
      if ('result' in reply) {
        const answer = Promise.resolve(reply.result).then(toAnswer)
        this.#owed.add(answer)
        return answer.finally(() => this.#owed.delete(answer))
      }

      const { owner, entry } = reply
      if (isAtRest(entry.body) && Date.now() < deadline) await sleep(RETRY_MS)
      else if (!isAtRest(entry.body) && seeksOwner(command)) return toAnswer({ entry, warnings: [] })
      else if (isAtRest(entry.body) || !reachesOwner(command)) throw ownedBy(services, owner, planId)
      else {
        const isStillOwner = async (): Promise<boolean> => (await journal.read(planId)).owner?.token === owner.token
        const delivery = { id: stamp().id, isStillOwner, timeoutMs: patienceMs }
        const sent = await this.#mailbox.send(owner, { planId, command }, delivery)
        if (sent === 'unheard') throw ownedBy(services, owner, planId, ', which does not answer')
        if (sent !== 'gone') return toAnswer(sent.result)
      }
    }
  }

  /** Pauses every plan that is at work, at once or after its running step, and waits until all are let go. */
  async drain(now = false): Promise<void> {
    const shutDown = async (owner: PlanOwner): Promise<void> => {
      const reply = await owner.post({ name: 'shut down', now })
      await Promise.allSettled([owner.ended, reply && 'result' in reply && reply.result])
    }
    await Promise.all([...this.#owners.values()].map(shutDown))
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await this.drain(true)
    await Promise.allSettled(this.#owed)
    this.#rest.cancel()
    this.#unsubscribe?.()
    await this.#mailbox.close()
  }

  #post(planId: string, command: PlanCommand): Promise<Reply> {
    this.#surroundings.assertOpen()
    const owner = this.#owners.get(planId) ?? new PlanOwner(planId, this.#surroundings)
    this.#owners.set(planId, owner)
    return owner.post(command)
  }

  /** Nothing that these plans do can be recorded any more, so their steps are stopped at once. */
  #dropLapsed({ kind }: Change): void {
    if (kind !== 'unknown') return
    for (const { planActor } of this.#owners.values()) {
      if (planActor?.committer.hasLapsed) planActor.lose(planActor.committer.lapse())
    }
  }
}
