import type { Phase } from '../../machines/model/plan.ts'

/** Whose output it is. */
export interface LogSource {
  phase: Phase
  /** Null for work that is no step, such as setup or a validation. */
  step: number | null
  label: string
  try: number
}

export type LogStream = 'stdout' | 'stderr' | 'log'

export interface LogEntry extends LogSource {
  at: string
  stream: LogStream
  /** A piece of output as it arrived, newlines included: it may be part of a line, or many lines. */
  text: string
}

export function toLine(entry: LogEntry): string {
  return `${JSON.stringify(entry)}\n`
}

/** Undefined for a line that a crash or a full disk cut short. */
export function fromLine(line: string): LogEntry | undefined {
  try {
    const entry = JSON.parse(line) as LogEntry
    return typeof entry.text === 'string' ? entry : undefined
  } catch {
    return undefined
  }
}
