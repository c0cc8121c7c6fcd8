import { printable } from '../../../index.ts'

export type Tone = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan'

/**
 * Words with their tones kept beside them. Escape codes are added only after the words have been made printable,
 * so nothing that a user or a step wrote can steer the terminal. `false` and `null` stand for nothing.
 */
export type Text = string | false | null | { tone: Tone; text: Text } | Text[]

export type Paint = (tone: Tone, words: string) => string

const toned =
  (tone: Tone) =>
  (text: Text): Text => ({ tone, text })

export const bold = toned('bold')
export const dim = toned('dim')
export const red = toned('red')
export const green = toned('green')
export const yellow = toned('yellow')
export const cyan = toned('cyan')

export const MARKS = { done: green('✓'), failed: red('✗'), warning: yellow('!'), busy: cyan('▸'), idle: dim('•') }

export function render(text: Text, paint: Paint): string {
  if (!text) return ''
  if (typeof text === 'string') return printable(text)
  if (Array.isArray(text)) return text.map((part) => render(part, paint)).join('')
  return paint(text.tone, render(text.text, paint))
}

export function plainly(text: Text): string {
  return render(text, (_tone, words) => words)
}

/** In a change or a request, a control character is part of the matter, so it is shown and not just dropped. */
export function visible(text: string): string {
  return text.replaceAll('\x1b', '␛').replaceAll('\r', '␍').replaceAll('\n', '␊')
}

export function linesOf(text: string): string[] {
  return printable(text).trimEnd().split('\n')
}

export function indent(lines: Text[]): Text[] {
  return lines.map((line) => line && ['  ', line])
}

/** A mark, then text whose later lines stand under its first. */
export function hanging(mark: Text, text: string): Text[] {
  const [first = '', ...rest] = linesOf(text)
  return [[mark, ' ', first], ...indent(rest)]
}

/** What a command printed, set off from our own words. */
export function quoted(line: string): Text {
  return [dim('  │ '), line]
}

/** The commands to choose from, the likeliest first. */
export function next(commands: string[]): Text[] {
  return commands.map((command, index) => [dim(index === 0 ? 'Next: ' : '  or: '), cyan(command)])
}

export function done(sentence: string, ...commands: string[]): Text[] {
  return [...hanging(MARKS.done, sentence), ...indent(next(commands))]
}
