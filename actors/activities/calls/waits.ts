import type { Json } from '../../../machines/model/json.ts'
import { LIMITS } from '../../../machines/model/limits.ts'
import type { Verdict, Wait } from '../../../machines/model/waits.ts'
import type { Signalled } from '../../agents/actor.ts'
import { sleep } from '../../clock.ts'
import { unlessAborted } from '../activity.ts'
import type { Identity } from './frames.ts'
import type { Recorder } from './recorder.ts'

type Terms = Pick<Wait, 'reason' | 'signal' | 'details'> & { durationMs?: number }

/** How a wait has ended. `isKept`: it is recorded, and so not waited for again. */
type Ending = { result?: Json; signal?: number; isKept?: boolean } | undefined

/** A try's waits. Each is a recorded call whose result comes from outside. They open one at a time. */
export class Waits {
  readonly #recorder: Recorder
  #last: Promise<unknown> = Promise.resolve()

  constructor(recorder: Recorder) {
    this.#recorder = recorder
  }

  async sleep(name: string, durationMs: number): Promise<void> {
    await this.#wait('sleep', name, null, { reason: 'timer', durationMs }, (wait) =>
      this.#isDue(wait) ? {} : undefined,
    )
  }

  /** `keepsTimeout` is false for a step that fails of one, and waits anew when it is retried. */
  waitFor(name: string, timeoutMs: number | undefined, keepsTimeout = true): Promise<Signalled> {
    const { history, services, plan } = this.#recorder.attempt.activity
    return this.#wait(
      'waitFor',
      name,
      null,
      { reason: 'signal', signal: name, durationMs: timeoutMs },
      async (wait) => {
        const signal = history.signals.next(name, wait.until)
        const event = signal === undefined ? undefined : await services.journal.event(plan.id, signal)
        if (event?.type === 'signal.received') return { result: { payload: event.payload } as Json, signal }
        return this.#isDue(wait) && !this.#current().isOver
          ? { result: { timedOut: true }, isKept: keepsTimeout }
          : undefined
      },
    ) as Promise<Signalled>
  }

  approval(name: string, details: Json): Promise<Verdict> {
    const ending = ({ verdict }: Wait): Ending => verdict && { result: { ...verdict } }
    return this.#wait('approval', name, details, { reason: 'approval', details }, ending) as Promise<Verdict>
  }

  #current(): Wait {
    return this.#recorder.attempt.activity.plan.wait as Wait
  }

  #isDue({ reason, isOver, until = Infinity }: Wait): boolean {
    return (reason === 'timer' && isOver) || this.#recorder.attempt.activity.services.clock.now() >= until
  }

  #wait(
    kind: string,
    name: string,
    input: Json,
    terms: Terms,
    ending: (wait: Wait) => Ending | Promise<Ending>,
  ): Promise<unknown> {
    return this.#recorder.remember(kind, name, input, (identity) => {
      const result = this.#last.then(() => this.#sitOut(identity, terms, ending))
      this.#last = result.catch(() => {})
      return result
    })
  }

  async #sitOut(
    identity: Identity,
    { durationMs, ...terms }: Terms,
    ending: (wait: Wait) => Ending | Promise<Ending>,
  ): Promise<unknown> {
    const recorder = this.#recorder
    const { activity } = recorder.attempt
    const { clock, fault } = activity.services
    const { callId, digest } = identity
    await recorder.begin(identity, false)
    // One that an earlier try opened keeps its deadline.
    if (activity.plan.wait?.callId !== callId || activity.plan.wait.digest !== digest) {
      const until = durationMs === undefined ? undefined : clock.now() + durationMs
      activity.send({ type: 'WAIT', wait: { ...terms, callId, digest, until } })
    }
    for (;;) {
      await activity.durable()
      await fault('wait.opened')
      const wait = this.#current()
      const ended = await ending(wait)
      recorder.attempt.checkLive()
      if (ended) {
        const { isKept = true, ...outcome } = ended
        if (isKept) await recorder.record({ ...identity, ...outcome })
        else activity.send({ type: 'WAIT', wait: null })
        return structuredClone(outcome.result)
      }
      const leftMs = (wait.until ?? Infinity) - clock.now()
      if (wait.reason === 'timer' && leftMs <= LIMITS.inPlaceWaitMs) await this.#inPlace(wait, leftMs)
      else await recorder.endTry({ type: 'SUSPEND' }, () => this.#current().isOver === true)
    }
  }

  async #inPlace(wait: Wait, leftMs: number): Promise<void> {
    const { attempt } = this.#recorder
    const { activity, signal } = attempt
    const { clock } = activity.services
    activity.send({ type: 'WAIT', wait: { ...wait, since: wait.since ?? clock.now() } })
    await attempt.withoutTimeout(async () => {
      await sleep(clock, leftMs, signal)
      await unlessAborted(activity.takeSlot(), signal)
    })
  }
}
