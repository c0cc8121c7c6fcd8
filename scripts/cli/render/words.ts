import { homedir } from 'node:os'
import { linesOf } from './text.ts'

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
] as const

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}

/** @example duration(1234) // '1.2s' */
export function duration(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms >= 2 * size) ?? ['s', 1000]
  if (ms < 1000) return `${Math.round(ms)}ms`
  return `${ms < 10_000 ? (ms / size).toFixed(1) : Math.floor(ms / size)}${unit}`
}

export function ago(at: string): string {
  const ms = Date.now() - Date.parse(at)
  return ms < 10_000 ? 'just now' : `${duration(ms)} ago`
}

/** @example deadline('2026-03-01T09:30:00.000Z') // '2026-03-01T09:30:00Z (in 3d)' */
export function deadline(at: string): string {
  const ms = Date.parse(at) - Date.now()
  return `${at.replace(/\.\d+Z$/, 'Z')} (${ms > 0 ? `in ${duration(ms)}` : 'now past'})`
}

/** What a wait is for, and until when. */
export function awaited({ signal, until }: { signal?: string | null; until?: string | null }): string {
  return [signal && `for the signal "${signal}"`, until && `until ${deadline(until)}`].filter(Boolean).join(' ')
}

/** The time of day, where the person is. */
export function clock(at: string): string {
  return new Date(at).toTimeString().slice(0, 8)
}

/** As much of a text as a table has room for. */
export function brief(text: string, length = 72): string {
  const [first = '', ...rest] = linesOf(text.trim())
  return first.length > length || rest.length > 0 ? `${first.slice(0, length - 1)}…` : first
}

/** A path as a shell would take it, with `~` for the home folder. */
export function fromHome(path: string): string {
  return `${path}/`.startsWith(`${homedir()}/`) ? `~${path.slice(homedir().length)}` : path
}

export function pairsOf(record: Record<string, string>): string {
  return Object.entries(record)
    .map((pair) => pair.join('='))
    .join(' ')
}

/** The library names what a host passes in, such as `options.dataDir`, where a person typed `--data-dir`. */
export function inTermsOfFlags(message: string): string {
  const kebab = (name: string): string => name.replace(/[A-Z]/g, '-$&').toLowerCase()
  return message
    .replace(/^options\.pattern\b/, 'The pattern')
    .replace(/^options\.(?:apply\.)?([a-zA-Z]+?)s?\b/gm, (_, name: string) => `--${kebab(name)}`)
    .replace(/^Argument ([\w-]+) is required$/gm, '$&. Give it with --arg $1=VALUE')
    .replace(/^invariant needs exactly one of .*/m, 'Give exactly one of --global, --project, --action and --plan')
}
