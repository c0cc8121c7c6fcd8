import type { StdioOptions } from 'node:child_process'
import { resolve } from 'node:path'
import {
  createRuntime,
  type ErrorCode,
  PlanchartError,
  type PlanHandle,
  type Runtime,
  type RuntimeOptions,
} from '../../index.ts'
import { LAST } from './default-plan.ts'
import type { Message } from './envelope.ts'
import { Declined } from './exit.ts'
import { Interruption } from './interruption.ts'
import type { Io, Output } from './io.ts'
import { Screen } from './render/screen.ts'
import { bold, dim, hanging, indent, MARKS, next, type Text } from './render/text.ts'
import { brief } from './render/words.ts'
import { type Format, type Settings, toFormat } from './settings.ts'

/** One run of one command: its runtime, its streams and the person at them, if there is one. */
export class Session {
  readonly format: Format
  readonly stdout: Screen
  readonly stderr: Screen
  readonly interruption: Interruption
  readonly messages: Message[] = []
  /** The plan that the command moves. It is the `data` even of a refusal. */
  subject: PlanHandle | undefined
  /** The plans that this process has set to work, which Ctrl-C should pause. */
  readonly working = new Set<PlanHandle>()

  readonly #io: Io
  readonly #options: RuntimeOptions
  readonly #storeUrl: string | undefined
  #runtime: Promise<Runtime> | undefined
  #last: Promise<PlanHandle> | undefined

