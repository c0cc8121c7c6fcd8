import { basename } from 'node:path'
import type { RegisteredCommand } from '../../store/catalog/actor-types.ts'
import type { Context, ExecResult } from './actor.ts'
import { exitOf, failureOf, silence, type Trouble } from './agent-failure.ts'
import { attempt } from './classify/clues.ts'
import type { Listener, Reading } from './dialects/dialect.ts'
import { DIALECTS } from './dialects/index.ts'
import type { Harness } from './harness.ts'
import { idleTimer } from './idle.ts'
import type { Request } from './ledger.ts'
import { Narrator } from './narrator.ts'
import { inWords, refusalWarner } from './permissions.ts'
import { priced } from './prices.ts'
import { isConfined } from './running.ts'

type Stream = 'stdout' | 'stderr'

export interface Assignment {
  prompt: string
  /** The commands that it may run, besides the plan's checks. */
  granted?: string[]
  /** Those that a person has rejected, who needs no warning of that. */
  rejected?: string[]
  /** Whether to stop at a command that it is refused, so that a person can be asked. */
  stopsAt?(command: string): boolean
}

const MAX_KEPT_LENGTH = 16 * 1024 * 1024

/** Another program may print as a known one does and take none of its flags, so it gets them only by `commands`. */
export function takesFlags({ argv: [program = ''], output, commands }: RegisteredCommand): boolean {
  return commands !== undefined || basename(program) === DIALECTS[output].program
}

/** One run of an agent CLI, followed as it prints. */
export class CommandRun {
  readonly #actor: RegisteredCommand
  readonly #ctx: Context
  readonly #harness: Harness
  readonly #assignment: Assignment
  readonly #narrator: Narrator
  readonly #listener: Listener
  readonly #stopper = new AbortController()
  /** The line that has yet to end, and the lines that were no events. */
  readonly #open = { stdout: '', stderr: '' }
  readonly #printed = { stdout: '', stderr: '' }
  #trouble: Trouble | undefined
  #asked: string | undefined

  constructor(actor: RegisteredCommand, ctx: Context, harness: Harness, assignment: Assignment) {
    this.#actor = actor
    this.#ctx = ctx
    this.#harness = harness
    this.#assignment = assignment
    this.#narrator = new Narrator(ctx)
    const warn = refusalWarner(harness, actor.name)
    this.#listener = DIALECTS[actor.output].listen({
      narrator: this.#narrator,
      refused: (request) => {
        const wasRejected = assignment.rejected?.some((command) => command === request.command)
        if (!this.#stopsAt(request) && !wasRejected) warn(inWords(request))
      },
      giveUp: (trouble) => this.#giveUp(trouble),
    })
  }

  /** Gives its reply, or the command at which it was stopped. What it spent is counted however it ends. */
  async finish(): Promise<{ reply: string } | { asked: string }> {
    const { name } = this.#actor
    // A failure is thrown outside the call, so that a retry starts from clean files.
    const [started] = await Promise.allSettled([this.#ctx.call(() => this.#start())])
    const { reply = this.#printed.stdout, trouble } = await this.#read()
    if (started.status === 'rejected') throw started.reason
    if (this.#asked !== undefined) return { asked: this.#asked }
    const printed = this.#printed.stdout + this.#printed.stderr
    const cause = this.#trouble ?? trouble
    if (cause) throw failureOf(name, cause, printed)
    if (started.value.exitCode !== 0) throw exitOf(name, started.value, printed)
    return { reply }
  }

  async #start(): Promise<ExecResult> {
    const { output, promptVia, idleTimeoutMs } = this.#actor
    const argv = (isConfined(this.#ctx) && DIALECTS[output].confined?.(this.#actor.argv)) || this.#actor.argv
    const { commands, checks } = this.#harness
    const { prompt, granted = [] } = this.#assignment
    const terms = { argv, commands, allowed: [...checks, ...granted], costLeft: await this.#harness.costLeft() }
    const flags = (takesFlags(this.#actor) && DIALECTS[output].flags?.(terms)) || []
    // The last word may be an option whose value is the prompt.
    const place = promptVia === 'argument' && argv.at(-1)?.startsWith('-') ? -1 : argv.length
    const flagged = argv.toSpliced(place, 0, ...flags)
    const idle = idleTimer(idleTimeoutMs, (timeoutMs) => this.#giveUp(silence(timeoutMs)))
    return this.#harness
      .start({
        ...(promptVia === 'stdin' ? { argv: flagged, input: prompt } : { argv: [...flagged, prompt] }),
        stop: this.#stopper.signal,
        isQuiet: this.#listener.event !== undefined,
        // They then say what they have spent. A launcher passes the signal on, and a second one would cut that short.
        interrupt: this.#listener.event && ((pid) => attempt(() => process.kill(pid, 'SIGINT'))),
        onOutput: (stream, text) => this.#take(stream, text) && idle.touch(),
      })
      .finally(() => idle.stop())
  }

  /** Gives whether it was a sign of progress. */
  #take(stream: Stream, text: string): boolean {
    if (!this.#listener.event) return this.#keep(stream, text)
    const [first = '', ...later] = text.split('\n')
    const lines = [this.#open[stream] + first, ...later]
    this.#open[stream] = lines.pop() ?? ''
    return lines.map((line) => this.#line(stream, line)).includes(true)
  }

  #line(stream: Stream, line: string): boolean {
    const event: unknown = stream === 'stdout' && /^\[?\{/.test(line) ? attempt(() => JSON.parse(line)) : undefined
    if (event)
      return [event]
        .flat()
        .map((each) => this.#listener.event?.(each) !== false)
        .includes(true)
    this.#keep(stream, `${line}\n`)
    if (stream === 'stderr') this.#listener.stderr?.(line)
    else this.#ctx.log(line)
    return stream === 'stdout'
  }

  #keep(stream: Stream, text: string): true {
    const kept = this.#printed[stream]
    // Cut only now and then, since each cut copies what is kept.
    this.#printed[stream] = (kept.length > 2 * MAX_KEPT_LENGTH ? kept.slice(-MAX_KEPT_LENGTH) : kept) + text
    return true
  }

  async #read(): Promise<Reading> {
    const { output, prices } = this.#actor
    for (const stream of ['stdout', 'stderr'] as const) if (this.#open[stream]) this.#line(stream, this.#open[stream])
    const reading = await this.#listener.finish(this.#printed)
    const { usage } = reading
    this.#narrator.flush()
    if (usage) this.#ctx.reportUsage(priced(usage, prices))
    const hasRun = usage !== undefined || this.#printed.stdout !== ''
    if (hasRun && DIALECTS[output].reports === 'cost' && !prices && usage?.cost === undefined)
      this.#ctx.log('It reported no cost, so max_cost misses this run.')
    return reading
  }

  #stopsAt({ command }: Request): boolean {
    if (this.#asked === undefined && typeof command === 'string' && this.#assignment.stopsAt?.(command)) {
      this.#asked = command
      this.#stopper.abort()
    }
    return this.#asked !== undefined
  }

  #giveUp(trouble: Trouble): void {
    this.#trouble ??= trouble
    this.#stopper.abort()
  }
}
