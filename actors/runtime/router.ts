import { setTimeout as sleep } from 'node:timers/promises'
import { PlanchartError } from '../../machines/model/errors.ts'
import { isAtRest } from '../../machines/model/plan.ts'
import { type Entry, isDetached } from '../../store/journal.ts'
import type { Change, Owner } from '../../store/store.ts'
import { Sandbox } from '../activities/workspace.ts'
import { settleChildren } from '../plans/family.ts'
import { asInterrupted, asRequeued, describeOwner, type Ownership, ownershipOf } from '../plans/ownership.ts'
import type { Services } from '../services.ts'
import { loadApi } from '../tracing/api.ts'
import { PlanTrace } from '../tracing/plan-trace.ts'
import { adopt } from './adopt.ts'
import { assertAllowed, carryOut, isNote, type PlanCommand, reachesOwner } from './commands.ts'
import { announce, queueOf } from './detached.ts'
import { Mailbox } from './mailbox.ts'
import { OwnershipLost, PlanActor } from './plan-actor.ts'
import { Supervisor } from './scheduler.ts'
import type { Host, Tenure } from './tenure.ts'
import { Turns } from './turns.ts'

/** Where a command left its plan. */
export interface Result {
  entry: Entry
  warnings: string[]
}

/** A command has been taken, and this is its result to come; or the plan is another process's. */
type Attempt = { result: Result | Promise<Result> } | { owner: Owner; entry: Entry }

const RETRY_MS = 25

/** Gets each command to the one owner of its plan: this runtime, which then takes the plan up, or another process. */
export class PlanRouter implements Host {
  readonly #services: Services
  readonly #supervisor: Supervisor
  readonly #mailbox: Mailbox<{ planId: string; command: PlanCommand }, Result>
  readonly #tenures = new Map<string, Tenure>()
  readonly #turns = new Turns()
  readonly #owed = new Set<Promise<unknown>>()
  #unsubscribe: (() => void) | undefined
  #isClosed = false

  constructor(services: Services, concurrency: number) {
    this.#services = services
    this.#supervisor = new Supervisor(concurrency)
    this.#mailbox = new Mailbox(services.store, ({ planId, command }) => this.perform(planId, command))
  }

  /** The last commit of a plan that this runtime has in hand. */
  peek(planId: string): Entry | undefined {
    return this.#tenures.get(planId)?.held.entry
  }

