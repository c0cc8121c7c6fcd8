import { PassThrough, Readable, Writable } from 'node:stream'
import * as acp from '@agentclientprotocol/sdk/unstable'
import type { RegisteredAcp } from '../../../store/catalog/actor-types.ts'
import type { ExecResult } from '../actor.ts'
import { exitOf, failureOf, OUT_OF_BUDGET, type Trouble } from '../agent-failure.ts'
import { at, sum, textAt } from '../dialects/dialect.ts'
import type { Harness } from '../harness.ts'
import { quirksOf } from './quirks.ts'

export interface Handlers {
  update(update: acp.SessionUpdate): void
  permission(request: acp.RequestPermissionRequest): Promise<acp.RequestPermissionOutcome>
}

const MAX_STDERR_LENGTH = 8000
const AUTH_REQUIRED = acp.RequestError.authRequired().code

/** Agents put their provider's words in the message, or somewhere in `data`. Gemini's code is the HTTP status. */
function troubleOf({ code, message, data }: acp.RequestError): Trouble {
  const detail = textAt(data, 'message', 'details') ?? (typeof data === 'string' ? data : '')
  const words = message.includes(detail) ? message : `${message}: ${detail}`
  if (/reached maximum budget/i.test(words)) return OUT_OF_BUDGET
  if (code === AUTH_REQUIRED) return { words, category: 'authentication' }
  const status = code >= 400 && code < 600 ? code : sum([data], 'status') || undefined
  return { words: words.replace(/^Internal error: /, ''), status }
}

/** An agent's process, and the one session that it is used for. */
export class Connection {
  readonly #actor: RegisteredAcp
  readonly #harness: Harness
  readonly #stdin = new PassThrough()
  readonly #stopper = new AbortController()
  readonly #exited: Promise<ExecResult>
  readonly #agent: acp.ClientContext
  #sessionId = ''
  #stderr = ''

  constructor(actor: RegisteredAcp, harness: Harness, handlers: Handlers) {
    this.#actor = actor
    this.#harness = harness
    const stdout = new PassThrough()
    const defaults = Object.entries(quirksOf(actor).env ?? {}).filter(([name]) => !process.env[name])
    this.#exited = harness
      .start({
        argv: [...actor.argv],
        env: Object.fromEntries(defaults),
        input: this.#stdin,
        stop: this.#stopper.signal,
        isQuiet: true,
        interrupt: () => this.cancel(),
        onOutput: (stream, text) => {
          if (stream === 'stdout') stdout.write(text)
          else this.#stderr = (this.#stderr + text).slice(-MAX_STDERR_LENGTH)
        },
      })
      .finally(() => {
        stdout.end()
        this.#stdin.resume()
      })
    this.#exited.catch(() => {})
    this.#agent = acp
      .client({ name: 'planchart' })
      .onNotification('session/update', ({ params }) => handlers.update(params.update))
      .onRequest('session/request_permission', async ({ params }) => ({ outcome: await handlers.permission(params) }))
      .connect(acp.ndJsonStream(Writable.toWeb(this.#stdin), Readable.toWeb(stdout) as ReadableStream)).agent
  }

  get sessionId(): string {
    return this.#sessionId
  }

  /** Takes up the earlier session if the agent can, and gives whether it did. Otherwise it starts a new one. */
  async open(cwd: string, earlierId: string | undefined, modeId: string | undefined): Promise<boolean> {
    const { budget } = quirksOf(this.#actor)
    const costLeft = await this.#harness.costLeft()
    const setting = { cwd, mcpServers: [], _meta: costLeft === undefined ? undefined : budget?.(costLeft) }
    return this.#explained(async () => {
      const agent = this.#agent
      const hello: acp.InitializeRequest = {
        protocolVersion: acp.PROTOCOL_VERSION,
        clientCapabilities: { session: { notices: {} } },
      }
      const { agentCapabilities: can, authMethods = [] } = await agent.request('initialize', hello)
      const how = can?.sessionCapabilities?.resume ? 'session/resume' : can?.loadSession && 'session/load'
      const resume = (sessionId: string): Promise<unknown> =>
        this.#signedIn(authMethods, () => agent.request(how as 'session/load', { ...setting, sessionId }))
      const isResumed = Boolean(how && earlierId && (await resume(earlierId).then(() => true, unlessEnded)))
      const create = (): Promise<acp.NewSessionResponse> => agent.request('session/new', setting)
      const sessionId = isResumed ? (earlierId as string) : (await this.#signedIn(authMethods, create)).sessionId
      this.#sessionId = sessionId
      if (modeId) await agent.request('session/set_mode', { sessionId, modeId })
      return isResumed
    })
  }

  prompt(text: string): Promise<acp.PromptResponse> {
    const prompt = [{ type: 'text' as const, text }]
    return this.#explained(() => this.#agent.request('session/prompt', { sessionId: this.#sessionId, prompt }))
  }

  /** Has the agent end its turn. */
  cancel(): void {
    if (this.#stdin.writableEnded || !this.#sessionId) return
    this.#agent.notify('session/cancel', { sessionId: this.#sessionId }).catch(() => {})
  }

  /** Cancels the turn, and ends the process soon after. */
  stop(): void {
    this.#stopper.abort()
  }

  async close(): Promise<void> {
    this.#stdin.end()
    this.stop()
    await this.#exited.catch(() => {})
  }

  failure(trouble: Trouble): Error {
    return failureOf(this.#actor.name, trouble, this.#stderr)
  }

  /** Of the ways to sign in, only a key in the environment needs no person. */
  async #signedIn<Value>(methods: acp.AuthMethod[], request: () => Promise<Value>): Promise<Value> {
    try {
      return await request()
    } catch (error) {
      const method = methods.find(({ id }) => id.endsWith('api-key'))
      if (!method || at(error, 'code') !== AUTH_REQUIRED) throw error
      await this.#agent.request('authenticate', { methodId: method.id }).catch(() => Promise.reject(error))
      return request()
    }
  }

  async #explained<Value>(work: () => Promise<Value>): Promise<Value> {
    try {
      return await work()
    } catch (error) {
      if (error instanceof acp.RequestError) throw this.failure(troubleOf(error))
      await this.close()
      throw exitOf(this.#actor.name, await this.#exited, this.#stderr || String(error))
    }
  }
}

/** An agent that refuses to load a session has lost it. One that gives no answer at all has ended. */
function unlessEnded(error: unknown): false {
  if (error instanceof acp.RequestError) return false
  throw error
}
