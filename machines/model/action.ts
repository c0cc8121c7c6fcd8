import type { Budget } from './budget.ts'
import type { Confinement } from './confinement.ts'
import type { Json, JsonObject } from './json.ts'

/** A number with its unit, such as `'50ms'`, `'2s'`, `'5m'` or `'1h'`, or a number of milliseconds. */
export type Duration = string | number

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

/** How a `run` is run. A first line that starts with `#!` takes the place of `shell`. */
export interface ScriptOptions {
  /** Default: the action's, else `sh`. */
  shell?: Shell
  /** Relative to the project's folder. */
  cwd?: string
  env?: Record<string, string>
}

/** Which commands an agent program may run: the plan's own checks, also those that a person approves, or any. */
export const COMMAND_POLICIES = ['checks', 'ask', 'all'] as const
export type Commands = (typeof COMMAND_POLICIES)[number]

export type Shell = 'sh' | 'bash'

export interface Script extends ScriptOptions {
  run: string
}

export interface Setup extends Script {
  timeoutMs?: number
  /** It runs again when one of these files changes. Written as in `.gitignore`. Default: manifests and lock files. */
  inputs?: string[]
  /** Keep what it leaves, and copy that into later sandboxes with the same command and inputs. Default: false. */
  cache?: boolean
}

export interface Step extends ScriptOptions {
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
  /** The plan pauses before it, until someone resumes. */
  approval?: boolean
  /** The next try starts from what the last one left. */
  keepPartial?: boolean
  children?: Children
  /** Waits this long, in place of a command or an actor. */
  sleepMs?: number
  /** Waits for a signal, whose payload is the output. A timeout fails the step. */
  waitFor?: { signal: string; timeoutMs?: number }
  /** A command that takes back what the step did outside the sandbox. */
  undo?: string
  /** Earlier steps, whose outputs its commands get as `PLAN_FROM_<NAME>`. */
  from?: string[]
}

/** The actors of a plan that undoes another: one takes back its files, and one runs its steps' undos. */
export const REVERT = 'builtin/revert'
export const UNDO = 'builtin/undo'

/** Whether the runtime does the step itself, with no actor. */
export function isBuiltIn({ run, children, sleepMs, waitFor }: Step): boolean {
  return (run ?? children ?? sleepMs ?? waitFor) !== undefined
}

/** What a step does. A longer timeout, more retries or another undo would not have changed a result that we have. */
export function substanceOf(step: Step | undefined): string {
  const { name, run, shell, cwd, env, from, actor, prompt, input, children, sleepMs, waitFor } = step ?? {}
  return JSON.stringify([
    name,
    run,
    shell,
    cwd,
    env,
    from,
    actor,
    prompt,
    input,
    children?.plans,
    sleepMs,
    waitFor?.signal,
  ])
}

export interface Child {
  name: string
  action: string
  args: JsonObject
  dependsOn: string[]
}

export interface Children {
  mode: 'parallel' | 'sequential' | 'dependency_ordered'
  maxParallel: number
  failFast: boolean
  plans: Child[]
}

export interface Validation extends ScriptOptions {
  name: string
  /** Without a command or an actor, the name is that of a function which the host registered. */
  run?: string
  /** Judges the plan's changes, in place of a command. */
  actor?: string
  /** What the actor is asked. Default: whether the definition of done is met. */
  prompt?: string
  /** In place of a prompt, it is asked about the invariants that have only text. */
  subject?: 'invariants'
  mode: 'required' | 'informational'
  timeoutMs?: number
}

export function isFunction({ run, actor }: Validation): boolean {
  return (run ?? actor) === undefined
}

/** A rule that the work must keep. Two rules conflict when they share a key. */
export interface Rule {
  text: string
  key?: string
  /** A command that must succeed after every step, and before apply. */
  check?: string
  /** Paths that must not change, written as in `.gitignore`. */
  protect?: string[]
}

export const ACTION_STATES = ['available', 'archived'] as const
export type ActionState = (typeof ACTION_STATES)[number]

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
  shell?: Shell
  setup?: Setup
  confine?: Confinement
  steps: Step[]
  validations: Validation[]
  invariants: Rule[]
  validateAt: 'execute' | 'apply'
  fixActor?: string
  fixAttempts: number
  readOnly: boolean
  retry: RetryPolicy
  budget: Budget
  automationProfile?: string
  /** Made by `runtime.define`. Its arguments may be any JSON, and only its execution actor's host can check them. */
  isDefined?: true
  reusable?: boolean
  /** As its source declares it. Whether it is archived now is in the catalog. */
  state?: ActionState
}
