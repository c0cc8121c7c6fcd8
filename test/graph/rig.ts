import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import type { Activity } from '../../actors/activities/activity.ts'
import { ACTIVITIES } from '../../actors/activities/index.ts'
import type { Actor, Context, StepContext } from '../../actors/agents/actor.ts'
import type { Clock } from '../../actors/clock.ts'
import { manualClock } from '../../actors/manual-clock.ts'
import type { ActionInput, PlanHandle, Runtime } from '../../index.ts'
import { type ActivityName, isAtRest, type Plan, type Substate } from '../../machines/model/plan.ts'
import type { JournalEvent } from '../../machines/model/records.ts'
import { levelStore } from '../../store/level/index.ts'
import type { Store, StoredPlan } from '../../store/store.ts'
import { latch, type World } from '../support/world.ts'
import { ALLOWANCE, STEPS, type Variant } from './samples.ts'

/** Finds a plan that has a project. Each of those has a world to itself. */
export const KEY = 'the plan'

/** These are held further in: in the step, in the validation, and with the project's index locked. */
const HELD_INSIDE = ['execute/stepping', 'execute/validating', 'apply/committing']

/** How each rig holds an activity, by its clock. The work of any other runtime passes through. */
const holders = new WeakMap<Clock, (activity: Activity) => Promise<void>>()

for (const name of Object.keys(ACTIVITIES) as ActivityName[]) {
  const perform = ACTIVITIES[name]
  ACTIVITIES[name] = (activity) => {
    const hold = !HELD_INSIDE.includes(`${activity.phase}/${name}`) && holders.get(activity.services.clock)
    if (!hold) return perform(activity)
    // One that shares the gate's commit begins before that is on disk.
    return activity
      .durable()
      .then(() => hold(activity))
      .then(() => perform(activity))
  }
}

interface Hold {
  point: string
  /** Lets the work go on, or makes it throw. */
  release: (error?: Error) => void
}

/** What the catalog says of the action. */
interface Wording {
  steps: typeof STEPS
  maxTokens: number
  variant: Variant
}

let rigs = 0

/** A real runtime with one slot, whose work stops wherever it can be held until it is told to go on. */
export class Rig {
  readonly world: World
  readonly runtime: Runtime
  readonly clock = manualClock()
  readonly action = `local/job-${rigs++}`
  plan!: PlanHandle
  parent: PlanHandle | undefined
  /** The folder that the plan's work lands in. */
  target: string
  /** Every start of a step. */
  runs: { step: number; key: string; guidance: string[] }[] = []
  /** What the latest step or validation was given. */
  ctx!: StepContext
  /** The latest that was held before it began. */
  activity!: Activity
  /** Whether a plan that is started has to wait for its slot. */
  isCrowded = true

  readonly #store: Store
  readonly #calls = new Set<Promise<unknown>>()
  readonly #worker: Actor = { execute: ({ index }, ctx) => this.#runStep(index, ctx) }
  #wording: Partial<Wording> = {}
  #errand: (() => Promise<unknown>) | undefined
  #hasProject = false
  #hold: Hold | undefined
  #blocker: Hold | undefined
  #rejection: unknown
  #death: 'none' | 'due' | 'done' = 'none'
  #isFree = false
  #news = latch()

