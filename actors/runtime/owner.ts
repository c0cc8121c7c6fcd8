import { createActor } from 'xstate'
import { isNote, type PlanCommand, reachesOwner, seeksOwner } from '../../machines/model/command.ts'
import { isAtRest } from '../../machines/model/plan.ts'
import { namesOwner, type OwnerTask, ownerMachine } from '../../machines/owner.ts'
import { type Entry, isDetached } from '../../store/journal.ts'
import type { Owner } from '../../store/store.ts'
import type { PlanScope } from '../activities/activity.ts'
import { Workspace } from '../activities/workspace.ts'
import type { Peers } from '../plans/family.ts'
import type { Services } from '../services.ts'
import { loadApi } from '../tracing/api.ts'
import { PlanTrace } from '../tracing/plan-trace.ts'
import { adopt, lookUp, ownedBy, requeue, tidy } from './adopt.ts'
import { assertAllowed, carryOut } from './commands.ts'
import { OwnershipLost } from './committer.ts'
import { announce } from './detached.ts'
import { settleChildren } from './family.ts'
import { Interpreter } from './interpreter.ts'
import { PlanActor } from './plan-actor.ts'
import { asksToPush, giveUpPush, pushIfDue } from './push.ts'
import type { Scheduler } from './scheduler.ts'

/** Where a command left its plan. */
export interface Result {
  entry: Entry
  warnings: string[]
}

/** The command's result to come; or the process whose plan it is; or undefined, to be posted again. */
export type Reply = { result: Result | Promise<Result> } | { owner: Owner; entry: Entry } | undefined

interface Letter {
  command: PlanCommand
  reply(this: void, reply: Reply | Promise<Reply>): void
}

/** What the owners of one runtime share. */
export interface Surroundings {
  services: Services
  peers: Peers
  scheduler: Scheduler
  /** Throws once the runtime takes no more commands. */
  assertOpen(): void
  /** Called before anyone can learn that this process owns a plan. */
  onAdopt(): void
  onEnd(planId: string): void
}

interface Adopted extends PlanScope {
  planActor: PlanActor
  interpreter: Interpreter
  isOrphan: boolean
}

/** Runs the owner chart for one plan: it keeps the plan's commands in line, and does the tasks that the chart gives. */
export class PlanOwner {
  /** Resolves when the plan has been released or lost. */
  readonly ended: Promise<void>
  readonly #planId: string
  readonly #around: Surroundings
  readonly #chart = createActor(ownerMachine)
  readonly #letters: Letter[] = []
  /** Stops a push, which goes on when the plan is at rest. */
  readonly #stopper = new AbortController()
  #adopted: Adopted | undefined
  #failure: Error | undefined

  constructor(planId: string, around: Surroundings) {
    this.#planId = planId
    this.#around = around
    let tasks = Promise.resolve()
    this.#chart.on('task', ({ task }) => {
      tasks = tasks.then(() => this.#perform(task)).catch((error: Error) => this.#lose(error))
    })
    this.ended = new Promise((resolve) => this.#chart.subscribe({ complete: () => resolve(this.#end()) }))
    this.#chart.start()
  }

  get planActor(): PlanActor | undefined {
    return this.#adopted?.planActor
  }

  post(command: PlanCommand): Promise<Reply> {
    const stopsNow = (command.name === 'shut down' || command.name === 'pause') && command.now
    if (stopsNow) this.#stopper.abort()
    return new Promise((reply) => {
      this.#letters.push({ command, reply })
      if (this.#letters.length === 1 && this.#adopted) this.#chart.send({ type: 'MAIL' })
    })
  }

  #perform(task: OwnerTask): Promise<void> {
    if (!this.#adopted) return this.#adopt()
    if (task === 'command') return this.#command(this.#adopted)
    return task === 'tidy' ? this.#tidy(this.#adopted) : this.#letGo(this.#adopted, task === 'abandon')
  }

  async #adopt(): Promise<void> {
    const { services } = this.#around
    const [{ command, reply }] = this.#letters as [Letter]
    try {
      this.#around.assertOpen()
      const found = await lookUp(services, this.#planId, command)
      if (found && 'isOrphan' in found) return await this.#takeUp(found.entry, found.isOrphan)
      reply(found)
    } catch (error) {
      reply(Promise.reject(error))
    }
    this.#letters.shift()
    this.#chart.send({ type: 'DECLINED' })
  }

  async #takeUp(entry: Entry, isOrphan: boolean): Promise<void> {
    const { services, peers, scheduler } = this.#around
    const chart = this.#chart
    const planActor: PlanActor = new PlanActor(services, entry, await services.journal.history(entry), {
      mayWrite: () => chart.getSnapshot().hasTag('writes'),
      namesOwner: (plan) => namesOwner(chart.getSnapshot(), plan, interpreter.hasLiveActivity),
      isDetached: () => chart.getSnapshot().context.isDetached,
      claim: () => chart.send({ type: 'CLAIM' }),
      lose: (error) => this.#lose(error),
      failure: () => this.#failure,
    })
    const api = loadApi()
    if (api) planActor.trace = new PlanTrace(await api)
    const workspace = new Workspace(services, planActor)
    const scope = { services, planActor, workspace, peers, takeSlot: () => scheduler.takeSlot(planActor) }
    const interpreter = new Interpreter(scope, planActor)
    planActor.subscribe(({ plan }) => isAtRest(plan) && chart.send({ type: 'RESTED' }))
    this.#adopted = { ...scope, interpreter, isOrphan }
    this.#around.onAdopt()
    chart.send({ type: 'ADOPTED', isDetached: isDetached(entry) })
  }

