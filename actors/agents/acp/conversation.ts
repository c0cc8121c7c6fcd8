import { isDeepStrictEqual } from 'node:util'
import type * as acp from '@agentclientprotocol/sdk/unstable'
import { WorkError } from '../../../machines/model/errors.ts'
import type { RegisteredAcp } from '../../../store/catalog/actor-types.ts'
import type { Context } from '../actor.ts'
import { silence, type Trouble } from '../agent-failure.ts'
import type { Harness } from '../harness.ts'
import { idleTimer } from '../idle.ts'
import type { Ledger, Request, SessionMark } from '../ledger.ts'
import { Narrator } from '../narrator.ts'
import { canBeShown, inWords, refusalWarner, SANDBOXED } from '../permissions.ts'
import { isConfined } from '../running.ts'
import { Connection } from './connection.ts'
import { Meter } from './meter.ts'
import { type Quirks, quirksOf } from './quirks.ts'
import type { ToolCall } from './tool-call.ts'
import { ToolCalls } from './tool-calls.ts'

const CANCELLED = { outcome: 'cancelled' } as const
const MAX_NUDGES = 10
const NUDGE = 'That call was refused. Go on without it, and end as you were asked to.'

const CUT_SHORT: Record<Exclude<acp.StopReason, 'end_turn'>, Trouble> = {
  max_tokens: { category: 'provider', words: "its model's reply was cut short" },
  refusal: { category: 'provider', words: 'its model refused to go on' },
  max_turn_requests: {
    category: 'execution',
    words: 'it reached its own limit of turns',
    hint: 'Retry, and it goes on.',
  },
  cancelled: { category: 'execution', words: 'it gave up its turn' },
}

/** Confinement takes the place of an agent's own sandbox, which leaves it nothing to ask about. */
function modeOf(actor: RegisteredAcp, ctx: Context, { commands }: Harness): string | undefined {
  const { mode, hasSandbox } = quirksOf(actor)
  if (!hasSandbox || !isConfined(ctx)) return mode?.(commands)
  if (commands !== 'ask') return mode?.('all')
  const hint = 'Name an actor that can, such as acp/claude, and retry with --reload.'
  const message = `Actor ${actor.name} cannot ask before it runs a command in a confined plan`
  throw new WorkError('preflight', message, { hint, output: '' })
}

/** One process of an ACP agent, and what is said in it. With a ledger, its tool calls are recorded and it may ask. */
export class Conversation {
  readonly #ctx: Context
  readonly #harness: Harness
  readonly #ledger: Ledger | undefined
  readonly #quirks: Quirks
  readonly #mode: string | undefined
  readonly #narrator: Narrator
  readonly #meter: Meter
  readonly #tools: ToolCalls
  readonly #connection: Connection
  readonly #idle: ReturnType<typeof idleTimer>
  readonly #warn: (what: string) => void
  /** Between turns an agent only replays its history, or reports on itself. */
  #isInTurn = false
  /** What it has said since its last tool call. */
  #reply = ''
  #messageId: string | null | undefined
  #wasRefused = false
  #repliesWithError = false
  #failure: { error: unknown } | undefined
  /** What it has to wait for a person's leave for. Its turn is then cancelled. */
  asks: Request | undefined

