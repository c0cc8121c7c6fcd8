import assert from 'node:assert/strict'
import type { JournalEvent } from '../../index.ts'
import { conflictsIn, type Edits, edited, type Files, merged } from './files.ts'

type Event<Type> = Extract<JournalEvent, { type: Type }>

/** All that a checkpoint must bring back. */
export interface Moment {
  checkpointId: string | null
  steps: string[]
  outputs: unknown[]
  /** The children that the next step has had merged. */
  children: string[]
  files: Files
  base: Files
}

/** One run of a step, as the actor lived it. */
export interface Try {
  token: string
  name: string
  before: Moment
  files: Files
  /** It returned, and had not been stopped. No other try may be journaled as finished. */
  mayCount: boolean
  /** What it wrote may stay, though it did not finish. */
  mayStay: boolean
}

/** What plans have in common. */
export interface Surroundings {
  project: Files
  tries: Map<string, Try>
  /** The model of a plan, with all of its journal taken in. */
  modelOf(planId: string): Promise<Model>
}

const NOTHING: Moment = { checkpointId: null, steps: [], outputs: [], children: [], files: {}, base: {} }

/**
 * What one plan should hold. It shares no code with the runtime. Under faults a request may or may not land, so the
 * journal tells it which did; but each must have been asked for, and what follows from it is worked out here.
 */
export class Model {
  now = NOTHING
  sequence = 0
  checkpoints = new Map<string, Moment>()
  /** Made by hand in the sandbox, and in no checkpoint yet. */
  edits: Edits = {}
  /** Ways back that have been asked for, each with where it leads. */
  readonly asked = new Map<string, Moment>()
  readonly approved = new Set<string>()
  lastTry: Try | undefined
  applies = 0
  isChild = false

  readonly #world: Surroundings
  readonly #keys = new Map<string, string>()
  readonly #spentKeys = new Set<string>()

  constructor(world: Surroundings) {
    this.#world = world
  }

  get files() {
    return edited(this.now.files, this.edits)
  }

  /** The project as an apply would leave it. */
  get candidate() {
    return merged(this.now.base, this.files, this.#world.project)
  }

  askRollback(checkpointId: string) {
    this.asked.set(`checkpoint.restored ${checkpointId}`, this.checkpoints.get(checkpointId) as Moment)
  }

  askReplan() {
    this.asked.set('plan.replanned', NOTHING)
  }

  askRevert(decisionId: string, { before }: Try) {
    this.asked.set(`plan.corrected ${decisionId}`, { ...before, steps: before.steps.slice(0, before.outputs.length) })
  }

  /** A step may start only if it is the first unfinished one, under the key that its earlier tries had. */
  start(name: string, key: string) {
    assert.equal(name, this.now.steps[this.now.outputs.length], 'a step ran out of turn')
    assert.equal(key, this.#keys.get(name) ?? key, 'an idempotency key changed between tries')
    assert.ok(!this.#spentKeys.has(key), 'an idempotency key came back after going back')
    assert.deepEqual(this.edits, {}, 'a step started before edits by hand were saved')
    this.#keys.set(name, key)
  }

  async take(event: JournalEvent) {
    assert.equal(event.sequence, ++this.sequence, 'the journal has a gap')
    switch (event.type) {
      case 'steps.planned':
        return this.#plan(event)
      case 'step.completed':
        return this.#finish(event)
      case 'checkpoint.created':
        return this.#checkpoint(event)
      case 'checkpoint.restored':
        return this.#goBack(`${event.type} ${event.checkpointId}`)
      case 'plan.replanned':
        return this.#goBack(event.type)
      case 'plan.corrected':
        return event.mode === 'revert' ? this.#goBack(`${event.type} ${event.decisionId}`) : undefined
      case 'plan.applied':
        return this.#apply()
      default:
    }
  }

  #set(change: Partial<Moment>) {
    this.now = { ...this.now, ...change }
  }

  /** Only the action's own list, when it is reloaded, takes the place of steps, and then of no finished one. */
  #plan({ from, steps, listed }: Event<'steps.planned'>) {
    assert.equal(from, (listed ? this.now.outputs : this.now.steps).length, 'planned steps replaced others')
    this.#set({ steps: [...this.now.steps.slice(0, from), ...steps.map(({ name }) => name)] })
  }

  #finish({ name, output }: Event<'step.completed'>) {
    const { steps, outputs, children } = this.now
    assert.equal(name, steps[outputs.length], 'a step finished out of turn, or twice')
    if (Array.isArray(output)) {
      const planIds = output.map((child) => (child as { planId: string }).planId)
      assert.deepEqual(planIds.toSorted(), children.toSorted(), 'each child must be merged once')
    } else {
      const finished = this.#world.tries.get(output as string)
      assert.ok(finished?.mayCount && finished === this.lastTry, `the result of try ${finished?.token} must not count`)
      this.#set({ files: finished.files })
    }
    this.#set({ outputs: [...outputs, output], children: [] })
  }

  async #checkpoint({ checkpointId, kind, superseded, child, stepIndex }: Event<'checkpoint.created'>) {
    const { now, lastTry } = this
    const { project } = this.#world
    if (kind === 'partial' && superseded) {
      if (stepIndex === null || !lastTry) return
      this.checkpoints.set(checkpointId, { ...lastTry.before, files: lastTry.files, checkpointId })
      return
    }
    if (kind === 'partial') {
      assert.ok(lastTry?.mayStay, 'what an unfinished try left was kept unasked')
      this.#set({ files: lastTry.files })
    } else if (kind === 'base') this.#set({ files: project, base: project })
    else if (kind === 'sync') this.#set({ files: merged(now.base, now.files, project), base: project })
    else if (kind === 'manual') {
      assert.notDeepEqual(this.edits, {}, 'files that nobody edited were saved as edits by hand')
      this.#set({ files: this.files })
      this.edits = {}
    } else if (child) {
      const { base, files, steps, outputs } = (await this.#world.modelOf(child.planId)).now
      assert.equal(outputs.length, steps.length, 'an unfinished child was merged')
      this.#set({ files: merged(base, files, now.files), children: [...now.children, child.planId] })
    }
    this.#set({ checkpointId })
    this.checkpoints.set(checkpointId, this.now)
  }

  #goBack(request: string) {
    const target = this.asked.get(request)
    assert.ok(target, `nobody asked for ${request}`)
    assert.deepEqual(this.edits, {}, 'edits by hand were lost by going back')
    this.asked.delete(request)
    this.now = target
    for (const key of this.#keys.values()) this.#spentKeys.add(key)
    this.#keys.clear()
  }

  #apply() {
    assert.equal(++this.applies, 1, 'the plan was applied twice')
    assert.equal(this.now.outputs.length, this.now.steps.length, 'the plan was applied with steps left')
    if (this.isChild) return
    assert.deepEqual(conflictsIn(this.candidate), [], 'the plan was applied over a conflict')
    this.#world.project = this.candidate
  }
}
