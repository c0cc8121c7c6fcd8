import { homedir } from 'node:os'
import { join } from 'node:path'
import { statusIn } from '../agent-failure.ts'
import { jsonIn } from '../json-in.ts'
import type { Audience, Dialect, Listener, Reading, Terms } from './dialect.ts'
import { at, sum, textAt, titleOf, withParts } from './dialect.ts'
import { sessionLines } from './session-file.ts'

const SHELL = 'run_shell_command'

/** It cuts a rule at each comma, and what was left would allow more than was meant. */
function flags({ commands, allowed }: Terms): string[] {
  if (commands === 'all') return [`--allowed-tools=${SHELL}`]
  const listed = allowed.flatMap(withParts).filter((command) => !/[,\n]/.test(command))
  // With no rule at all it would have no shell tool, and so no way to ask.
  return (listed.length > 0 ? listed : ['true']).map((command) => `--allowed-tools=${SHELL}(${command})`)
}

/** Its record of a session has a message again whenever that changes. The counts get the names that a result has. */
async function recordedCounts(sessionId: string): Promise<unknown[]> {
  const folder = join(process.env.GEMINI_CLI_HOME || homedir(), '.gemini', 'tmp')
  const lines = await sessionLines(folder, `-${sessionId.slice(0, 8)}.jsonl`, 'tokens')
  return [...new Map(lines.map((line) => [at(line, 'id'), at(line, 'tokens')])).values()].map((tokens) => ({
    input_tokens: at(tokens, 'input'),
    total_tokens: at(tokens, 'total'),
    cached: at(tokens, 'cached'),
  }))
}

class GeminiListener implements Listener {
  readonly #audience: Audience
  readonly #calls = new Map<string, unknown>()
  /** What it has said since its last tool call. */
  #reply = ''
  #sessionId: string | undefined
  #result: unknown
  /** Its result gives a failure's words, and only stderr its status. */
  #status: number | undefined

  constructor(audience: Audience) {
    this.#audience = audience
  }

  event(event: unknown): void {
    const { narrator } = this.#audience
    const [type, id, content] = [at(event, 'type'), String(at(event, 'tool_id')), at(event, 'content')]
    if (type === 'message' && at(event, 'role') === 'assistant' && typeof content === 'string') {
      this.#reply += content
      this.#status = undefined
      narrator.text(content)
    } else if (type === 'tool_use') {
      this.#reply = ''
      this.#status = undefined
      this.#calls.set(id, event)
      narrator.toolStarted(id, titleOf(String(at(event, 'tool_name')), at(event, 'parameters')))
    } else if (type === 'tool_result') this.#toolEnded(id, at(event, 'error'))
    else if (type === 'init') this.#sessionId = textAt(event, 'session_id')
    else if (type === 'error') narrator.notice(textAt(event, 'message') ?? '')
    else if (type === 'result' || type === undefined) this.#result = event
  }

  stderr(line: string): void {
    if (!/^(Attempt \d+ failed|Error when talking to)/.test(line)) return
    this.#status = statusIn(line)
    if (line.startsWith('Attempt')) this.#audience.narrator.notice(line.replace(/ _?ApiError: .*/, ''))
  }

  /** Under `--output-format json` the result is spread over many lines, and has other keys. */
  async finish({ stdout, stderr }: { stdout: string; stderr: string }): Promise<Reading> {
    const result = this.#result ?? jsonIn(stdout).at(-1)
    const unfinished = !result && this.#sessionId
    const models = unfinished ? await recordedCounts(unfinished) : Object.values(at(result, 'stats.models') ?? {})
    // It also prints to stderr the errors that it gets over, so those count only when there is no result.
    const words = textAt(result ?? jsonIn(stderr).at(-1), 'error.message')
    return {
      reply: result ? (textAt(result, 'response') ?? this.#reply) : undefined,
      usage: {
        inputTokens: sum(models, 'tokens.prompt', 'input_tokens'),
        cacheRead: sum(models, 'tokens.cached', 'cached'),
        // Only the total holds its thoughts.
        outputTokens: sum(models, 'tokens.candidates', 'tokens.thoughts', 'total_tokens') - sum(models, 'input_tokens'),
      },
      trouble: words === undefined ? undefined : { words, status: this.#status },
    }
  }

  #toolEnded(id: string, error: unknown): void {
    const call = this.#calls.get(id)
    this.#calls.delete(id)
    this.#audience.narrator.toolEnded(id, error ? (textAt(error, 'message') ?? '') : undefined)
    const [tool, input] = [String(at(call, 'tool_name')), at(call, 'parameters')]
    const command = tool === SHELL ? textAt(input, 'command') : undefined
    const isRefused =
      at(error, 'type') === 'policy_violation' || (command && at(error, 'type') === 'tool_not_registered')
    if (isRefused) this.#audience.refused(command ? { command } : { tool: titleOf(tool, input) })
  }
}

export const gemini: Dialect = {
  reports: 'tokens',
  program: 'gemini',
  flags,
  canAsk: true,
  listen: (audience) => new GeminiListener(audience),
}
