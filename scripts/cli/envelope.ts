import type { ErrorCode, ErrorReport } from '../../index.ts'
import { EXIT } from './exit.ts'

export interface Message {
  level: 'info' | 'warn' | 'error'
  text: string
  /** For a refusal: the library's reason. */
  code?: ErrorCode
}

interface Report {
  command: string
  exitCode: number
  data: object
  messages: Message[]
  started: Date
}

/** What is under these keys came from a user, and is passed on as it is. */
const VERBATIM = new Set(['args', 'givenArgs', 'labels', 'input', 'output', 'outputs', 'data', 'default', 'details'])

const ERROR_KEYS = Object.keys({
  errorCategory: true,
  errorPhase: true,
  message: true,
  retryCount: true,
  maxRetries: true,
  isRetriable: true,
  recoveryAction: true,
  recoveryHint: true,
  recoveryCommand: true,
  exceptionType: true,
  traceback: true,
  mode: true,
  attempt: true,
  at: true,
} satisfies Record<keyof ErrorReport, true>)

function snake(key: string): string {
  return key.replace(/[A-Z]/g, '_$&').toLowerCase()
}

function withSnakeKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSnakeKeys)
  if (typeof value !== 'object' || value === null) return value
  const entries = Object.entries(value).map(([key, inner]) => {
    if (key === 'errorDetails' && inner) return [snake(key), errorDetails(inner)]
    return [snake(key), VERBATIM.has(key) ? inner : withSnakeKeys(inner)]
  })
  return Object.fromEntries(entries)
}

/** Ours are there all together or not at all. Every other key is the host's, and goes on top. */
function errorDetails(details: Record<string, unknown>): object {
  if (!ERROR_KEYS.every((key) => key in details)) return details
  const ours = ERROR_KEYS.map((key) => [snake(key), details[key]])
  const hosts = Object.entries(details).filter(([key]) => !ERROR_KEYS.includes(key))
  return Object.fromEntries([...ours, ...hosts])
}

function statusOf({ exitCode, messages }: Report): 'ok' | 'warn' | 'error' {
  if (exitCode === EXIT.ok) return messages.some(({ level }) => level === 'warn') ? 'warn' : 'ok'
  return exitCode === EXIT.stoppedShort || exitCode === EXIT.interrupted ? 'warn' : 'error'
}

/** The one document that a script reads from stdout. */
export async function serialize(format: 'json' | 'yaml', report: Report): Promise<string> {
  const { command, exitCode, data, messages, started } = report
  const timing = { started: started.toISOString(), durationMs: Date.now() - started.getTime() }
  const envelope = withSnakeKeys({
    command,
    status: statusOf(report),
    exitCode,
    data: withSnakeKeys(data),
    messages,
    timing,
  })
  const text =
    format === 'json'
      ? `${JSON.stringify(envelope, null, 2)}\n`
      : (await import('yaml')).stringify(envelope, { aliasDuplicateObjects: false, lineWidth: 0, compat: 'yaml-1.1' })
  // Both formats put these controls in double quotes but leave them raw, and a terminal would obey them.
  return text.replace(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`)
}
