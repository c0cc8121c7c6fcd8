import type { ErrorCode, ErrorReport } from '../../index.ts'
import type { List } from './command.ts'
import { EXIT } from './exit.ts'
import type { Screen } from './render/screen.ts'

/** In characters of JSON. A longer list is streamed. */
const MAX_HELD_LENGTH = 4 * 1024 * 1024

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
const VERBATIM = new Set([
  'args',
  'givenArgs',
  'labels',
  'input',
  'output',
  'outputs',
  'data',
  'default',
  'details',
  'env',
  'payload',
  'providerOptions',
  'result',
  'schema',
])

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

export function withSnakeKeys(value: unknown): unknown {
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

function envelopeOf(report: Report): Record<string, unknown> {
  const { command, exitCode, data, messages, started } = report
  const timing = { started: started.toISOString(), durationMs: Date.now() - started.getTime() }
  const envelope = { command, status: statusOf(report), exitCode, data: withSnakeKeys(data), messages, timing }
  return withSnakeKeys(envelope) as Record<string, unknown>
}

function indented(text: string, spaces: number): string {
  return text.replace(/(?<=^|\n)(?=[^\n])/g, ' '.repeat(spaces))
}

/** The one document that a script reads from stdout. */
export class Envelope {
  readonly #format: 'json' | 'yaml'
  readonly #screen: Screen
  readonly #command: string
  /** Whether `data` has been begun, ahead of the keys that say how the command ended. */
  #isBegun = false

  constructor(format: 'json' | 'yaml', screen: Screen, command: string) {
    this.#format = format
    this.#screen = screen
    this.#command = command
  }

  /** Gives a short list as `data`. A long one is written as it is read, so it is never all in memory. */
  async take({ name, items }: List): Promise<object> {
    const held: object[] = []
    let length = 0
    for await (const item of items) {
      held.push(item)
      if (length <= MAX_HELD_LENGTH) length += JSON.stringify(item).length
      if (length <= MAX_HELD_LENGTH) continue
      for (const each of held.splice(0)) await this.#writeItem(name, each)
      if (this.#screen.failure) break
    }
    return { [name]: held }
  }

  /** Writes nothing if it throws. */
  async finish(report: Omit<Report, 'command'>): Promise<void> {
    const whole = envelopeOf({ ...report, command: this.#command })
    if (!this.#isBegun) return this.#screen.write(await this.#serialize(whole))
    const { command: _, data: __, ...ending } = whole
    const text = await this.#serialize(ending)
    this.#screen.write(this.#format === 'json' ? `\n    ]\n  },${text.slice(1)}` : text)
  }

  async #writeItem(name: string, item: object): Promise<void> {
    const [command, value] = [JSON.stringify(this.#command), withSnakeKeys(item)]
    if (this.#format === 'json') {
      this.#screen.write(this.#isBegun ? ',\n' : `{\n  "command": ${command},\n  "data": {\n    "${name}": [\n`)
      this.#screen.write(indented((await this.#serialize(value)).trimEnd(), 6))
    } else {
      if (!this.#isBegun) this.#screen.write(`command: ${command}\ndata:\n  ${name}:\n`)
      this.#screen.write(indented(await this.#serialize([value]), 4))
    }
    this.#isBegun = true
    await this.#screen.flushed()
  }

  async #serialize(value: unknown): Promise<string> {
    const text =
      this.#format === 'json'
        ? `${JSON.stringify(value, null, 2)}\n`
        : (await import('yaml')).stringify(value, { aliasDuplicateObjects: false, lineWidth: 0, compat: 'yaml-1.1' })
    // Both formats put these controls in double quotes but leave them raw, and a terminal would obey them.
    return text.replace(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`)
  }
}