  constructor(io: Io, { dataDir, store, format }: Settings, isQuick: boolean) {
    const asked = format ?? toFormat(io.env.PLANCHART_FORMAT)
    this.format = asked ?? (io.stdout.isTTY && io.env.TERM !== 'dumb' ? 'rich' : 'plain')
    const screen = (stream: Output): Screen => {
      const isRich = asked === 'rich' || (this.format === 'rich' && stream.isTTY === true)
      return new Screen(stream, { hasColor: isRich && !io.env.NO_COLOR, isLive: isRich && stream.isTTY === true })
    }
    this.stdout = screen(io.stdout)
    this.stderr = screen(io.stderr)
    this.#io = io
    this.#options = { dataDir, thread: !isQuick }
    this.#storeUrl = store ?? (io.env.PLANCHART_STORE || undefined)
    this.interruption = new Interruption(io, () => this.stderr.setStatus(null))
    this.interruption.signal.addEventListener('abort', () => void this.#stop())
  }

  get isForPeople(): boolean {
    return this.format === 'rich' || this.format === 'plain'
  }

  /** For a command that speaks a protocol on them. */
  get pipes(): Pick<Io, 'stdin' | 'stdout'> {
    return this.#io
  }

  get canAsk(): boolean {
    return this.#io.stdin.isTTY === true && this.stderr.isTerminal
  }

  get env(): Io['env'] {
    return this.#io.env
  }

  /** With these, a `planchart` that a program starts finds the same plans, whatever folder it is in. */
  get storeVariables(): Io['env'] {
    const dataDir = this.#options.dataDir ?? this.#io.env.PLANCHART_DATA_DIR
    return {
      ...(dataDir && { PLANCHART_DATA_DIR: resolve(dataDir) }),
      ...(this.#storeUrl && { PLANCHART_STORE: this.#storeUrl }),
    }
  }

  /** Lets another program have the terminal. What it prints stays out of a result that is for scripts. */
  async lendTerminal<Value>(use: (stop: AbortSignal, stdio: StdioOptions) => Promise<Value>): Promise<Value> {
    await this.stderr.flushed()
    return this.interruption.lend((stop) => use(stop, [0, this.isForPeople ? 1 : 2, 2]))
  }

  runtime(): Promise<Runtime> {
    this.interruption.signal.throwIfAborted()
    return (this.#runtime ??= this.options().then(createRuntime))
  }

  /** What the command line asks of a runtime. Each call makes a new handle on the store. */
  async options(): Promise<RuntimeOptions> {
    if (this.#storeUrl === undefined) return this.#options
    const { postgresStore } = await import('../../actors/cluster/public.ts')
    return { ...this.#options, store: postgresStore(this.#storeUrl) }
  }

  /** Refuses before anything is asked or stored. */
  needCluster(what: string): void {
    if (this.#storeUrl !== undefined) return
    const remedy = 'Give its URL with --store or PLANCHART_STORE.'
    throw new PlanchartError('INVALID_INPUT', `${what} needs a PostgreSQL store, not the embedded one. ${remedy}`)
  }

  async plan(id: string): Promise<PlanHandle> {
    const { plans } = await this.runtime()
    return id === LAST ? (this.#last ??= plans.last().then((plan) => this.#announce(plan))) : plans.get(id)
  }

  /** For the library's methods that take an id, and know nothing of `last`. */
  async planId(given: string): Promise<string> {
    return given === LAST ? (await this.plan(given)).id : given
  }

  async planToMove(id: string): Promise<PlanHandle> {
    return (this.subject = await this.plan(id))
  }

  /** A warning is given once, however often it comes. */
  warn(text: string): void {
    if (this.messages.some((message) => message.text === text)) return
    this.messages.push({ level: 'warn', text })
    if (this.isForPeople) this.stderr.print(hanging(MARKS.warning, text))
  }

  error(text: string, code?: ErrorCode): void {
    this.messages.push({ level: 'error', text, code })
    if (!this.isForPeople) return
    const [problem = '', advice] = text.split(/(?<=\.) Next: (?=planchart )/)
    this.stderr.print([...hanging(MARKS.failed, problem), ...indent(next(advice?.split(/, or (?=planchart )/) ?? []))])
  }

  /** Anything but a yes is a no, and so are Ctrl-C and the end of input. With `diff`, a `d` shows that and asks again. */
  async ask(question: string, diff?: () => Promise<Text[]>): Promise<boolean> {
    return /^y(es)?$/i.test(await this.answerTo(question, 'y/N', diff))
  }

  /** The line that is typed. It is empty after Ctrl-C and at the end of input. */
  async answerTo(question: string, choices: string, diff?: () => Promise<Text[]>): Promise<string> {
    const { createInterface } = await import('node:readline')
    const { signal } = this.interruption
    signal.throwIfAborted()
    const prompt = (): void => this.stderr.write(this.stderr.render([bold(question), dim(` [${choices}] `)]))
    prompt()
    const reader = createInterface({ input: this.#io.stdin, terminal: false, signal })
    try {
      for await (const line of reader) {
        if (!diff || !/^d(iff)?$/i.test(line.trim())) return signal.aborted ? '' : line.trim()
        this.stderr.print(await diff())
        prompt()
      }
    } finally {
      reader.close()
    }
    this.stderr.write('\n')
    return ''
  }

  needTerminal(question: string): void {
    if (this.canAsk) return
    throw new PlanchartError('INVALID_INPUT', `There is no terminal on which to ask "${question}" Add --yes to agree.`)
  }

  /** Shows what is at stake, and throws unless a person agrees to it. */
  async confirm(question: string, preview: () => Promise<Text[]>): Promise<void> {
    this.needTerminal(question)
    this.stderr.print(await preview())
    if (!(await this.ask(question))) throw new Declined()
  }

  async close(): Promise<void> {
    await this.#closeRuntime()
    this.interruption.release()
  }

  /** Says which plan was picked, before anything is done to it. */
  async #announce(plan: PlanHandle): Promise<PlanHandle> {
    const { title, state } = await plan.status()
    this.messages.push({ level: 'info', text: `Plan ${plan.id}: ${title}` })
    if (this.isForPeople) this.stderr.print([dim(`Plan ${plan.id}  ${brief(title)}`)])
    if (state === 'cancelled') await this.#mentionEarlier(plan)
    return plan
  }

  /** A wrap that changed nothing hides the plan before it. To take that one instead could apply what nobody meant to. */
  async #mentionEarlier({ id }: PlanHandle): Promise<void> {
    const { plans } = await (await this.runtime()).plans.list({ folder: process.cwd(), before: id, limit: 20 })
    const earlier = plans.find(({ state, parentPlanId }) => state !== 'cancelled' && parentPlanId === null)
    if (earlier)
      this.warn(`That plan is cancelled. For the one before, "${brief(earlier.title)}", give its id: ${earlier.planId}`)
  }

  async #stop(): Promise<void> {
    // Closing pauses too, but as a shutdown, which a host's `recover` would undo. A plan at rest refuses the pause.
    if (this.interruption.signal.reason === 'SIGINT') {
      await Promise.allSettled([...this.working].map((plan) => plan.pause({ now: true })))
    }
    await this.#closeRuntime()
  }

  async #closeRuntime(): Promise<void> {
    const runtime = await this.#runtime?.catch(() => {})
    await runtime?.close().catch((error: Error) => this.warn(`The store did not close cleanly: ${error.message}`))
  }
}
