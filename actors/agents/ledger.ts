import type { Json } from '../../machines/model/json.ts'
import type { Verdict } from '../../machines/model/waits.ts'
import type { RegisteredAgent } from '../../store/catalog/actor-types.ts'
import type { StepContext } from './actor.ts'
import type { AgentCalls, Harness } from './harness.ts'

/** What an agent wants leave for: a command, or else some other tool call. It is shown whole to whoever is asked. */
export type Request = { command: string; [more: string]: Json } | { tool: string; [more: string]: Json }

/** An agent's own record of its conversation, which a later process can take up. */
export interface SessionMark {
  id: string
  cwd: string
  /** What the session had cost by then. */
  cost: number
}

export interface Entry {
  /** A tool call that has ended. */
  did?: string
  asks?: Request
  /** The last approval has been acted on. */
  used?: true
  session?: SessionMark
}

/** With the plan's timeline and cost at the time. An approval's verdict is recorded among them, with neither. */
export type Recorded = Entry & Partial<Verdict> & { timeline?: string; spent?: number }

/** What an agent program has done in a step, over all of its tries. It is kept as the step's recorded calls. */
export class Ledger {
  readonly entries: Recorded[]
  readonly #ctx: StepContext
  readonly #harness: Harness
  readonly #calls: AgentCalls

  private constructor(ctx: StepContext, harness: Harness, calls: AgentCalls, entries: Recorded[]) {
    this.#ctx = ctx
    this.#harness = harness
    this.#calls = calls
    this.entries = entries
  }

  /** It opens with the same call as a model's step does, so a change from one actor to another drops the calls. */
  static async open(ctx: StepContext, harness: Harness, { type, argv }: RegisteredAgent): Promise<Ledger> {
    const calls = harness.calls as AgentCalls
    const input = { type, argv }
    const opening = await ctx.once('briefing', () => ({ spent: harness.spent() }), { files: false, input })
    const ledger = new Ledger(ctx, harness, calls, [opening, ...((await calls.recall()) as Recorded[])])
    await ledger.#hearVerdict()
    return ledger
  }

  /** The requests that people have decided, oldest first. Those of another timeline are void. */
  get decided(): (Verdict & { request: Request; isUsed: boolean })[] {
    return this.entries.flatMap(({ asks: request, timeline }, index) => {
      const verdict = this.entries[index + 1]
      if (!request || timeline !== this.#harness.timeline || verdict?.approved === undefined) return []
      return { ...(verdict as Verdict), request, isUsed: this.entries.slice(index).some(({ used }) => used) }
    })
  }

  async keep(name: string, entry: Entry, files: boolean): Promise<void> {
    const recorded = { ...entry, timeline: this.#harness.timeline, spent: this.#harness.spent() }
    await this.#calls.keep(name, JSON.parse(JSON.stringify(recorded)), files)
    this.entries.push(recorded)
  }

  /** Checkpoints the files, and has the plan wait for a person. The program must have ended. */
  async ask(request: Request, session?: SessionMark): Promise<void> {
    await this.keep('Before an approval', { asks: request, session }, true)
    await this.#hearVerdict()
  }

  async #hearVerdict(): Promise<void> {
    const { asks, timeline } = this.entries.at(-1) ?? {}
    if (!asks || timeline !== this.#harness.timeline) return
    this.entries.push(await this.#ctx.approval('command' in asks ? 'a command' : 'a tool call', asks))
  }
}
