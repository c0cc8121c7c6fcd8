import type { CallOutcome } from '../../../machines/model/calls.ts'
import { PlanchartError } from '../../../machines/model/errors.ts'
import type { Revision } from '../../../machines/model/files.ts'
import type { Json } from '../../../machines/model/json.ts'
import { LIMITS } from '../../../machines/model/limits.ts'
import type { Unstamped } from '../../../machines/plan/events.ts'
import { sleep, systemClock } from '../../clock.ts'
import { checkJson } from '../../input/json.ts'
import { unlessAborted } from '../activity.ts'
import { copy } from '../context.ts'
import { digestOf } from '../digest.ts'
import type { Try } from '../try.ts'
import { BudgetSpent, call } from './call.ts'
import { causesOf, toCallError, toError } from './errors.ts'
import type { CallFiles } from './files.ts'
import { type Frame, Frames, type Identity } from './frames.ts'
import { Replay } from './replay.ts'

/** A try's recorded calls: it replays those that the journal has, and makes and records the others. */
export class Recorder {
  readonly attempt: Try
  readonly frames: Frames
  readonly #replay: Replay
  readonly #uses = new Map<string, number>()
  /** Calls and waits that have not ended; and those of them whose function may be running. */
  readonly #open = new Set<Promise<unknown>>()
  readonly #inFlight = new Set<Promise<unknown>>()
  /** Failures that the step has received. They are recorded only if it goes on to another call. */
  #unrecorded: { identity: Identity; thrown: unknown }[] = []
  readonly #recordedFailures = new Map<unknown, string>()
  #turn: Promise<unknown> = Promise.resolve()
  #position: number
  /** While it is set, no call begins. */
  #gate: Promise<void> | undefined
  /** Why a failed call's files are still there. The try cannot go on from them, even if the step catches this. */
  #stuck: Error | undefined

  constructor(attempt: Try) {
    const { activity, task } = attempt
    const { history } = activity
    this.attempt = attempt
    this.frames = new Frames(attempt)
    attempt.calls = this
    this.#replay = new Replay(attempt, task.step === undefined ? history.strategyCalls : history.line.calls)
    this.#position = this.#replay.size
    activity.onlyReplayed = this.#position > 0
  }

  /** `ctx.once`. */
  once(
    name: string,
    request: (call: { idempotencyKey: string }) => unknown,
    files: boolean,
    input: Json,
  ): Promise<unknown> {
    const writes = files && this.attempt.task.step !== undefined
    return this.remember('once', name, input, async (identity) => {
      if (writes) await this.#replay.beforeWriting(identity.callId)
      const make = (): Promise<unknown> => this.#make(identity, request, writes)
      return writes ? this.#inTurn(make) : make()
    })
  }