  async #command(scope: Adopted): Promise<void> {
    const { planActor } = scope
    const isFirst = !this.#chart.getSnapshot().context.hasWorked
    const runsHere = (): boolean => this.#around.scheduler.has(planActor)
    // A plan that has just stopped is settled first, and the command goes to its next owner.
    const letter = isFirst || runsHere() ? this.#letters.shift() : undefined
    const earlierWarnings = planActor.warnings.length
    const result = (): Result => {
      if (this.#failure) throw this.#failure
      return { entry: planActor.entry, warnings: planActor.warnings.slice(earlierWarnings) }
    }
    try {
      if (letter) await (isFirst ? this.#begin(scope, letter.command) : this.#intervene(scope, letter.command))
      const isDone = letter && runsHere() && (isNote(letter.command) || (!isFirst && seeksOwner(letter.command)))
      letter?.reply({ result: isDone ? result() : this.ended.then(result) })
    } catch (error) {
      const refused = (runsHere() ? Promise.resolve() : this.ended).then(() => Promise.reject(error))
      letter?.reply(isFirst && error instanceof OwnershipLost ? refused.catch(() => undefined) : { result: refused })
    }
    this.#chart.send({ type: 'COMMANDED', runsHere: runsHere(), hasMail: this.#letters.length > 0 })
  }

  async #begin(scope: Adopted, command: PlanCommand): Promise<void> {
    const { planActor, isOrphan, services } = scope
    if (isOrphan) await adopt(scope, command.name === 'cancel')
    if (isAtRest(planActor.plan)) this.#chart.send({ type: 'DETACH', isDetached: command.detach === true })
    // Settling a crashed apply may have finished the very work that the command was to carry on.
    const isPush = asksToPush(command, planActor.plan)
    const isDone = isPush || (isOrphan && planActor.plan.state === 'applied' && !reachesOwner(command))
    if (isPush) planActor.send({ type: 'PUSH' })
    else giveUpPush(scope)
    try {
      if (!isDone && (!isOrphan || assertAllowed(command, planActor.plan, services))) await carryOut(scope, command)
    } catch (error) {
      // A command that is refused hands nothing over.
      if (command.detach && isAtRest(planActor.plan)) this.#chart.send({ type: 'DETACH', isDetached: false })
      throw error
    }
    const isHandedOver = planActor.isDetached && command.name !== 'take'
    if (!isAtRest(planActor.plan) && !isHandedOver) this.#around.scheduler.admit(planActor)
    await planActor.durable()
  }

  async #intervene(scope: Adopted, command: PlanCommand): Promise<void> {
    if (command.name !== 'shut down') this.#around.assertOpen()
    if (seeksOwner(command)) return
    if (!reachesOwner(command)) throw ownedBy(scope.services, scope.planActor.owner, this.#planId)
    await carryOut(scope, command)
    await scope.planActor.durable()
  }

  async #tidy(scope: Adopted): Promise<void> {
    const { planActor, interpreter } = scope
    await interpreter.idle
    await planActor.durable()
    if (planActor.plan.hasChildren) await settleChildren(scope, this.#chart.getSnapshot().context.hasWorked)
    await pushIfDue(scope, this.#stopper.signal)
    if (isAtRest(planActor.plan)) await tidy(scope)
    requeue(planActor)
    this.#chart.send({ type: 'TIDIED' })
  }

  async #letGo(scope: Adopted, isLost: boolean): Promise<void> {
    const { planActor, interpreter, services } = scope
    await interpreter.idle
    const { hasWorked } = this.#chart.getSnapshot().context
    // Nothing else would stop them, and they must not work on under a parent that has given up.
    if (isLost && planActor.plan.hasChildren) await settleChildren(scope, hasWorked).catch(() => {})
    await planActor.committer.disown().catch((error: Error) => this.#lose(error))
    if (planActor.isDetached) await announce(services.store, planActor.entry)
    this.#chart.send({ type: isLost ? 'ABANDONED' : 'RELEASED' })
  }

  #lose(error: Error): void {
    if (this.#failure) return
    this.#failure = error
    this.#chart.send({ type: 'LOSE' })
    this.planActor?.notify()
  }

  #end(): void {
    this.planActor?.trace?.end(this.planActor.plan, this.#failure !== undefined)
    this.#around.onEnd(this.#planId)
    if (this.#failure) this.#around.services.feed.publish(this.#planId, { kind: 'stale' })
    for (const { reply } of this.#letters) reply(undefined)
  }
}
