import { basename } from 'node:path'
import type { Commands } from '../../../machines/model/action.ts'
import type { RegisteredAcp } from '../../../store/catalog/actor-types.ts'
import { textAt } from '../dialects/dialect.ts'

/** What the protocol leaves to each agent. One that is not listed here is used as it comes. */
export interface Quirks {
  /** The npm package that has the program. */
  package?: string
  reportsCost?: true
  /** The session mode in which it asks before it acts, as far as it has one. */
  mode?: (commands: Commands) => string
  /** It runs any command in a sandbox of its own, and asks only to leave that. None can be set up in a confined plan. */
  hasSandbox?: true
  env?: Record<string, string>
  /** The `_meta` of a session that may spend this much. */
  budget?: (costLeft: number) => Record<string, unknown>
  /** Reads the `_meta` of a `session_info_update`. `hasFailed`: what it says next is an error, however its turn ends. */
  news?: (meta: unknown) => { notice?: string; hasFailed: boolean }
}

const ASK = { '*': 'ask' }

const KNOWN: Record<string, Quirks> = {
  'claude-agent-acp': {
    package: '@agentclientprotocol/claude-agent-acp',
    reportsCost: true,
    mode: () => 'default',
    env: {
      // It retries in silence, a wrong key too.
      CLAUDE_CODE_MAX_RETRIES: '1',
      // Its notes to itself would outlast a rollback.
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
      // After each turn it would pay for a guess at the next prompt.
      CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: 'false',
    },
    budget: (maxBudgetUsd) => ({ claudeCode: { options: { maxBudgetUsd } } }),
  },
  'codex-acp': {
    package: '@agentclientprotocol/codex-acp',
    hasSandbox: true,
    mode: (commands) => ({ checks: 'workspace-write', ask: 'read-only', all: 'agent-full-access' })[commands],
    news: (meta) => ({
      notice: textAt(meta, 'codex.error.additionalDetails', 'codex.error.message'),
      hasFailed: textAt(meta, 'codex.threadStatus.type') === 'systemError',
    }),
  },
  gemini: { package: '@google/gemini-cli', mode: () => 'default' },
  opencode: {
    package: 'opencode-ai',
    reportsCost: true,
    env: { OPENCODE_PERMISSION: JSON.stringify({ bash: ASK, edit: ASK, webfetch: 'ask' }) },
  },
}

export function quirksOf({ argv: [program = ''] }: RegisteredAcp): Quirks {
  const name = basename(program)
  return (Object.hasOwn(KNOWN, name) && KNOWN[name]) || {}
}