  constructor(world: World, store: Store = levelStore(world.dataDir, { thread: false })) {
    this.world = world
    this.target = world.project
    this.#store = store
    holders.set(this.clock, (activity) => this.#stopAt((this.activity = activity).name))
    const validations = { tests: (ctx: Context) => this.#stayAt('validation', ctx as StepContext), style: () => false }
    this.runtime = world.open(
      { store: this.#store, clock: this.clock, concurrency: 1, actors: { worker: this.#worker }, validations },
      { fault: (point) => this.#reach(point) },
    )
  }

  async define(changes: Partial<Wording>) {
    const wording = { ...this.#wording, ...changes }
    if (isDeepStrictEqual(wording, this.#wording)) return
    this.#wording = wording
    const { validations, fixAttempts, hasSetup } = wording.variant!
    const action: ActionInput = {
      name: this.action,
      steps: wording.steps,
      budget: { maxTokens: wording.maxTokens },
      executionActor: 'local/worker',
      validations: validations === 'none' ? [] : [{ name: 'tests' }, { name: 'style', mode: 'informational' }],
      validateAt: validations === 'at apply' ? 'apply' : 'execute',
      fixAttempts,
      ...(hasSetup && { setup: { run: 'true', inputs: ['step-*.txt'] } }),
      retry: { maxRetries: 1, initialDelay: '1h', maxDelay: '1h' },
    }
    await this.runtime.actions.create(action, { update: true })
  }

  /** Registers an action whose one step waits for approval. */
  async defineHeldAction() {
    const steps = [{ name: 'risky', run: 'printf done > child.txt', approval: true }]
    return (await this.runtime.actions.create({ name: 'careful', steps }, { update: true })).name
  }

  async open(variant: Variant) {
    const { hasProject, profile, gatedStep, isChild } = variant
    const { projects, plans } = this.runtime
    const steps = STEPS.map((step, index) => (index === gatedStep ? { ...step, approval: true } : step))
    await this.define({ steps, maxTokens: ALLOWANCE, variant })
    if (hasProject) await projects.create({ name: 'app', path: this.world.project })
    const where = hasProject ? { projects: ['app'], key: KEY } : {}
    this.plan = isChild ? await this.#spawn() : await plans.use(this.action, { ...where, automationProfile: profile })
    this.runs = []
    this.#hasProject = hasProject
    this.#worker.undo = variant.hasUndo ? () => {} : undefined
  }

  /** Gives a child that has not started, because its parent has paused for the one before it. */
  async #spawn() {
    const { actions, plans } = this.runtime
    const children = [
      { name: 'held', action: await this.defineHeldAction() },
      { name: 'own', action: this.action },
    ]
    await actions.create({
      name: 'parent',
      steps: [{ name: 'spawn', children: { mode: 'sequential', plans: children } }],
    })
    const parent = (this.parent = await plans.use('parent', { projects: ['app'] }))
    await this.freely(() => parent.execute())
    const { childPlans, sandboxPath } = await parent.status()
    this.target = sandboxPath!
    return plans.get(childPlans.find(({ state }) => state === 'queued')!.planId)
  }

  /** Lets whatever is held run out, so that the rig can take another plan or be closed. */
  async clear() {
    await this.freely(() => {
      if (this.#calls.size > 0) void this.call(this.plan.cancel())
      return this.#drain(new Error('The test is over'))
    })
    this.#rejection = undefined
  }

  /** The plan as it is on disk. */
  async stored() {
    return (await this.#store.read(this.plan.id)) as StoredPlan<Plan>
  }

  async eventsAfter(sequence: number) {
    return (await this.#store.events(this.plan.id, sequence, 1000)) as JournalEvent[]
  }

  /** Keeps track of a call that will not resolve until the plan is at rest. */
  call(promise: Promise<unknown>) {
    const call = promise
      .catch((error) => (this.#rejection ??= error))
      .finally(() => {
        this.#calls.delete(call)
        this.#news.open()
      })
    this.#calls.add(call)
    return call
  }

  /** Waits until the work is held or over, or the plan is in one of the given substates. */
  async settle(...substates: (Substate | null)[]) {
    // A step that is finishing backs off without leaving that substate.
    const isThere = ({ substate, retryAt }: Plan) => substates.includes(retryAt === null ? substate : 'backoff')
    await this.#until(
      async () =>
        this.#hold !== undefined ||
        this.#calls.size === 0 ||
        (substates.length > 0 && isThere((await this.stored()).body)),
    )
  }

  /** Makes a call that starts work. */
  async start(command: () => Promise<unknown>) {
    if (this.isCrowded) {
      const other = await this.runtime.plans.use(this.action)
      void other.strategize()
      await this.#until(() => this.#hold !== undefined)
      ;[this.#blocker, this.#hold] = [this.#hold, undefined]
    }
    void this.call(command())
    // A plan that slips past the gate gets no worker, and would be waited on for ever.
    await (this.isCrowded ? this.settle('starting', 'working') : this.settle('working'))
  }

  freeSlot() {
    this.#blocker?.release(new Error('Make way'))
    this.#blocker = undefined
  }

  /** Lets the held work go on, or makes it throw, and waits until it stops again. */
  async proceed(error?: Error, ...substates: Substate[]) {
    this.#release(error)
    await this.settle(...substates)
  }

  /** Has the held step or validation do something, after which it is held again. */
  inStep(errand: () => Promise<unknown>, ...substates: Substate[]) {
    this.#errand = errand
    return this.proceed(undefined, ...substates)
  }

  /** Holds nothing meanwhile. */
  async freely(act: () => Promise<unknown>) {
    this.#isFree = true
    await act().finally(() => (this.#isFree = false))
  }

  /** An executor is asked to mend a failed validation only if it is a model. */
  async asModel(act: () => Promise<unknown>) {
    this.#worker.kind = 'llm'
    await act().finally(() => delete this.#worker.kind)
  }

  get heldAt() {
    return this.#hold?.point
  }

  async proceedTo(point: string) {
    while (this.#hold && this.#hold.point !== point) await this.proceed()
  }

  /** Makes a call that may stop work. What was held is let go only afterwards, and so reports too late. */
  async intervene(command: () => Promise<unknown>) {
    const { revision } = await this.stored()
    const held = this.#hold
    const call = this.call(command())
    await this.#until(async () => !this.#calls.has(call) || (await this.stored()).revision > revision)
    const { body } = await this.stored()
    if (!isAtRest(body) && body.substate !== 'undoing') return
    // The restore or the undo that the command began may be held already.
    if (this.#hold === held) this.#hold = undefined
    held?.release()
    this.freeSlot()
    await this.settle()
  }

  /** From its next commit on, nothing that the owner does reaches the store. */
  async killOwner() {
    this.#death = 'due'
    void this.call(this.plan.updateErrorDetails({ lost: true }))
    await this.#until(() => this.#death === 'done')
    await nextTurn()
    this.#release(new Error('The owner died'))
    await Promise.all(this.#calls)
    this.#death = 'none'
    this.#rejection = undefined
    this.freeSlot()
  }

  async #runStep(index: number, ctx: StepContext) {
    const isFirstTry = this.runs.every(({ key }) => key !== ctx.idempotencyKey)
    this.runs.push({ step: index, key: ctx.idempotencyKey, guidance: ctx.guidance })
    if (this.#hasProject) writeFileSync(join(ctx.cwd, `step-${index}.txt`), `run ${this.runs.length}`)
    if (isFirstTry && this.#wording.variant?.hasCalls) await ctx.once('first', () => 1, { files: false })
    return this.#stayAt('step', ctx)
  }

  async #stayAt(point: string, ctx: StepContext) {
    this.ctx = ctx
    await this.#stopAt(point)
    for (let errand = this.#errand; errand; errand = this.#errand) {
      this.#errand = undefined
      await errand()
      await this.#stopAt(point)
    }
  }

  async #drain(error: Error) {
    this.#release(error)
    this.freeSlot()
    await Promise.all(this.#calls)
  }

  #release(error?: Error) {
    this.#hold?.release(error)
    this.#hold = undefined
  }

  async #until(condition: () => boolean | Promise<boolean>) {
    for (;;) {
      this.#news = latch()
      const isMet = await condition()
      if (this.#rejection && this.#death === 'none') throw this.#rejection
      if (isMet) return
      await this.#news.opened
    }
  }

  #reach(point: string) {
    if (point === 'apply.locked') return this.#stopAt(point)
    if (point === 'commit.after') this.#news.open()
    if (point !== 'commit.before' || this.#death === 'none') return undefined
    this.#death = 'done'
    this.#news.open()
    throw new Error('The owner died')
  }

  #stopAt(point: string) {
    return new Promise<void>((resolve, reject) => {
      if (this.#isFree) return resolve()
      this.#hold = { point, release: (error) => (error ? reject(error) : resolve()) }
      this.#news.open()
    })
  }
}
