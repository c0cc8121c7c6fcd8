import { EventEmitter, once } from 'node:events'
import type { ToolCallUpdate } from '@agentclientprotocol/sdk/unstable'
import type { Narrator } from '../narrator.ts'
import { ToolCall } from './tool-call.ts'

/** An agent may ask leave for a call just before it reports the end of the last one. It may also run the two at once. */
const OVERLAP_WAIT_MS = 2000

/** Follows a session's tool calls, and has each recorded at a moment when no other is writing. */
export class ToolCalls {
  readonly #narrator: Narrator
  readonly #record: (call: ToolCall) => Promise<void>
  readonly #calls = new Map<string, ToolCall>()
  readonly #endings = new EventEmitter().setMaxListeners(0)
  #unrecorded: ToolCall[] = []
  #recorded: Promise<void> = Promise.resolve()

  /** `record` must not reject. */
  constructor(narrator: Narrator, record: (call: ToolCall) => Promise<void>) {
    this.#narrator = narrator
    this.#record = record
  }

  /** Resolves when the calls that could be recorded so far have been. */
  get recorded(): Promise<void> {
    return this.#recorded
  }

  update(update: ToolCallUpdate, isFirst: boolean): void {
    const { status } = update
    const call = this.#merge(update)
    // The first word of a call often comes before its input.
    if (call.hasEnded || (isFirst && (status ?? 'pending') === 'pending')) return
    this.#narrator.toolStarted(call.id, call.title)
    if (status === 'in_progress') call.isRunning = true
    if (status !== 'completed' && status !== 'failed') return
    call.isRunning = false
    call.hasEnded = true
    this.#narrator.toolEnded(call.id, call.error)
    this.#unrecorded.push(call)
    this.#recordIfQuiet()
    this.#endings.emit('ended')
  }

  /** For a call that asks leave. It is held back until those before it have their checkpoints. */
  async hold(update: ToolCallUpdate): Promise<ToolCall> {
    const call = this.#merge(update)
    call.isRunning = false
    this.#narrator.toolStarted(call.id, call.title)
    const signal = AbortSignal.timeout(OVERLAP_WAIT_MS)
    while (this.#isWriting && !signal.aborted) await once(this.#endings, 'ended', { signal }).catch(() => {})
    this.#recordIfQuiet()
    await this.#recorded
    return call
  }

  get #isWriting(): boolean {
    return [...this.#calls.values()].some((call) => call.isRunning && call.writesItself)
  }

  #merge(update: ToolCallUpdate): ToolCall {
    const call = this.#calls.get(update.toolCallId) ?? new ToolCall(update.toolCallId)
    this.#calls.set(call.id, call)
    call.merge(update)
    return call
  }

  /** Calls that overlapped share one checkpoint, which is that of the first to be recorded. */
  #recordIfQuiet(): void {
    if (this.#isWriting) return
    for (const call of this.#unrecorded.splice(0)) this.#recorded = this.#recorded.then(() => this.#record(call))
  }
}
