import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Actor } from '../../actors/actor.ts'
import { manualClock } from '../../actors/manual-clock.ts'
import type { ActionInput, PlanHandle, Runtime } from '../../index.ts'
import { isAtRest, type Plan, type Substate } from '../../machines/plan.ts'
import type { JournalEvent } from '../../machines/records.ts'
import { levelStore } from '../../store/level/index.ts'
import type { Store, StoredPlan } from '../../store/store.ts'
import { latch, type World } from '../support/world.ts'
import { STEPS, type Variant } from './samples.ts'

const HELD_POINTS = ['gate.checking', 'strategize.working', 'execute.working', 'apply.working', 'apply.locked']

interface Hold {
  point: string
  /** Lets the work go on, or makes it throw. */
  release: (error?: Error) => void
}

let rigs = 0

/** A real runtime with one slot, whose work stops wherever it can be held until it is told to go on. */
export class Rig {
  readonly world: World
  readonly runtime: Runtime
  readonly clock = manualClock()
  readonly action = `local/job-${rigs++}`
  plan!: PlanHandle
  /** Every start of a step. */
  runs: { step: number; key: string }[] = []
  /** Whether a plan that is started has to wait for its slot. */
  isCrowded = true

  readonly #store: Store
  readonly #calls = new Set<Promise<unknown>>()
  #hasProject = false
  #hold: Hold | undefined
  #blocker: Hold | undefined
  #rejection: unknown
  #death: 'none' | 'due' | 'done' = 'none'
  #isFree = false
  #news = latch()

  constructor(world: World) {
    this.world = world
    this.#store = levelStore(world.dataDir, { thread: false })
    const worker: Actor = {
      execute: ({ index }, { cwd, idempotencyKey }) => {
        this.runs.push({ step: index, key: idempotencyKey })
        if (this.#hasProject) writeFileSync(join(cwd, `step-${index}.txt`), `run ${this.runs.length}`)
        return this.#stopAt('step')
      },
    }
    const validations = { tests: () => this.#stopAt('validation'), style: () => false }
    this.runtime = world.open(
      { store: this.#store, clock: this.clock, concurrency: 1, actors: { worker }, validations },
      { fault: (point) => this.#reach(point) },
    )
  }

  async define(steps: typeof STEPS) {
    const action: ActionInput = {
      name: this.action,
      steps,
      executionActor: 'local/worker',
      validations: [{ name: 'tests' }, { name: 'style', mode: 'informational' }],
      retry: { maxRetries: 1, initialDelay: '1h', maxDelay: '1h' },
    }
    await this.runtime.actions.create(action, { update: true })
  }

  async open({ hasProject, profile }: Variant) {
    const { projects, plans } = this.runtime
    if (!this.plan) await this.define(STEPS)
    if (hasProject) await projects.create({ name: 'app', path: this.world.project })
    this.plan = await plans.use(this.action, { projects: hasProject ? ['app'] : [], automationProfile: profile })
    this.runs = []
    this.#hasProject = hasProject
  }

  /** Lets whatever is held run out, so that the rig can take another plan or be closed. */
  async clear() {
    this.#isFree = true
    if (this.#calls.size > 0) void this.call(this.plan.cancel())
    await this.#drain(new Error('The test is over'))
    this.#isFree = false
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
    await this.#until(
      async () =>
        this.#hold !== undefined ||
        this.#calls.size === 0 ||
        (substates.length > 0 && substates.includes((await this.stored()).body.substate)),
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

  async proceedTo(point: string) {
    while (this.#hold && this.#hold.point !== point) await this.proceed()
  }

  /** Makes a call that may stop work. What was held is let go only afterwards, and so reports too late. */
  async intervene(command: () => Promise<unknown>) {
    const { revision } = await this.stored()
    const call = this.call(command())
    await this.#until(async () => !this.#calls.has(call) || (await this.stored()).revision > revision)
    if (isAtRest((await this.stored()).body)) await this.#drain()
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

  async #drain(error?: Error) {
    this.#release(error)
    this.freeSlot()
    await (error ? Promise.all(this.#calls) : this.settle())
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
    if (HELD_POINTS.includes(point)) return this.#stopAt(point)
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
