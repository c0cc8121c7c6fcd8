import type { ArgumentType, ArgumentValue, Duration, Rule, ScriptOptions, Shell } from '../../machines/model/action.ts'
import type { Json } from '../../machines/model/json.ts'

export type { Duration }

export interface ArgumentInput {
  /** Commands see the value as `PLAN_ARG_<NAME>`, and prose as `{name}`. */
  name: string
  /** Default: `'string'`. */
  type?: ArgumentType
  /** Default: `false`. */
  required?: boolean
  default?: ArgumentValue
  description?: string
  /** For an integer or a float; inclusive. */
  minValue?: number
  /** For an integer or a float; inclusive. */
  maxValue?: number
  /** For a string: a regular expression that the whole value must match. */
  validationPattern?: string
}

/** How often, and how soon, a transient failure is tried again. */
export interface RetryInput {
  /** Default: 3. */
  maxRetries?: number
  /** Default: `'1s'`. */
  initialDelay?: Duration
  /** Default: `'60s'`. */
  maxDelay?: Duration
}

export interface SetupInput extends ScriptOptions {
  run: string
  timeout?: Duration
  /** It runs again when one of these files changes. Written as in `.gitignore`. Default: manifests and lock files. */
  inputs?: readonly string[]
  /** Keep what it leaves, and copy that into later sandboxes with the same command and inputs. Default: false. */
  cache?: boolean
}

/** A path is absolute, or starts with `~/`. */
export interface ConfineInput {
  /** The hosts that commands may reach, such as `example.com`, `*.example.com` or `127.0.0.1:8080`. */
  network?: readonly string[]
  /** What they may write, besides the sandbox and their temporary folder. */
  write?: readonly string[]
  /** What they may not read, besides the usual credentials and other plans. */
  hide?: readonly string[]
  /** What they may read, though it would be hidden, such as `~/.npmrc`. */
  read?: readonly string[]
}

export interface StepInput extends ScriptOptions {
  /** Unique within a plan. */
  name: string
  /** A shell command. A step that has one is always run by `builtin/shell`. */
  run?: string
  /** Takes the place of the action's execution actor. */
  actor?: string
  /** What the actor is asked to do. */
  prompt?: string
  /** Any JSON value, handed to the actor as it is. */
  input?: unknown
  timeout?: Duration
  /** Overrides the action's policy, key by key. */
  retry?: RetryInput
  /** Pause before this step, until someone resumes. */
  approval?: boolean
  /** Let the next try start from the files that the last one left. */
  keepPartial?: boolean
  /** Run these child plans, in place of an actor. */
  children?: ChildrenInput
  /** Wait this long, up to a year, in place of an actor. */
  sleep?: Duration
  /** Wait for a signal, in place of an actor. Its payload is the step's output, and a timeout fails the step. */
  waitFor?: string | { signal: string; timeout?: Duration }
  /** A command that takes back what the step did outside the sandbox. */
  undo?: string
  /** Earlier steps, whose outputs `run` and `undo` get as `PLAN_FROM_<NAME>`. */
  from?: readonly string[]
}

export interface ChildInput {
  /** Unique among the step's children. */
  name: string
  action: string
  args?: Record<string, Json>
  /** The children that must have been merged before this one starts. */
  dependsOn?: readonly string[]
}

export interface ChildrenInput {
  /** Default: `'dependency_ordered'` if any child has `dependsOn`, else `'parallel'`. */
  mode?: 'parallel' | 'sequential' | 'dependency_ordered'
  /** How many run at once. Default: 5. */
  maxParallel?: number
  /** After a failure, cancel those that have not started. Default: `true`. */
  failFast?: boolean
  plans: readonly ChildInput[]
}

/** Limits that are checked before each step and each `ctx.call`. Child plans draw on them too. */
export interface BudgetInput {
  maxSteps?: number
  maxTokens?: number
  maxCost?: number
  /** Only time in `processing` counts. */
  maxDuration?: Duration
}

export interface ValidationInput extends ScriptOptions {
  name: string
  /** Without a command or an actor, the name is that of a function which the host registered. */
  run?: string
  /** Judges the plan's changes, in place of a command. */
  actor?: string
  /** What the actor is asked. Default: whether the definition of done is met. */
  prompt?: string
  /** Default: `'required'`. An informational validation is reported, and stops nothing. */
  mode?: 'required' | 'informational'
  timeout?: Duration
}

/**
 * An action as a host writes it: the keys of an action file, in camelCase.
 *
 * @example
 * const action: ActionInput = { name: 'test', steps: [{ name: 'unit', run: 'npm test', timeout: '5m' }] }
 */
export interface ActionInput {
  /** `namespace/name`, or a bare name for the namespace `local`. */
  name: string
  description?: string
  longDescription?: string
  /** When there are no `steps`, `builtin/steps` makes a step of each line. */
  definitionOfDone?: string
  /** Chooses the steps. Default: `'builtin/steps'`. */
  strategyActor?: string
  /** Runs the steps that have no `run` or `actor`. Default: `'builtin/shell'`. */
  executionActor?: string
  arguments?: readonly ArgumentInput[]
  /** Programs that must be on the PATH. */
  requires?: readonly string[]
  /** Runs every command that names no other. `'bash'` is run with `-eo pipefail`. Default: `'sh'`. */
  shell?: Shell
  /** A command that installs the dependencies: in each new sandbox, and again when its inputs change. */
  setup?: string | SetupInput
  /** Has the operating system hold every command and agent program of the plan, and of its children, to the sandbox. */
  confine?: boolean | ConfineInput
  steps?: readonly StepInput[]
  validations?: readonly ValidationInput[]
  /** Short for a last validation, in which this actor holds the changes to the definition of done. */
  reviewActor?: string
  /** The same, for the invariants that have only text. */
  invariantActor?: string
  invariants?: readonly (string | Rule)[]
  /** When the validations run. Default: `'execute'`, and again at apply if the files differ by then. */
  validateAt?: 'execute' | 'apply'
  /** Is asked to mend a failed validation. Default: the execution actor, if that is a model or an agent CLI. */
  fixActor?: string
  /** Default: 3. */
  fixAttempts?: number
  /** No step may change a file. */
  readOnly?: boolean
  retry?: RetryInput
  budget?: BudgetInput
  automationProfile?: string
  /** With false, it is archived as its first plan is made, and that plan runs all the same. Default: `true`. */
  reusable?: boolean
  /** Takes effect when the action is first registered, and whenever this value changes. Default: `'available'`. */
  state?: 'available' | 'archived'
}