  /** A plan as readers see it. This writes nothing. */
  async read(planId: string, known?: Entry): Promise<Entry> {
    return asRequeued(await this.#read(planId, known))
  }

  async #read(planId: string, known?: Entry): Promise<Entry> {
    const { journal, store } = this.#services
    for (let entry = known ?? this.peek(planId) ?? (await journal.read(planId)); ; ) {
      if (isAtRest(entry.body) || (await ownershipOf(store, entry)).kind !== 'orphaned') return entry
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
    const { patienceMs, journal, stamp } = this.#services
    if (command.detach) await queueOf(this.#services.store)
    const deadline = Date.now() + patienceMs
    for (;;) {
      const attempt = await this.#turns.take(planId, () => this.#attempt(planId, command))
      if (!attempt) continue
      if ('result' in attempt) {
        const answer = Promise.resolve(attempt.result).then(toAnswer)
        this.#owed.add(answer)
        return answer.finally(() => this.#owed.delete(answer))
      }

      const { owner, entry } = attempt
      if (isAtRest(entry.body) && Date.now() < deadline) await sleep(RETRY_MS)
      else if (!isAtRest(entry.body) && seeksOwner(command)) return toAnswer({ entry, warnings: [] })
      else if (isAtRest(entry.body) || !reachesOwner(command)) throw this.#ownedBy(owner, planId)
      else {
        const isStillOwner = async (): Promise<boolean> => (await journal.read(planId)).owner?.token === owner.token
        const delivery = { id: stamp().id, isStillOwner, timeoutMs: patienceMs }
        const reply = await this.#mailbox.send(owner, { planId, command }, delivery)
        if (reply === 'unheard') throw this.#ownedBy(owner, planId, ', which does not answer')
        if (reply !== 'gone') return toAnswer(reply.result)
      }
    }
  }

  withoutSlot<Value>(tenure: Tenure, signal: AbortSignal, wait: () => Promise<Value>): Promise<Value> {
    return this.#supervisor.withoutSlot(tenure, signal, wait)
  }

  /** Lets every running step finish, and waits until its plan is let go. */
  async drain(): Promise<void> {
    const finish = async (planId: string): Promise<void> => {
      const tenure = await this.#turns.take(planId, () => this.#pause(planId, false))
      if (tenure) await this.#seeOut(tenure)
    }
    await Promise.all(this.#inHand().map(finish))
  }

  /** Pauses every plan that is at work, and waits until all are let go. */
  async close(): Promise<void> {
    this.#isClosed = true
    const shutDown = async (planId: string): Promise<void> => {
      const tenure = await this.#pause(planId, true)
      if (tenure) await this.#end(tenure)
    }
    await Promise.all(this.#inHand().map((planId) => this.#turns.take(planId, () => shutDown(planId))))
    await Promise.allSettled(this.#owed)
    this.#unsubscribe?.()
    await this.#mailbox.close()
  }

  #inHand(): string[] {
    return [...new Set([...this.#tenures.keys(), ...this.#turns.keys()])]
  }

  async #pause(planId: string, now: boolean): Promise<Tenure | undefined> {
    const tenure = this.#tenures.get(planId)
    await tenure?.held.until((plan) => plan.substate !== 'committing')
    if (!tenure || isOver(tenure)) return tenure
    const { substate, pausedFor, awaitsChildren } = tenure.held.plan
    // A pause that a person asked for is not one that recovery should undo.
    const reason = substate === 'finishing' && pausedFor === 'command' ? 'command' : 'shutdown'
    tenure.held.send({ type: 'PAUSE', now: now || awaitsChildren, reason })
    return tenure
  }

  #ownedBy(owner: Owner, planId: string, remark = ''): PlanchartError {
    const advice = `Wait for it, or stop it with ${this.#services.planCommandLine(planId)('pause')}`
    return new PlanchartError(
      'PLAN_OWNED',
      `Plan ${planId} is being run by ${describeOwner(owner)}${remark}. ${advice}`,
    )
  }

  /** Runs in the plan's turn. Gives undefined if another process wrote first, so that the command must start over. */
  async #attempt(planId: string, command: PlanCommand): Promise<Attempt | undefined> {
    if (this.#isClosed) throw new PlanchartError('CLOSED', 'The runtime is closed')
    const { journal, store } = this.#services

    const current = this.#tenures.get(planId)
    if (current && !isOver(current)) {
      if (seeksOwner(command)) return { result: { entry: current.held.entry, warnings: [] } }
      if (!reachesOwner(command)) throw this.#ownedBy(store.self, planId)
      return this.#run(current, command, 'owned')
    }
    if (current) await this.#end(current)

    const entry = await journal.read(planId)
    const standing = await ownershipOf(store, entry)
    if (standing.kind === 'owned') return { owner: standing.owner, entry }
    const isOrphan = standing.kind === 'orphaned'
    if (isOrphan && (await journal.read(planId)).revision !== entry.revision) return undefined
    if (command.name === 'take' && !isDetached(entry)) return { result: { entry, warnings: [] } }
    const hasWork = assertAllowed(command, (isOrphan ? asRequeued(asInterrupted(entry)) : entry).body, this.#services)
    if (!hasWork && !isOrphan) return { result: { entry, warnings: [] } }
    return this.#run(await this.#takeUp(entry), command, standing.kind)
  }

  async #takeUp(entry: Entry): Promise<Tenure> {
    const services = this.#services
    const held = new PlanActor(services, entry, await services.journal.history(entry))
    const api = loadApi()
    if (api) held.trace = new PlanTrace(await api)
    const tenure: Tenure = {
      services,
      held,
      sandbox: new Sandbox(services, held),
      working: Promise.resolve(),
      host: this,
      wasAtWork: false,
      isReloaded: false,
    }
    // Whatever happens to it has to be carried down to its children before it is let go.
    if (held.plan.hasChildren) held.pin()
    this.#mailbox.open()
    if (services.store.isShared) this.#unsubscribe ??= services.store.subscribe((change) => this.#dropLapsed(change))
    this.#tenures.set(entry.id, tenure)
    return tenure
  }

  /** Nothing that these plans do can be recorded any more, so their steps are stopped at once. */
  #dropLapsed({ kind }: Change): void {
    if (kind !== 'unknown') return
    for (const { held } of this.#tenures.values()) if (held.hasLapsed) held.fail(new OwnershipLost(held.plan.id))
  }

  async #run(tenure: Tenure, command: PlanCommand, found: Ownership['kind']): Promise<Attempt | undefined> {
    const { held } = tenure
    const [isNew, isOrphan] = [found !== 'owned', found === 'orphaned']
    const isHandedOver = (): boolean => isNew && held.isDetached && command.name !== 'take'
    const earlierWarnings = held.warnings.length
    const result = (): Result => {
      if (held.failure) throw held.failure
      return { entry: held.entry, warnings: held.warnings.slice(earlierWarnings) }
    }
    try {
      if (isOrphan) await adopt(tenure, command.name === 'cancel')
      if (isNew && isAtRest(held.plan)) held.isDetached = command.detach === true
      // Settling a crashed apply may have finished the very work that the command was to carry on.
      const isDone = isOrphan && held.plan.state === 'applied' && !reachesOwner(command)
      if (!isDone && (!isOrphan || assertAllowed(command, held.plan, this.#services))) await carryOut(tenure, command)
      if (isNew && !isAtRest(held.plan) && !isHandedOver()) this.#supervisor.admit(tenure)
      await held.durable()
    } catch (error) {
      // A command that is refused hands nothing over.
      if (command.detach && isAtRest(held.plan)) held.isDetached = false
      if (isNew || isOver(tenure)) await this.#end(tenure)
      if (isNew && error instanceof OwnershipLost) return undefined
      throw error
    }

    if (isOver(tenure) || isHandedOver()) await this.#end(tenure)
    else if (!isNote(command)) return { result: this.#seeOut(tenure).then(result) }
    return { result: result() }
  }

  async #seeOut(tenure: Tenure): Promise<void> {
    await tenure.held.until(isAtRest)
    await this.#turns.take(tenure.held.plan.id, () => this.#end(tenure))
  }

  /** Runs in the plan's turn, and never throws: a failure stays on the held plan for those who wait on it. */
  async #end(tenure: Tenure): Promise<void> {
    const { held, sandbox } = tenure
    if (this.#tenures.get(held.plan.id) !== tenure) return
    this.#supervisor.dismiss(tenure)
    await tenure.working
    try {
      await held.durable()
      if (held.plan.hasChildren) await settleChildren(tenure)
      if (isAtRest(held.plan)) await sandbox.tidy()
      held.requeue()
    } catch (error) {
      held.fail(error as Error)
      // Nothing else would stop them, and they must not work on under a parent that has given up.
      if (held.plan.hasChildren) await settleChildren(tenure).catch(() => {})
    }
    await held.release()
    this.#tenures.delete(held.plan.id)
    if (held.failure) this.#services.feed.publish(held.plan.id, { kind: 'stale' })
    if (held.isDetached) await announce(this.#services.store, held.entry)
  }
}

/** All that these want is that the plan has a live owner. */
function seeksOwner({ name }: PlanCommand): boolean {
  return name === 'adopt' || name === 'take'
}

function isOver({ held }: Tenure): boolean {
  return held.failure !== undefined || isAtRest(held.plan)
}