  /** Gives the recorded result of a call or a wait, or else has `make` bring one about and record it. */
  remember(kind: string, name: string, input: Json, make: (identity: Identity) => Promise<unknown>): Promise<unknown> {
    this.frames.refuseNesting(`ctx.${kind}("${name}")`)
    this.attempt.checkLive()
    const identity = this.#identify(kind, name, input)
    const recorded = this.#replay.find(identity.callId)
    if (!recorded) return track(this.#open, make(identity))
    const give = async (): Promise<unknown> => {
      if (recorded.status === 'void' || !this.#replay.find(identity.callId)) return make(identity)
      return recorded.digest === identity.digest ? this.#read(recorded.sequence) : this.#diverge(identity, make)
    }
    return track(this.#open, this.#replay.inOrder(identity.callId, give))
  }

  async recall(): Promise<Json[]> {
    const results: Json[] = []
    for (const { name: callId, sequence } of this.#replay.calls) {
      const [, name = '', use] = /^(.*)#(\d+)$/s.exec(callId) ?? []
      if (Number(use) < (this.#uses.get(name) ?? 0)) continue
      this.#uses.set(name, Number(use) + 1)
      results.push((await this.#read(sequence)) as Json)
    }
    return results
  }

  /**
   * It has happened already, so no budget holds it back. Only one that changed files is progress,
   * or an agent that reads a little before each failure would never run out of retries.
   */
  keep(name: string, result: Json, mayHaveWritten: boolean): Promise<void> {
    const { attempt } = this
    const { activity } = attempt
    return this.#inTurn(async () => {
      const files = await attempt.own(async () => mayHaveWritten && activity.workspace.beginCall(activity, name))
      const revision = files ? files.found : null
      attempt.checkLive()
      const outcome = { ...this.#identify('once', name, null), result }
      this.#position++
      activity.send({ type: 'CALL_DONE', outcome, position: revision ? this.#position : 0, revision })
      await activity.durable()
      if (files) await files.end()
    })
  }

  /** For `ctx.spawn`, which also checkpoints the sandbox. */
  exclusively<Value>(work: () => Promise<Value>): Promise<Value> {
    this.frames.refuseNesting('ctx.spawn')
    return this.#inTurn(async () => {
      if (this.#replay.isRewriting) await this.attempt.own(() => this.attempt.activity.workspace.putBack())
      return work()
    })
  }

  /** Journals what must be known before a call or a wait begins. */
  async begin({ name, idempotencyKey }: Identity, mayAct = true): Promise<void> {
    const { activity, signal } = this.attempt
    while (this.#gate) await unlessAborted(this.#gate, signal)
    this.attempt.checkLive()
    if (this.#stuck) throw this.#stuck
    for (const { identity, thrown } of this.#unrecorded.splice(0)) {
      this.#record({ ...identity, error: toCallError(thrown, activity.secrets) }, null)
      this.#recordedFailures.set(thrown, identity.callId)
    }
    if (mayAct && this.attempt.task.hasUndo) activity.send({ type: 'CALL_STARTED', name, idempotencyKey })
  }

  async record(outcome: CallOutcome, revision: Revision | null = null): Promise<void> {
    this.#record(outcome, revision)
    this.attempt.activity.onlyReplayed = false
    await this.attempt.activity.durable()
  }

  /** Lets no further call begin, and ends the try with this report once those in flight are recorded. */
  async endTry(
    report: Extract<Unstamped, { type: 'SUSPEND' | 'DIVERGED' }>,
    isMoot = (): boolean => false,
  ): Promise<void> {
    const { activity, signal } = this.attempt
    let reopen = (): void => {}
    this.#gate = new Promise((resolve) => {
      reopen = resolve
    })
    while (this.#inFlight.size > 0 || activity.plan.retryAt !== null) {
      const backedOff = activity.planActor.until(({ retryAt }) => retryAt === null)
      await unlessAborted(Promise.allSettled([...this.#inFlight, backedOff]), signal)
    }
    if (isMoot()) {
      this.#gate = undefined
      return reopen()
    }
    this.attempt.checkLive()
    activity.send(report)
    throw signal.reason
  }

  /** Runs the actor. A call that it has left open is waited for, so that the step's checkpoint holds no half of one. */
  async around<Value>(body: () => Value | Promise<Value>): Promise<Value> {
    const { activity } = this.attempt
    try {
      const value = await body()
      while (this.#open.size > 0) await Promise.allSettled(this.#open)
      if (this.#stuck) throw this.#stuck
      return value
    } catch (thrown) {
      const { signal } = this.attempt
      this.#gate = new Promise(() => {})
      // What is paid for is worth recording, but a call that only ends when it is aborted must not hold the failure up.
      const landed = new AbortController()
      void Promise.allSettled(this.#inFlight).then(() => landed.abort())
      if (!signal.aborted) await sleep(systemClock, activity.services.graceMs, landed.signal)
      for (const cause of signal.aborted ? [] : causesOf(thrown)) {
        const callId = this.#recordedFailures.get(cause)
        if (callId !== undefined) activity.send({ type: 'CALL_VOIDED', callId })
      }
      throw thrown
    }
  }

  /** Resolves when no call's function is running. */
  get landed(): Promise<unknown> {
    return Promise.allSettled(this.#inFlight)
  }

  get isBusy(): boolean {
    return this.#inFlight.size > 0
  }

  #identify(kind: string, name: string, input: Json): Identity {
    const uses = this.#uses.get(name) ?? 0
    this.#uses.set(name, uses + 1)
    const callId = `${name}#${uses}`
    const { drops = 0 } = this.attempt.activity.plan
    const idempotencyKey = `${this.attempt.idempotencyKey}-${digestOf(callId, drops).slice(0, 16)}`
    return { callId, name, digest: digestOf(kind, input), idempotencyKey }
  }

  async #read(sequence: number): Promise<unknown> {
    const { services, plan } = this.attempt.activity
    const event = await services.journal.event(plan.id, sequence)
    if (event.type !== 'call.recorded') throw new PlanchartError('STORE_DAMAGED', `Event ${sequence} is no call`)
    if (!event.error) return event.result
    const error = toError(event.error)
    this.#recordedFailures.set(error, event.callId)
    throw error
  }

  async #diverge(identity: Identity, make: (identity: Identity) => Promise<unknown>): Promise<unknown> {
    const { activity, task } = this.attempt
    const drop = { from: identity.callId, reason: `the input of "${identity.name}" is not the recorded one` }
    if (task.step !== undefined) return this.endTry({ type: 'DIVERGED', drop })
    activity.send({ type: 'FORGET', drop })
    this.#replay.forgetAfter(identity.callId)
    return make({ ...identity, idempotencyKey: `${identity.idempotencyKey}-${activity.plan.drops}` })
  }

  #inTurn<Value>(work: () => Promise<Value>): Promise<Value> {
    const result = this.#turn.then(work)
    this.#turn = result.catch(() => {})
    return result
  }

  async #make(
    identity: Identity,
    request: (call: { idempotencyKey: string }) => unknown,
    writes: boolean,
  ): Promise<unknown> {
    await this.begin(identity)
    const frame = this.frames.open(identity)
    return track(this.#inFlight, this.#perform(frame, request, writes)).finally(() => this.frames.close(frame))
  }

  async #perform(
    frame: Frame,
    request: (call: { idempotencyKey: string }) => unknown,
    writes: boolean,
  ): Promise<unknown> {
    const { attempt } = this
    const { activity } = attempt
    const { identity } = frame
    const files = writes ? await attempt.own(() => activity.workspace.beginCall(activity, identity.name)) : undefined
    const once = async (): Promise<Json | undefined> => {
      try {
        const value = await this.frames.inside(frame, () => request({ idempotencyKey: identity.idempotencyKey }))
        return value === undefined
          ? value
          : checkJson(value, `The result of "${identity.name}"`, LIMITS.stepOutputBytes)
      } catch (thrown) {
        this.frames.flush(frame, 'USAGE')
        frame.notes = []
        if (files && !attempt.signal.aborted) await attempt.own(() => this.#takeBack(files))
        throw thrown
      }
    }
    this.frames.flushUsage()
    let result: Json | undefined
    let revision: Revision | null = null
    try {
      result = await attempt.traced(identity.name, () => call(attempt, once))
      if (files)
        revision = await attempt.own(() =>
          files.capture().catch((error) => this.#takeBack(files).then(() => Promise.reject(error))),
        )
    } catch (thrown) {
      const isOurs = thrown instanceof BudgetSpent || thrown instanceof PlanchartError || attempt.signal.aborted
      if (!isOurs) this.#unrecorded.push({ identity, thrown })
      if (!attempt.signal.aborted && !this.#stuck) await files?.end()
      throw thrown
    }
    await activity.services.fault('call.captured')
    attempt.checkLive()
    this.frames.flush(frame)
    await this.record({ result, ...identity }, revision)
    await files?.end()
    // The journal's copy is shared with whoever watches.
    return copy(result)
  }

  #takeBack(files: CallFiles): Promise<void> {
    return files.takeBack().catch((error: Error) => Promise.reject((this.#stuck = error)))
  }

  #record(outcome: CallOutcome, revision: Revision | null): void {
    this.attempt.activity.send({ type: 'CALL_DONE', outcome, position: ++this.#position, revision })
  }
}

function track<Value>(open: Set<Promise<unknown>>, promise: Promise<Value>): Promise<Value> {
  const forget = (): boolean => open.delete(settled)
  const settled: Promise<unknown> = promise.then(forget, forget)
  open.add(settled)
  return promise
}
