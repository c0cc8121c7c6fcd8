import type { OutputFormat } from '../../store/catalog/actor-types.ts'
import type { ExecResult, UsageInput } from './actor.ts'
import { get, isText } from './classify/clues.ts'
import { jsonIn } from './json-in.ts'

/** What an agent CLI printed, understood. */
export interface Reading {
  reply: string
  usage?: UsageInput
  /** In its own words. Some of them fail and still exit with 0. */
  failure?: string
}

interface Format {
  /** The most that it tells of what it spent. */
  reports: 'nothing' | 'tokens' | 'cost'
  read(printed: Pick<ExecResult, 'stdout' | 'stderr'>): Reading
  /** The names of what it leaves among the files for its own use. */
  litter?: RegExp
}

function at(value: unknown, path: string): unknown {
  return path.split('.').reduce(get, value)
}

function textAt(value: unknown, ...paths: string[]): string | undefined {
  return paths.map((path) => at(value, path)).find(isText)
}

/** Versions differ in which counts they print, so one that is missing is 0. */
function sum(values: unknown[], ...paths: string[]): number {
  const amounts = values.flatMap((value) => paths.map((path) => Number(at(value, path))))
  return amounts.filter((amount) => amount > 0).reduce((total, amount) => total + amount, 0)
}

function ofType(events: unknown[], type: string, path = 'type'): unknown[] {
  return events.filter((event) => at(event, path) === type)
}

const claudeCode: Format['read'] = ({ stdout }) => {
  const [result] = ofType(jsonIn(stdout).flat(), 'result').slice(-1)
  if (!result) return { reply: stdout }
  const cached = ['usage.cache_creation_input_tokens', 'usage.cache_read_input_tokens']
  return {
    reply: textAt(result, 'result') ?? '',
    usage: {
      inputTokens: sum([result], 'usage.input_tokens', ...cached),
      outputTokens: sum([result], 'usage.output_tokens'),
      cost: sum([result], 'total_cost_usd'),
    },
    failure: at(result, 'is_error') === true ? textAt(result, 'result', 'subtype', 'type') : undefined,
  }
}

const codex: Format['read'] = ({ stdout }) => {
  const events = jsonIn(stdout)
  const turns = ofType(events, 'turn.completed')
  return {
    reply: textAt(ofType(events, 'agent_message', 'item.type').at(-1), 'item.text') ?? (events[0] ? '' : stdout),
    usage: { inputTokens: sum(turns, 'usage.input_tokens'), outputTokens: sum(turns, 'usage.output_tokens') },
    failure: textAt(ofType(events, 'turn.failed').at(-1), 'error.message', 'type'),
  }
}

const gemini: Format['read'] = ({ stdout, stderr }) => {
  const result = jsonIn(stdout).at(-1)
  const models = Object.values(at(result, 'stats.models') ?? {})
  // It also prints to stderr the errors that it gets over, so those count only when there is no result.
  const failure = textAt(result ?? jsonIn(stderr).at(-1), 'error.message')
  return {
    reply: result ? (textAt(result, 'response') ?? '') : stdout,
    usage: {
      inputTokens: sum(models, 'tokens.prompt'),
      outputTokens: sum(models, 'tokens.candidates', 'tokens.thoughts'),
    },
    failure,
  }
}

const AIDER_USAGE = /^Tokens: ([\d.]+k?) sent,.*? ([\d.]+k?) received\.(?:\s+Cost: \$([\d.]+) message)?/gm

/** It rounds its counts, as in "Tokens: 2.5k sent, 120 received. Cost: $0.01 message, $0.01 session." */
const aider: Format['read'] = ({ stdout }) => {
  const reports = [...stdout.matchAll(AIDER_USAGE)]
  if (reports.length === 0) return { reply: stdout, failure: /^litellm\.\w+: .*/m.exec(stdout)?.[0] }
  const calls = reports.map((report) => report.map((figure) => figure?.replace('k', 'e3')))
  const cost = calls.some((call) => call[3] !== undefined) ? sum(calls, '3') : undefined
  return { reply: stdout, usage: { inputTokens: sum(calls, '1'), outputTokens: sum(calls, '2'), cost } }
}

export const FORMATS: Record<OutputFormat, Format> = {
  text: { reports: 'nothing', read: ({ stdout }) => ({ reply: stdout }) },
  'claude-code': { reports: 'cost', read: claudeCode },
  codex: { reports: 'tokens', read: codex },
  gemini: { reports: 'tokens', read: gemini },
  aider: { reports: 'cost', read: aider, litter: /^\.aider\.tags\.cache\.v\d+$/ },
}
