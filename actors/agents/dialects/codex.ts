import { homedir } from 'node:os'
import { join } from 'node:path'
import { statusIn, type Trouble } from '../agent-failure.ts'
import { SANDBOXED } from '../permissions.ts'
import { type Audience, at, type Dialect, type Listener, listAt, type Reading, sum, textAt } from './dialect.ts'
import { sessionLines } from './session-file.ts'

function commandOf(item: unknown): string {
  const command = textAt(item, 'command') ?? ''
  return /^\S+ -l?c (['"]?)(.*)\1$/s.exec(command)?.[2] ?? command
}

function titleOf(item: unknown): string | undefined {
  const type = at(item, 'type')
  if (type === 'command_execution') return `Run ${commandOf(item)}`
  if (type === 'web_search') return `Search ${textAt(item, 'query') ?? 'the web'}`
  if (type === 'mcp_tool_call') return `${textAt(item, 'server')} ${textAt(item, 'tool')}`
  const paths = listAt(item, 'changes').map((change) => textAt(change, 'path'))
  return type === 'file_change' ? `Edit ${paths.join(', ')}` : undefined
}

/** It prints its usage only when a turn completes, but keeps a running total in its own record of the thread. */
async function recordedUsage(threadId: string): Promise<unknown> {
  const folder = join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'sessions')
  const counts = await sessionLines(folder, `-${threadId}.jsonl`, 'total_token_usage')
  return counts.map((count) => at(count, 'payload.info.total_token_usage')).findLast(Boolean)
}

class CodexListener implements Listener {
  readonly #audience: Audience
  readonly #usages: unknown[] = []
  #threadId: string | undefined
  #reply: string | undefined
  #trouble: Trouble | undefined

  constructor(audience: Audience) {
    this.#audience = audience
  }

  event(event: unknown): boolean {
    const type = textAt(event, 'type')
    this.#reply ??= ''
    if (type === 'thread.started') this.#threadId = textAt(event, 'thread_id')
    else if (type === 'turn.completed') this.#usages.push(at(event, 'usage'))
    else if (type === 'turn.failed') this.#trouble = { words: textAt(event, 'error.message') ?? type }
    else if (type === 'error') this.#retrying(textAt(event, 'message') ?? '')
    else this.#item(at(event, 'item'), type === 'item.completed')
    return type !== 'error'
  }

  async finish(): Promise<Reading> {
    const usages = this.#usages
    if (usages.length === 0 && this.#threadId) usages.push(await recordedUsage(this.#threadId))
    const usage = {
      inputTokens: sum(usages, 'input_tokens'),
      outputTokens: sum(usages, 'output_tokens'),
      cacheRead: sum(usages, 'cached_input_tokens'),
      cacheWrite: sum(usages, 'cache_write_input_tokens'),
    }
    return { reply: this.#reply, usage, trouble: this.#trouble }
  }

  #retrying(words: string): void {
    if (statusIn(words) !== 401) return this.#audience.narrator.notice(words)
    const hint = 'Mend OPENAI_API_KEY, or log in with `codex login`. Then retry.'
    this.#audience.giveUp({ words: words.replace(/^Reconnecting\S* \S+ \((.*)\)$/s, '$1'), hint })
  }

  #item(item: unknown, isComplete: boolean): void {
    const { narrator, refused } = this.#audience
    const [id, title] = [String(at(item, 'id')), titleOf(item)]
    if (title) narrator.toolStarted(id, title)
    if (!isComplete) return
    if (at(item, 'type') === 'agent_message') narrator.message((this.#reply = textAt(item, 'text') ?? ''))
    if (at(item, 'type') === 'error') narrator.notice(textAt(item, 'message') ?? '')
    const exitCode = sum([item], 'exit_code')
    const hasFailed = exitCode > 0 || /^(failed|declined)$/.test(textAt(item, 'status') ?? '')
    narrator.toolEnded(id, hasFailed ? (exitCode > 0 ? `exit code ${exitCode}` : '') : undefined)
    if (hasFailed && SANDBOXED.test(textAt(item, 'aggregated_output') ?? '')) refused({ command: commandOf(item) })
  }
}

export const codex: Dialect = {
  reports: 'tokens',
  program: 'codex',
  flags: ({ commands }) => (commands === 'all' ? ['--config=sandbox_workspace_write.network_access=true'] : []),
  // Its own sandbox cannot be set up inside ours, which takes its place.
  confined: (argv) => argv.map((word) => (word === 'workspace-write' ? 'danger-full-access' : word)),
  listen: (audience) => new CodexListener(audience),
}
