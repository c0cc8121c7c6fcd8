// oxlint-disable no-control-regex -- control characters are this file's subject

// The bounds keep a stray escape in binary output from swallowing, or holding back, the text after it.
const CSI_BODY = String.raw`\[[0-?]{0,64}[ -/]{0,4}`
const STRING_BODY = String.raw`[\]PX^_][^\x07\x1b\r\n]{0,2048}`
const ESCAPE = new RegExp(
  String.raw`\x1b(?:${CSI_BODY}[@-~]|${STRING_BODY}(?:\x07|\x1b\\)|[ -/]{1,4}[0-~]|[0-OQ-WYZ\\\x60-~])`,
  'g',
)
const UNFINISHED = new RegExp(String.raw`\x1b(?:${CSI_BODY}|${STRING_BODY}\x1b?|[ -/]{0,4})$`)
const MAX_UNFINISHED_LENGTH = 2051

const CONTROL_RUN = /([\0-\x08\x0b-\x1f\x7f-\x9f])\1{0,4096}/g
const CONTROL_PICTURES = 0x2400

/**
 * Text that is safe to show on a terminal. Escape sequences go, a carriage return ends its line,
 * and any other control character but tab becomes a symbol.
 *
 * @example printable('\x1b[31mred\x1b[0m\0\r\n') // 'red␀\n'
 */
export function printable(text: string): string {
  return text
    .replace(/\r\n?/g, '\n')
    .replace(ESCAPE, '')
    .replace(CONTROL_RUN, (run) => symbolFor(run.charCodeAt(0)).repeat(run.length))
}

function symbolFor(code: number): string {
  return code < 0x20 ? String.fromCharCode(CONTROL_PICTURES + code) : '\uFFFD'
}

/** `printable` for text that arrives in pieces, which may be cut inside an escape sequence or a CRLF. */
export class PrintableStream {
  #held = ''
  #afterReturn = false

  push(piece: string): string {
    if (piece === '') return ''
    const text = this.#held + (this.#afterReturn && piece.startsWith('\n') ? piece.slice(1) : piece)
    this.#afterReturn = piece.endsWith('\r')
    this.#held = UNFINISHED.exec(text.slice(-MAX_UNFINISHED_LENGTH))?.[0] ?? ''
    return printable(text.slice(0, text.length - this.#held.length))
  }

  /** What is held back, as it reads if nothing more comes. */
  rest(): string {
    return printable(this.#held)
  }
}
