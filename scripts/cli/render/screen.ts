import pc from 'picocolors'
import type { Output } from '../io.ts'
import { render, type Text } from './text.ts'

const CLEAR_LINE = '\r\x1b[2K'
// A status that wrapped could not be cleared in one go.
const [WRAP_OFF, WRAP_ON] = ['\x1b[?7l', '\x1b[?7h']

/** An output stream. A live one keeps a line of status below all that is printed. */
export class Screen {
  readonly isTerminal: boolean
  readonly isLive: boolean
  /** Why it takes no more. The command carries on: a reader that left must not cost the plan its work. */
  failure: NodeJS.ErrnoException | undefined

  readonly #stream: Output
  readonly #colors: ReturnType<typeof pc.createColors>
  #status = ''
  #written: Promise<void> = Promise.resolve()

  constructor(stream: Output, { hasColor, isLive }: { hasColor: boolean; isLive: boolean }) {
    this.isTerminal = stream.isTTY === true
    this.isLive = isLive
    this.#stream = stream.on('error', (error) => (this.failure ??= error))
    this.#colors = pc.createColors(hasColor)
  }

  render(text: Text): string {
    return render(text, (tone, words) => words && this.#colors[tone](words))
  }

  print(lines: Text[]): void {
    const shown = lines.filter((line) => line !== false && line !== null)
    const text = shown.map((line) => `${this.render(line)}\n`).join('')
    if (text !== '') this.write(this.#status ? CLEAR_LINE + text + this.#status : text)
  }

  setStatus(text: Text): void {
    if (!this.isLive || (!text && !this.#status)) return
    this.#status = text ? WRAP_OFF + this.render(text).replaceAll('\n', ' ') + WRAP_ON : ''
    this.write(CLEAR_LINE + this.#status)
  }

  /** As it is, so it must be safe already. */
  write(raw: string): void {
    if (this.failure) return
    this.#written = new Promise((resolve) => {
      this.#stream.write(raw, (error) => {
        this.failure ??= error ?? undefined
        resolve()
      })
    })
  }

  /** Resolves when the stream has taken all that was written. Waiting for it keeps memory flat. */
  flushed(): Promise<void> {
    return this.#written
  }
}
