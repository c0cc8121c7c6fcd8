import type { Json } from './json.ts'

export type ArgumentType = 'string' | 'integer' | 'float' | 'boolean' | 'list'
export type ArgumentValue = string | number | boolean | Json[]
export type Arguments = Record<string, ArgumentValue>

export interface Argument {
  name: string
  type: ArgumentType
  required: boolean
  default?: ArgumentValue
  description?: string
  minValue?: number
  maxValue?: number
  validationPattern?: string
}

export interface RetryPolicy {
  maxRetries: number
  initialDelayMs: number
  maxDelayMs: number
}

export interface Step {
  /** Unique within a plan. */
  name: string
  /** A shell command. A step that has one is always run by `builtin/shell`. */
  run?: string
  /** Takes the place of the action's execution actor. */
  actor?: string
  prompt?: string
  input?: Json
  timeoutMs?: number
  /** Overrides the action's policy, key by key. */
  retry?: Partial<RetryPolicy>
}

export interface Validation {
  name: string
  /** Without a command, the name is that of a function which the host registered. */
  run?: string
  mode: 'required' | 'informational'
  timeoutMs?: number
}

/** A rule that the work must keep. Two rules conflict when they share a key. */
export interface Rule {
  text: string
  key?: string
}

/** A checked action, with its defaults filled in. */
export interface Action {
  name: string
  description: string
  longDescription?: string
  definitionOfDone?: string
  strategyActor: string
  executionActor: string
  arguments: Argument[]
  requires: string[]
  setup?: { run: string; timeoutMs?: number }
  steps: Step[]
  validations: Validation[]
  invariants: Rule[]
  retry: RetryPolicy
  automationProfile?: string
}
