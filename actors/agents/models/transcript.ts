import { masked } from '../../../store/secrets.ts'
import type { Context, StepContext } from '../actor.ts'
import { clip } from '../briefing.ts'
import type { Part, Reply } from './sdk.ts'

const MAX_LOGGED_LENGTH = 400

/** Shows what a model says and calls: to watchers as it comes, and in the log by whole lines. */
export class Transcript {
  readonly #ctx: Context & Partial<StepContext>
  #pending = ''

  constructor(ctx: Context & Partial<StepContext>) {
    this.#ctx = ctx
  }

  show(part: Part | Reply['content'][number]): void {
    if (part.type === 'text-delta') this.#say(part.delta)
    if (part.type === 'text' && part.text.trim() !== '') this.#say(part.text)
    if (['text', 'text-end', 'tool-call'].includes(part.type)) this.flush()
    if (part.type === 'tool-call') this.#ctx.log(`→ ${part.toolName} ${clip(masked(part.input), MAX_LOGGED_LENGTH)}`)
  }

  flush(): void {
    if (this.#pending.trim() !== '') this.#ctx.log(this.#pending.trimEnd())
    this.#pending = ''
  }

  #say(text: string): void {
    this.#ctx.emit?.({ type: 'text', text })
    this.#pending += text
    if (!text.includes('\n')) return
    const end = this.#pending.lastIndexOf('\n')
    const lines = this.#pending.slice(0, end)
    if (lines.trim() === '') return
    this.#ctx.log(lines)
    this.#pending = this.#pending.slice(end + 1)
  }
}
