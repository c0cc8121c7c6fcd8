import assert from 'node:assert/strict'
import type { JournalEvent } from '../../index.ts'
import { conflictsIn, type Edits, edited, type Files, merged } from './files.ts'
import { Inbox } from './inbox.ts'
import { type Change, type Moment, NOTHING, reliedOn, type Try, withFiles } from './moment.ts'
import { type Deed, Undos } from './undos.ts'

type Event<Type> = Extract<JournalEvent, { type: Type }>

/** What plans have in common. */
export interface Surroundings {
  project: Files
  tries: Map<string, Try>
  models: Map<string, Model>
  /** The model of a plan, with all of its journal taken in. */
  modelOf(planId: string): Promise<Model>
}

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
  /** Those that checkpoints have been asked for under. */
  readonly labels = new Set<string>()
  lastTry: Try | undefined
  applies = 0
  /** The project before and after its apply. */
  change: { before: Files; after: Files } | undefined
  parentId: string | undefined
  /** Its undos are then its parent's, even if it is cancelled before it hears of that. */
  isMerged = false
  isCancelled = false
  isCancelling = false
  /** A `retry --fresh` has been sent, and no step has started since. */
  mayDrop = false
  drops = 0
  /** For a fork: what its sources did, and must leave standing. */
  inherited: Deed[] = []
  /** Those of them that its own cancel has undone. */
  readonly #lost: Deed[] = []
  readonly inbox = new Inbox()
  readonly undos = new Undos((deed) =>
    [...this.#world.models.values()].some((fork) => !fork.isCancelled && fork.inherited.includes(deed)),
  )

  readonly #world: Surroundings
  readonly #planId: string
  /** Changes that are to be made again, now that the calls under them have been dropped. */
  #carried: Change[] = []
  readonly #keys = new Map<string, string>()
  readonly #spentKeys = new Set<string>()

  constructor(world: Surroundings, planId: string) {
    this.#world = world
    this.#planId = planId
  }

  get files() {
    return edited(this.now.files, this.edits)
  }

  /** The project as an apply would leave it. */
  get candidate() {
    return merged(this.now.base, this.files, this.#world.project)
  }

  /** The next step has started, and has an undo. */
  get isUndoable() {
    return this.now.deeds.some(
      ({ kind, step, planId }) => kind === 'start' && step === this.#step && planId === this.#planId,
    )
  }

  askRollback(checkpointId: string) {
    this.asked.set(`checkpoint.restored ${checkpointId}`, this.checkpoints.get(checkpointId) as Moment)
  }

  askReplan() {
    this.asked.set('plan.replanned', NOTHING)
  }

  askRevert(decisionId: string, { before }: Try) {
    const { calls, origin, deeds } = this.checkpoints.get(String(before.checkpointId)) ?? NOTHING
    const steps = before.steps.slice(0, before.outputs.length)
    this.asked.set(`plan.corrected ${decisionId}`, { ...before, steps, calls, origin, deeds })
  }

  /** No rollback may lead to where the plan relies on what has been undone. */
  canReach(checkpointId: string) {
    const moment = this.checkpoints.get(checkpointId) as Moment
    const children = [...moment.children, ...moment.outputs.flat().map((output) => Object(output).planId)]
    const isNeeded = ({ kind, output, planId }: Deed) =>
      kind === 'finish' && (moment.outputs.includes(output) || children.includes(planId))
    if (this.#lost.some(isNeeded)) return false
    const relied = reliedOn(moment)
    return !relied.some((deed) => deed.kind !== 'start' && this.undos.undone.has(deed))
  }

  /** A step may start only if it is the first unfinished one, under the key that its earlier tries had. */
  start(name: string, key: string, hasUndo: boolean) {
    assert.equal(name, this.now.steps[this.now.outputs.length], 'a step ran out of turn')
    assert.deepEqual(this.edits, {}, 'a step started before edits by hand were saved')
    assert.deepEqual(this.undos.owed, [], 'a step started while undos were owed')
    assert.equal(this.now.origin?.step ?? name, name, 'a step was left with the calls of another')
    assert.equal(
      this.now.deeds.some(({ stepKey }) => stepKey === key),
      hasUndo,
      'the journal must know of an undo first',
    )
    this.#useKey(name, key)
  }

  startCall(name: string, key: string, hasUndo: boolean) {
    assert.ok(!this.now.calls.some(({ id }) => id === `${name}#0`), `the recorded call ${name} was made again`)
    assert.equal(
      this.now.deeds.some((deed) => deed.key === key),
      hasUndo,
      'the journal must know of a call first',
    )
    this.#useKey(`${this.#step}/${name}`, key)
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
      case 'plan.state_changed':
        this.isCancelled = event.to.endsWith('/cancelled')
        return
      case 'step.started':
        this.mayDrop = false
        return
      case 'step.rejected':
        return this.#set({ steps: this.now.steps.filter((name) => name !== this.#step) })
      case 'call.recorded':
        return this.#record(event)
      case 'calls.dropped':
        return this.#drop()
      case 'wait.opened':
        return this.inbox.open()
      case 'signal.received':
        return this.inbox.signal(event.payload, event.signalId)
      case 'approval.decided':
        return this.inbox.decide(event.approved, event.by)
      case 'step.undoable':
        return this.#do({ kind: 'start', stepKey: event.idempotencyKey })
      case 'call.started':
        return this.#do({ kind: 'call', stepKey: this.#stepKey, key: event.idempotencyKey })
      case 'undo.requested':
        this.isCancelling = event.reason === 'cancel'
        return event.reason === 'cancel' ? this.#leaveFor({ ...this.now, deeds: [] }) : undefined
      case 'undo.completed':
        return this.#undone(event)
      default:
    }
  }

  get #step() {
    return String(this.now.steps[this.now.outputs.length])
  }

  get #stepKey() {
    return String(this.#keys.get(this.#step))
  }

  #undone({ name, planId, skipped, heir }: Event<'undo.completed'>) {
    if (this.undos.owed.length > 0 || !this.isCancelling) return this.undos.complete(name, skipped, heir)
    assert.ok(
      this.inherited.some((deed) => deed.planId === planId && deed.step === name),
      'an undo out of turn',
    )
    const { models } = this.#world
    const source = models.get(models.get(planId)?.parentId ?? planId) as Model
    if (!skipped) this.#lost.push(...source.undos.completeByFork(name))
  }

  #useKey(name: string, key: string) {
    assert.equal(key, this.#keys.get(name) ?? key, 'an idempotency key changed between tries')
    assert.ok(!this.#spentKeys.has(key), 'an idempotency key came back after going back')
    this.#keys.set(name, key)
  }

  #spendKeys(names: string[]) {
    for (const name of names) {
      this.#spentKeys.add(String(this.#keys.get(name)))
      this.#keys.delete(name)
    }
  }

  #do(deed: Omit<Deed, 'planId' | 'step' | 'order'>) {
    const { deeds } = this.now
    const isSame = ({ kind, stepKey, key }: Deed) =>
      kind === deed.kind && (key ? key === deed.key : stepKey === deed.stepKey)
    if (deeds.some(isSame)) return
    this.#set({ deeds: [...deeds, { ...deed, planId: this.#planId, step: this.#step, order: this.sequence }] })
    if (deed.kind === 'call') (this.lastTry as Try).reached = this.now
  }

  #record({ callId: id, name, idempotencyKey: key, result, error, hasFiles }: Event<'call.recorded'>) {
    const { now } = this
    const attempt = this.lastTry as Try
    const kind = String(name.split('-')[0])
    assert.ok(!now.calls.some((call) => call.id === id), `${id} was recorded twice`)
    assert.equal(error !== undefined, kind === 'refused', 'only a failure that the step went on from is recorded')
    if (kind === 'files' || kind === 'bare')
      assert.equal(result, attempt.results.get(name) ?? 'none', `the result of ${id}`)
    this.inbox.end(kind, result)
    const origin = now.origin ?? { step: this.#step, moment: now, changes: [], hasFiles: false }
    this.#set({ calls: [...now.calls, { id, key, result, hasFiles }], origin })
    attempt.reached = this.now
  }

  #drop() {
    const { origin, calls, deeds } = this.now
    const step = origin?.step ?? this.#step
    assert.ok(this.mayDrop || step !== this.#step, 'calls were dropped unasked')
    this.drops++
    for (const { result } of calls) this.inbox.giveBack(result)
    this.#spendKeys([...this.#keys.keys()].filter((name) => name.includes('/')))
    const kept = deeds.filter((deed) => deed.kind !== 'call' || deed.step !== step)
    this.#leaveFor({ ...this.now, calls: [], origin: undefined, deeds: kept })
    if (!origin?.hasFiles) return
    const { checkpointId, files, base } = origin.moment
    this.#set({ checkpointId, files, base })
    this.#carried = [...origin.changes]
  }

  #leaveFor(target: Moment) {
    this.undos.move(this.now.deeds, target.deeds)
    this.now = target
  }

  #set(change: Partial<Moment>) {
    this.now = { ...this.now, ...change }
  }

  /** Only an edit, or the action's own list when it is reloaded, takes the place of steps, and then of no finished one. */
  #plan({ from, steps, listed, edited }: Event<'steps.planned'>) {
    assert.equal(from, (listed || edited ? this.now.outputs : this.now.steps).length, 'planned steps replaced others')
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
      if (finished.hasUndo) this.#do({ kind: 'finish', stepKey: this.#stepKey, output, files: finished.files })
    }
    this.#set({ outputs: [...outputs, output], children: [], calls: [], origin: undefined })
  }

  async #checkpoint({ checkpointId, kind, label, superseded, child, stepIndex }: Event<'checkpoint.created'>) {
    const { now, lastTry } = this
    const { project } = this.#world
    const carried = this.#carried.shift()
    if (kind === 'partial' && superseded) {
      if (stepIndex === null || !lastTry) return
      this.checkpoints.set(checkpointId, withFiles({ ...lastTry.reached, checkpointId }, lastTry.files))
      return
    }
    if (kind === 'partial') {
      assert.ok(lastTry?.mayStay, 'what an unfinished try left was kept unasked')
      this.now = withFiles(now, lastTry.settled)
    } else if (kind === 'call') {
      assert.ok(lastTry, 'a call was checkpointed outside a try')
      lastTry.settled = lastTry.files
      lastTry.reached = this.now = withFiles({ ...now, checkpointId }, lastTry.files)
    } else if (carried) this.#set({ files: merged(carried.from, carried.to, now.files), base: carried.base })
    else if (kind === 'base') this.#set({ files: project, base: project })
    else if (kind === 'sync') this.#set({ files: merged(now.base, now.files, project), base: project })
    else if (kind === 'manual') {
      if (!this.labels.has(label))
        assert.notDeepEqual(this.edits, {}, 'files that nobody edited were saved as edits by hand')
      this.#set({ files: this.files })
      this.edits = {}
    } else if (child) {
      const model = await this.#world.modelOf(child.planId)
      const { base, files, steps, outputs } = model.now
      const deeds = [...model.undos.owed.toReversed(), ...model.now.deeds]
      model.isMerged = true
      assert.equal(outputs.length, steps.length, 'an unfinished child was merged')
      this.#set({ files: merged(base, files, now.files), children: [...now.children, child.planId] })
      const adopted = deeds.map((deed, index) => ({ ...deed, order: this.sequence + index / deeds.length }))
      this.#set({ deeds: [...now.deeds, ...adopted] })
    }
    if (now.origin && (kind === 'manual' || kind === 'sync')) {
      const change = { from: now.files, to: this.now.files, base: this.now.base }
      this.#set({ origin: { ...now.origin, changes: [...now.origin.changes, change] } })
    }
    this.#set({ checkpointId })
    this.checkpoints.set(checkpointId, this.now)
  }

  #goBack(request: string) {
    const target = this.asked.get(request)
    assert.ok(target, `nobody asked for ${request}`)
    assert.deepEqual(this.edits, {}, 'edits by hand were lost by going back')
    this.asked.delete(request)
    this.#leaveFor(target)
    this.#spendKeys([...this.#keys.keys()])
  }

  #apply() {
    assert.equal(++this.applies, 1, 'the plan was applied twice')
    assert.equal(this.now.outputs.length, this.now.steps.length, 'the plan was applied with steps left')
    assert.deepEqual(this.undos.owed, [], 'the plan was applied with undos owed')
    if (this.parentId) return
    assert.deepEqual(conflictsIn(this.candidate), [], 'the plan was applied over a conflict')
    this.change = { before: this.#world.project, after: this.candidate }
    this.#world.project = this.candidate
  }
}
