const PART = String.raw`[^\s/@"'<>,\\[\]]`
const BEFORE_PASSWORD = `://(?:(?!:)${PART}){0,256}:`
const PASSWORD = new RegExp(`(${BEFORE_PASSWORD})${PART}{1,256}@`, 'g')
const UNFINISHED = new RegExp(`${BEFORE_PASSWORD}(${PART}{0,256})$`)
/** The longest text that can come before a password, and the longest password. */
const CONTEXT_LENGTH = 520

/** Masks the password of any URL, known or not, in text that arrives in pieces. */
export class UrlPasswords {
  readonly #mask: string
  /** The end of what was given out, in which a URL may have begun. */
  #given = ''
  #held = ''

  constructor(mask: string) {
    this.#mask = mask
  }

  /** Holds back what follows `://user:`, until it shows itself to be a password or a port. */
  push(piece: string): string {
    const text = this.#masked(piece)
    const end = text.length - (UNFINISHED.exec(text.slice(-CONTEXT_LENGTH))?.[1]?.length ?? 0)
    const ready = text.slice(this.#given.length, end)
    this.#given = text.slice(Math.max(0, end - CONTEXT_LENGTH), end)
    this.#held = text.slice(end)
    return ready
  }

  /** What is held back and then `last`, as they read if nothing more comes. */
  rest(last: string): string {
    return this.#masked(last).slice(this.#given.length)
  }

  #masked(piece: string): string {
    return (this.#given + this.#held + piece).replace(PASSWORD, `$1${this.#mask}@`)
  }
}
