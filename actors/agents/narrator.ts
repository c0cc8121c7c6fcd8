import type { Context, StepContext } from './actor.ts'
import { secretsOf } from './running.ts'

const MAX_TITLE_LENGTH = 200

/** Tells what an agent program is doing: as lines in the log, and as chunks to whoever watches. */
export class Narrator {
  readonly #ctx: Context & Partial<Pick<StepContext, 'emit'>>
  readonly #titles = new Map<string, string>()
  /** A line is held until it is whole, or a secret that came in two pieces would not be masked. */
  #held = ''

  constructor(ctx: Context) {
    this.#ctx = ctx
  }

  /** A piece of what the agent says. */
  text(piece: string): void {
    const end = piece.lastIndexOf('\n') + 1
    if (end > 0) {
      this.#held += piece.slice(0, end)
      this.flush()
    }
    this.#held += piece.slice(end)
  }

  /** All of one message. */
  message(text: string): void {
    this.text(text)
    this.flush()
  }

  flush(): void {
    const text = secretsOf(this.#ctx).mask(this.#held.replace(/\n$/, ''))
    if (this.#held !== '') {
      this.#ctx.log(text)
      this.#ctx.emit?.({ type: 'text', text: `${text}\n` })
    }
    this.#held = ''
  }

  /** A tool call is told once, however often it is reported. */
  toolStarted(id: string, title: string): void {
    if (this.#titles.has(id)) return
    this.#titles.set(id, this.oneLine(title))
    this.#tool(id, 'started')
    this.#ctx.log(`→ ${this.#titles.get(id)}`)
  }

  toolEnded(id: string, error?: string): void {
    if (!this.#titles.has(id)) return
    this.#tool(id, error === undefined ? 'done' : 'failed')
    if (error !== undefined) this.#ctx.log(`✗ ${this.#titles.get(id)}${error && `: ${this.oneLine(error)}`}`)
  }

  /** What the program says of itself, such as that it will ask its provider again. */
  notice(words: string): void {
    this.flush()
    this.#ctx.log(`! ${this.oneLine(words)}`)
  }

  /** Short and masked, with paths that start at the working folder. */
  oneLine(text: string): string {
    const relative = secretsOf(this.#ctx).mask(text).replaceAll(`${this.#ctx.cwd}/`, '')
    const letters = Array.from(
      relative
        .replaceAll(/[\s\p{Cc}]+/gu, ' ')
        .trim()
        .slice(0, 2 * MAX_TITLE_LENGTH + 1),
    )
    return letters.length > MAX_TITLE_LENGTH ? `${letters.slice(0, MAX_TITLE_LENGTH - 1).join('')}…` : letters.join('')
  }

  #tool(id: string, status: 'started' | 'done' | 'failed'): void {
    this.flush()
    this.#ctx.emit?.({ type: 'tool', id, title: this.#titles.get(id), status })
  }
}
