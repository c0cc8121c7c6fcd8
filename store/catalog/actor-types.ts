import type { Commands, Duration } from '../../machines/model/action.ts'
import type { JsonObject } from '../../machines/model/json.ts'

export const PROVIDERS = ['anthropic', 'openai'] as const
export const FILE_TOOLS = ['list', 'search', 'read', 'write', 'edit', 'delete', 'rename'] as const
export const TOOLS = [...FILE_TOOLS, 'shell'] as const
export const OUTPUT_FORMATS = ['text', 'claude-code', 'codex', 'gemini', 'aider'] as const

export type Provider = (typeof PROVIDERS)[number]
export type ToolName = (typeof TOOLS)[number]
export type OutputFormat = (typeof OUTPUT_FORMATS)[number]

/** For a million tokens, in the currency of the budget's `maxCost`. */
export interface Prices {
  input: number
  output: number
  /** Input that is read from the provider's cache. Default: `input`. */
  cachedInput?: number
  /** Input that is written to it. Default: `input`. */
  cacheWrite?: number
}

export interface ModelSettings {
  /** Added to the instructions for each role. */
  systemPrompt?: string
  /** Default: all, but `'shell'` only in a confined plan. A strategist gets only those that read. */
  tools?: readonly ToolName[]
  /** The most model calls in one step. Default: 50. */
  maxTurns?: number
  /** Of each reply. Default: the provider's. */
  maxOutputTokens?: number
  /** In tokens. Old tool results are trimmed to stay within it. Without it, that waits until the provider refuses. */
  contextWindow?: number
  temperature?: number
  /** The AI SDK's, by provider: `{ openai: { reasoningEffort: 'high' } }`. */
  providerOptions?: Record<string, JsonObject>
  /** Whether replies are fetched as streams. Default: true for a model by its name, and false for a host's own. */
  stream?: boolean
  prices?: Prices
}

interface LlmFields extends ModelSettings {
  type: 'llm'
  /** `anthropic/<model>` or `openai/<model>`. Default: the actor's name. */
  model?: string
  /** With it, `model` is the provider's own name for the model. */
  provider?: Provider
  /** For `openai`. Default: `'responses'` for OpenAI itself, and `'chat'` for any other server. */
  api?: 'responses' | 'chat'
}

interface AgentFields {
  argv: readonly string[]
  /** Default: `'checks'`. A plan's own `commands` goes before it. */
  commands?: Commands
  /** As a strategist, it may give steps a `run` command. */
  allowRun?: boolean
  /** For a program that reports tokens and no cost. */
  prices?: Prices
}

interface Idle {
  /** How long it may make no progress, before it fails as `transient`. Default: `'10m'` for `acp`, and else no limit. */
  idleTimeout?: Duration
}

interface CommandFields extends AgentFields {
  type: 'command'
  /** Default: `'stdin'`. As an argument, the prompt comes last. */
  promptVia?: 'stdin' | 'argument'
  /** Whose way of printing replies and usage the program has. Default: `'text'`. */
  output?: OutputFormat
}

/** A program that speaks the Agent Client Protocol on stdin and stdout. */
interface AcpFields extends AgentFields {
  type: 'acp'
}

interface ModuleFields {
  type: 'module'
  /** A JavaScript file whose default export is an actor. */
  path: string
}

/** An actor as a host writes it: the keys of an actor file, in camelCase. */
export type ActorInput = (LlmFields | ((CommandFields | AcpFields) & Idle) | ModuleFields) & {
  name: string
  description?: string
  /** For a model, of each call. For the others, of each step that has none of its own. */
  timeout?: Duration
  /** The gate refuses a plan that began under another, until it is reloaded. */
  version?: string | number
}

interface Registered {
  name: string
  description?: string
  timeoutMs?: number
  version?: string
}

export type RegisteredModel = Registered & Omit<LlmFields, 'provider'> & { model: string }
export type RegisteredCommand = Registered &
  CommandFields &
  Required<Pick<CommandFields, 'promptVia' | 'output'>> & { idleTimeoutMs?: number }
export type RegisteredAcp = Registered & AcpFields & { idleTimeoutMs?: number }
export type RegisteredAgent = RegisteredCommand | RegisteredAcp
export type RegisteredModule = Registered & ModuleFields
export type RegisteredActor = RegisteredModel | RegisteredAgent | RegisteredModule