  constructor(actor: RegisteredAcp, ctx: Context, harness: Harness, ledger?: Ledger) {
    this.#ctx = ctx
    this.#harness = harness
    this.#ledger = ledger
    this.#quirks = quirksOf(actor)
    this.#mode = modeOf(actor, ctx, harness)
    this.#narrator = new Narrator(ctx)
    this.#meter = new Meter(ctx, actor.prices)
    this.#tools = new ToolCalls(this.#narrator, (call) => this.#record(call).catch((error) => this.#fail(error)))
    this.#warn = refusalWarner(harness, actor.name)
    this.#connection = new Connection(actor, harness, {
      update: (update) => this.#update(update),
      permission: (request) => this.#permit(request),
    })
    this.#idle = idleTimer(actor.idleTimeoutMs, (timeoutMs) => this.#fail(this.#connection.failure(silence(timeoutMs))))
  }

  get session(): SessionMark {
    return { id: this.#connection.sessionId, cwd: this.#ctx.cwd, cost: this.#meter.cost }
  }

  /** Gives whether the agent remembers the earlier session. */
  async open(earlier?: SessionMark): Promise<boolean> {
    const isResumed = await this.#unlessFailed(this.#connection.open(this.#ctx.cwd, earlier?.id, this.#mode))
    if (earlier && isResumed) this.#meter.startAt(earlier.cost)
    return isResumed
  }

  /** Gives the reply, which is empty if the agent now `asks`. Some agents end their turn at a refusal, and are sent on. */
  async say(prompt: string): Promise<string> {
    for (let nudges = 0; ; nudges++) {
      const stopReason = await this.#unlessFailed(this.#turn(nudges === 0 ? prompt : NUDGE))
      if (this.asks) return ''
      if (this.#repliesWithError) throw this.#connection.failure({ words: this.#reply.trim() || 'it gave no reason' })
      const isStuck = this.#wasRefused && this.#reply.trim() === ''
      if (stopReason === 'end_turn' && !isStuck) return this.#reply
      if (!isStuck || nudges === MAX_NUDGES)
        throw this.#connection.failure(CUT_SHORT[stopReason === 'end_turn' ? 'cancelled' : stopReason])
    }
  }

  async close(): Promise<void> {
    this.#idle.stop()
    await this.#connection.close()
  }

  async #turn(prompt: string): Promise<acp.StopReason> {
    // It throws if the budget is spent.
    await this.#ctx.call(() => {})
    this.#reply = ''
    this.#wasRefused = false
    this.#isInTurn = true
    this.#idle.touch()
    let response: acp.PromptResponse | undefined
    try {
      response = await this.#connection.prompt(prompt.replaceAll('\0', ''))
      return response.stopReason
    } finally {
      // Its last updates may still be on their way to their handler.
      await new Promise(setImmediate)
      this.#isInTurn = false
      this.#narrator.flush()
      this.#meter.endTurn(response)
      await this.#tools.recorded
    }
  }

  /** What made us stop the agent comes before how the agent then ended. */
  async #unlessFailed<Value>(work: Promise<Value>): Promise<Value> {
    await work.catch(() => {})
    this.#ctx.signal.throwIfAborted()
    if (this.#failure) throw this.#failure.error
    return work
  }

  #fail(error: unknown): void {
    this.#failure ??= { error }
    this.#connection.stop()
  }

  #update(update: acp.SessionUpdate): void {
    if (!this.#isInTurn) return
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        if (update.content.type === 'text') this.#said(update.content.text, update.messageId)
        break
      case 'tool_call':
      case 'tool_call_update':
        // A call that waits for a person has not failed, though the agent knows no other word for it.
        if (this.asks && update.status === 'failed') break
        if (update.sessionUpdate === 'tool_call') this.#reply = ''
        if (update.status === 'completed' || update.status === 'failed') this.#meter.estimate()
        this.#tools.update(update, update.sessionUpdate === 'tool_call')
        break
      case 'usage_update':
        this.#meter.update(update)
        break
      case 'notice':
        return this.#narrator.notice([update.title, update.description].filter(Boolean).join(': '))
      case 'session_info_update':
        return this.#takeNews(update._meta)
      default:
    }
    this.#idle.touch()
  }

  #takeNews(meta: unknown): void {
    const { notice, hasFailed } = this.#quirks.news?.(meta) ?? {}
    if (notice) this.#narrator.notice(notice)
    if (!hasFailed || this.#repliesWithError) return
    this.#repliesWithError = true
    this.#narrator.flush()
    this.#reply = ''
  }

  #said(text: string, messageId: string | null | undefined): void {
    const piece = messageId !== this.#messageId && this.#reply !== '' ? `\n${text}` : text
    this.#messageId = messageId
    this.#reply += piece
    this.#narrator.text(piece)
  }

  async #record(call: ToolCall): Promise<void> {
    const title = this.#narrator.oneLine(call.title)
    const did = call.error === undefined ? title : `${title} (failed)`
    const isHeld = this.#quirks.hasSandbox && this.#harness.commands !== 'all' && !isConfined(this.#ctx)
    if (isHeld && SANDBOXED.test(call.error ?? '')) this.#warn(inWords(call.request))
    await this.#ledger?.keep(title, { did, session: this.session }, call.mayWrite)
  }

  async #permit({ toolCall, options }: acp.RequestPermissionRequest): Promise<acp.RequestPermissionOutcome> {
    this.#idle.touch()
    const call = await this.#tools.hold(toolCall)
    const verdict = await this.#judge(call).catch((error) => this.#fail(error))
    // One that lasts would be remembered after the plan's rules had changed.
    const option = options.find(({ kind }) => kind === verdict)
    call.isRunning = verdict === 'allow_once' && option !== undefined
    return option ? { outcome: 'selected', optionId: option.optionId } : CANCELLED
  }

  /** Gives nothing if the turn is being cancelled. */
  async #judge(call: ToolCall): Promise<'allow_once' | 'reject_once' | undefined> {
    const { commands } = this.#harness
    const [ledger, { request }] = [this.#ledger, call]
    if (this.asks || this.#failure || this.#ctx.signal.aborted || !this.#isInTurn) return undefined
    await this.#ctx.call(() => {})
    if (commands === 'all' || call.isRoutine(this.#harness, this.#ctx.cwd)) return 'allow_once'
    const decided = ledger?.decided.findLast((each) => isDeepStrictEqual(each.request, request))
    if (decided?.approved && !decided.isUsed) {
      await ledger?.keep('Approved', { used: true, session: this.session }, false)
      return 'allow_once'
    }
    if (commands === 'ask' && ledger && decided?.approved !== false && canBeShown(request)) {
      this.asks = request
      this.#connection.cancel()
      return undefined
    }
    if (!decided) this.#warn(inWords(request))
    this.#wasRefused = true
    return 'reject_once'
  }
}
