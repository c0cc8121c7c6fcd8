import { shellQuote } from '../../../machines/model/shell-quote.ts'
import { OUT_OF_BUDGET, type Trouble } from '../agent-failure.ts'
import { jsonIn } from '../json-in.ts'
import type { CachedUsage } from '../prices.ts'
import type { Audience, Dialect, Listener, Reading, Terms } from './dialect.ts'
import { at, listAt, sum, textAt, titleOf, withParts } from './dialect.ts'

const ALLOW = { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'allow' } }
/** Linux takes no argument of over 128 KiB. */
const MAX_SETTINGS_BYTES = 100_000

/**
 * No rule matches a command that holds a glob or a substitution, so a hook allows the very text. A `deny` rule still
 * holds. It takes only one `--settings`, and the actor's own comes first.
 */
function hookFlags({ argv, commands, allowed }: Terms): string[] {
  if (commands === 'all' || allowed.length === 0 || argv.some((word) => /^--settings(=|$)/.test(word))) return []
  const patterns = allowed.map((each) => `-e ${shellQuote(`"command":${JSON.stringify(each)}`)}`)
  const command = `if grep -qF ${patterns.join(' ')}; then echo ${shellQuote(JSON.stringify(ALLOW))}; fi`
  const settings = JSON.stringify({
    hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command }] }] },
  })
  return Buffer.byteLength(settings) > MAX_SETTINGS_BYTES ? [] : [`--settings=${settings}`]
}

function flags(terms: Terms): string[] {
  const { commands, allowed, costLeft } = terms
  const rules =
    commands === 'all'
      ? ['Bash', 'WebFetch', 'WebSearch']
      : allowed.flatMap(withParts).map((command) => `Bash(${command.replaceAll(/[\\()*]/g, '\\$&')})`)
  return [
    ...rules.map((rule) => `--allowedTools=${rule}`),
    ...hookFlags(terms),
    ...(costLeft === undefined ? [] : [`--max-budget-usd=${costLeft}`]),
  ]
}

function tokensOf(usages: unknown[]): CachedUsage {
  const [cacheRead, cacheWrite] = [sum(usages, 'cache_read_input_tokens'), sum(usages, 'cache_creation_input_tokens')]
  const inputTokens = sum(usages, 'input_tokens') + cacheRead + cacheWrite
  return { inputTokens, outputTokens: sum(usages, 'output_tokens'), cacheRead, cacheWrite }
}

/** `modelUsage` counts the subagents too, and `usage` does not. */
function usageOf(result: unknown): CachedUsage {
  const models = Object.values(at(result, 'modelUsage') ?? {})
  const inputTokens = sum(models, 'inputTokens', 'cacheCreationInputTokens', 'cacheReadInputTokens')
  const tokens = models[0]
    ? { inputTokens, outputTokens: sum(models, 'outputTokens') }
    : tokensOf([at(result, 'usage')])
  return { ...tokens, cost: sum([result], 'total_cost_usd') }
}

function troubleOf(result: unknown): Trouble | undefined {
  if (at(result, 'subtype') === 'error_max_budget_usd') return OUT_OF_BUDGET
  if (at(result, 'is_error') !== true) return undefined
  const words = textAt(result, 'result', 'errors.0', 'subtype') ?? 'it gave no reason'
  return { words, status: sum([result], 'api_error_status') || undefined }
}

class ClaudeListener implements Listener {
  readonly #audience: Audience
  /** By message. A run that is killed gives no result, and these are then all that is known. */
  readonly #usages = new Map<unknown, object>()
  readonly #calls = new Map<unknown, unknown>()
  #result: unknown

  constructor(audience: Audience) {
    this.#audience = audience
  }

  event(event: unknown): boolean | void {
    const type = textAt(event, 'type')
    switch (type === 'system' ? textAt(event, 'subtype') : type) {
      case 'assistant':
        return this.#said(at(event, 'message'))
      case 'user':
        return this.#toolsEnded(listAt(event, 'message.content'))
      case 'stream_event':
        return this.#count(at(event, 'api_message_id'), at(event, 'event.usage') ?? at(event, 'event.message.usage'))
      case 'permission_denied':
        return this.#refused(this.#calls.get(at(event, 'tool_use_id')), 'name', 'input')
      case 'api_retry':
        this.#retrying(event)
        return false
      case 'status':
        return false
      case 'result':
        return this.#ended(event)
      default:
    }
  }

  finish({ stdout }: { stdout: string }): Reading {
    for (const event of this.#result ? [] : jsonIn(stdout).flat()) this.event(event)
    const result = this.#result
    if (!result) return { usage: this.#usages.size > 0 ? tokensOf([...this.#usages.values()]) : undefined }
    return { reply: textAt(result, 'result') ?? '', usage: usageOf(result), trouble: troubleOf(result) }
  }

  #said(message: unknown): void {
    const { narrator } = this.#audience
    if (!this.#usages.has(at(message, 'id'))) this.#count(at(message, 'id'), at(message, 'usage'))
    for (const part of listAt(message, 'content')) {
      if (at(part, 'type') === 'text') narrator.message(textAt(part, 'text') ?? '')
      if (at(part, 'type') !== 'tool_use') continue
      this.#calls.set(at(part, 'id'), part)
      narrator.toolStarted(String(at(part, 'id')), titleOf(String(at(part, 'name')), at(part, 'input')))
    }
  }

  #toolsEnded(parts: unknown[]): void {
    for (const part of parts) {
      const error = at(part, 'is_error') === true ? (textAt(part, 'content', 'content.0.text') ?? '') : undefined
      this.#audience.narrator.toolEnded(String(at(part, 'tool_use_id')), error)
      this.#calls.delete(at(part, 'tool_use_id'))
    }
  }

  #count(messageId: unknown, usage: unknown): void {
    const counts = Object.entries(usage ?? {}).filter(([, count]) => typeof count === 'number')
    if (!messageId || counts.length === 0) return
    this.#usages.set(messageId, { ...this.#usages.get(messageId), ...Object.fromEntries(counts) })
  }

  #refused(call: unknown, nameKey: string, inputKey: string): void {
    const [tool, input] = [textAt(call, nameKey), at(call, inputKey)]
    const command = tool === 'Bash' ? textAt(input, 'command') : undefined
    if (tool) this.#audience.refused(command ? { command } : { tool: titleOf(tool, input) })
  }

  /** It would try a rejected key ten times, over three minutes. */
  #retrying(event: unknown): void {
    const status = sum([event], 'error_status')
    const words =
      status > 0 ? `its provider answered ${status} (${textAt(event, 'error')})` : 'its provider gave no answer'
    if (status !== 401) return this.#audience.narrator.notice(`Trying again, since ${words}`)
    this.#audience.giveUp({
      words,
      status,
      hint: 'Mend ANTHROPIC_API_KEY, or log in with `claude /login`. Then retry.',
    })
  }

  #ended(result: unknown): void {
    this.#result = result
    for (const denial of listAt(result, 'permission_denials')) this.#refused(denial, 'tool_name', 'tool_input')
  }
}

export const claudeCode: Dialect = {
  reports: 'cost',
  program: 'claude',
  flags,
  canAsk: true,
  listen: (audience) => new ClaudeListener(audience),
}
