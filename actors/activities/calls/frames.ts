import { AsyncLocalStorage } from 'node:async_hooks'
import type { CallOutcome } from '../../../machines/model/calls.ts'
import { PlanchartError } from '../../../machines/model/errors.ts'
import type { Unstamped } from '../../../machines/plan/events.ts'
import type { Try } from '../try.ts'

/** One use of a name in a try. */
export type Identity = Pick<CallOutcome, 'callId' | 'name' | 'digest' | 'idempotencyKey'>

type Note = Extract<Unstamped, { type: 'USAGE' | 'DECIDE' }>

/** A call that is being made, with what it has reported. That is committed with its result. */
export interface Frame {
  identity: Identity
  notes: Note[]
}

const current = new AsyncLocalStorage<Frame>()

/** The calls that a try is making, and which of them the running code is inside. */
export class Frames {
  readonly #attempt: Try
  readonly #open = new Set<Frame>()

  constructor(attempt: Try) {
    this.#attempt = attempt
  }

  open(identity: Identity): Frame {
    const frame = { identity, notes: [] }
    this.#open.add(frame)
    return frame
  }

  inside<Value>(frame: Frame, body: () => Value): Value {
    return current.run(frame, body)
  }

  close(frame: Frame): void {
    this.flush(frame, 'USAGE')
    this.#open.delete(frame)
  }

  refuseNesting(what: string): void {
    const frame = this.#current()
    if (!frame) return
    const why = 'A call is replayed as a whole, so only ctx.call may be used inside one'
    throw new PlanchartError('INVALID_INPUT', `${what} was used inside the call "${frame.identity.name}". ${why}`)
  }

  /** Keeps a note for the commit of the call that made it. Gives false outside a call. */
  keep(note: Note): boolean {
    const frame = this.#current()
    frame?.notes.push(note.type === 'DECIDE' ? { ...note, call: frame.identity.callId } : note)
    return frame !== undefined
  }

  flush(frame: Frame, only?: Note['type']): void {
    const notes = frame.notes.filter(({ type }) => type === (only ?? type))
    frame.notes = frame.notes.filter((note) => !notes.includes(note))
    for (const note of notes) this.#attempt.note(note)
  }

  /** Reports what the calls in flight have spent so far, for a budget is about to be checked or the try to end. */
  flushUsage(): void {
    for (const frame of this.#open) this.flush(frame, 'USAGE')
  }

  #current(): Frame | undefined {
    const frame = this.#open.size > 0 ? current.getStore() : undefined
    return frame && this.#open.has(frame) ? frame : undefined
  }
}
