import type { Arguments, Step } from '../../machines/model/action.ts'
import type { DecisionType } from '../../machines/model/decisions.ts'
import type { ErrorCategory } from '../../machines/model/errors.ts'
import type { Invariant } from '../../machines/model/invariants.ts'
import type { Json } from '../../machines/model/json.ts'
import type { UndoReason } from '../../machines/model/undos.ts'
import type { Verdict } from '../../machines/model/waits.ts'
import type { ChildInput, ChildrenInput, Duration, StepInput } from '../input/types.ts'

export interface ExecOptions {
  /** Relative to `ctx.cwd`. */
  cwd?: string
  /** Added to the plan's environment. */
  env?: Record<string, string | undefined>
  /** Without it, stdin is closed. */
  input?: string
  /** When it passes, the command is stopped, and the result says so. */
  timeout?: Duration
  /** Keep its output out of the plan's log. */
  quiet?: boolean
  onOutput?: (stream: 'stdout' | 'stderr', text: string) => void
}

export interface ExecResult {
  /** Null if a signal ended it. */
  exitCode: number | null
  signal: string | null
  timedOut: boolean
  /** The last 16 MiB of each. */
  stdout: string
  stderr: string
}

/** The `usage` of a reply from the AI SDK, `@anthropic-ai/sdk` or `openai` fits as it is. */
export interface UsageInput {
  inputTokens?: number
  outputTokens?: number
  /** Default: `totalTokens`, or else the sum of those two. */
  tokens?: number
  totalTokens?: number
  /** In the currency of the budget's `maxCost`. */
  cost?: number
  /** The vendors' own names for the same counts. */
  input_tokens?: number
  output_tokens?: number
  prompt_tokens?: number
  completion_tokens?: number
}

export interface DecisionInput {
  /** Default: `'implementation_choice'`. */
  type?: Exclude<DecisionType, 'prompt_definition'>
  question: string
  choice: string
  alternatives?: readonly string[]
  rationale?: string
  /** From 0 to 1. */
  confidence?: number
  /** An earlier decision of this plan. Default: the strategy. */
  parentId?: string
}

export interface OnceOptions {
  /** With false, it promises to write no file. It may then overlap other calls, and git is not run. Default: true. */
  files?: boolean
  /** JSON that the call depends on. If it differs from what was recorded, this call and all after it are dropped. */
  input?: unknown
}

export type Signalled<Payload = Json> =
  { payload: Payload; timedOut?: undefined } | { timedOut: true; payload?: undefined }

/** What every actor and validation is told about the plan that it works for, and what it can do. */
export interface Context<Args = Arguments> {
  planId: string
  /** The action's prose, with the arguments filled in. */
  action: { name: string; description: string; longDescription: string | null; definitionOfDone: string | null }
  args: Args
  labels: Record<string, string>
  /** The project's folder in the sandbox; with no project, a scratch folder. */
  cwd: string
  /** Aborts when the work is paused, cancelled, rolled back or timed out. Whatever it returns after that is dropped. */
  signal: AbortSignal
  /** 1 at first, and one higher with each `retry`. */
  attempt: number
  /** The same across crashes, pauses and retries, and new after going back. Give it to services that must act once. */
  idempotencyKey: string
  /** The rules in force, after reconciling. */
  invariants: Invariant[]
  /** What people have said with `prompt` and `correct`, oldest first. */
  guidance: string[]
  /** Why the last try of this same work failed, if it did. */
  lastError: { category: ErrorCategory; message: string; traceback: string } | null
  /** The plan's steps so far, without their outputs. */
  steps(): { name: string; prompt: string | null; finished: boolean }[]
  /** The output of a finished step, or undefined if no step of that name has finished. */
  outputOf(stepName: string): Promise<Json | undefined>
  /** The outputs of all finished steps, by name. */
  outputs(): Promise<Record<string, Json>>
  /** Writes a line to the plan's log. Values that are not text are shown as `console.log` would show them. */
  log(...values: unknown[]): void
  /**
   * Runs a command in `cwd` as a step's would run: text under `sh -c`, and a list as a program with its arguments.
   * It resolves whatever the exit code. No process that it starts outlives the step.
   */
  exec(command: string | readonly string[], options?: ExecOptions): Promise<ExecResult>
  /**
   * Makes one paid or fallible call. It checks the budget first. After a transient failure it backs off and repeats
   * this call alone, which counts against the step's `maxRetries`.
   *
   * @example const reply = await ctx.call(() => client.messages.create(request, { signal: ctx.signal }))
   */
  call<Value>(request: () => Value | PromiseLike<Value>): Promise<Value>
  /**
   * `call`, remembered. Its result, which is JSON or nothing, is journaled with the files that it changed. When the step
   * runs again it is given that result, and `request` is not called. Only for steps and strategists.
   *
   * @example const vm = await ctx.once('create', ({ idempotencyKey }) => cloud.create(idempotencyKey), { files: false })
   */
  once<Value>(
    name: string,
    request: (call: { idempotencyKey: string }) => Value | PromiseLike<Value>,
    options?: OnceOptions,
  ): Promise<Value>
  /** Adds to the plan's usage, which budgets are checked against. It counts even if the try then fails. */
  reportUsage(usage: UsageInput): void
  /** Records why something was done, so that a person can see it and correct it. Gives the decision's id. */
  decide(decision: DecisionInput): string
}

export interface ChildResult {
  name: string
  planId: string
  /** The outputs of its steps, by name. */
  outputs: Record<string, Json>
}

export interface StepContext<Args = Arguments> extends Context<Args> {
  /** Waits, up to a year. A wait of over a minute ends the try, and the step is replayed when the time has come. */
  sleep(name: string, duration: Duration): Promise<void>
  /** Waits for the oldest signal of this name that no other wait has taken. */
  waitFor<Payload = Json>(name: string, options?: { timeout?: Duration }): Promise<Signalled<Payload>>
  /** Asks a person, who is shown the details. A rejection is a result. */
  approval(name: string, details?: unknown): Promise<Verdict>
  /** Adds steps to the end of the plan, if and when this one finishes. For loops whose length is not known ahead. */
  addSteps(steps: readonly StepInput[]): void
  /** Pauses the plan when this step finishes. The answer reaches later steps as `guidance`. */
  requestInput(question: string): void
  /** Sends a JSON value to whoever watches the plan through this runtime. It is not stored. */
  emit(data: unknown): void
  /**
   * Runs child plans, and resolves when all are merged into `cwd`. What the step has written so far is checkpointed
   * first, and stays if the step then fails. When the step runs again, children with the same names are carried on.
   */
  spawn(children: ChildrenInput | readonly ChildInput[]): Promise<ChildResult[]>
}

/** What an actor's `undo` is told. */
export interface UndoContext<Args = Arguments>
  extends Pick<Context<Args>, 'planId' | 'action' | 'args' | 'labels' | 'cwd' | 'signal' | 'log' | 'exec'> {
  /** Undefined for a step that had not finished. */
  output: Json | undefined
  /** The calls that are being undone, the newest first. One that failed or was cut short has no result. */
  calls: { name: string; result?: Json; idempotencyKey: string }[]
  /** The one that the step had. */
  idempotencyKey: string
  reason: UndoReason
}

/** A step as its actor gets it. */
export interface ActiveStep extends Step {
  /** From 0. */
  index: number
}

export interface Strategy {
  /** After a correction, those whose names the plan already has are left out. */
  steps: readonly StepInput[]
  rationale?: string
  alternatives?: readonly string[]
  /** From 0 to 1. The `cautious` profile asks first when it is low or missing. */
  confidence?: number
}

/** What a validation asks of its actor. */
export interface ReviewRequest {
  /** The validation's. */
  name: string
  /** The validation's `prompt`, or else a question about the definition of done or the invariants. */
  question: string
  /** The plan's changes, as a patch. Empty with no project. */
  diff: string
  /** For a model: the plan, the changes, the question and the form of the reply. */
  prompt: string
}

export interface Review {
  verdict: 'pass' | 'fail'
  /** A fail needs at least one. They are what the fix step is told. */
  reasons: readonly string[]
}

/**
 * Does the work. An actor plays any of three roles.
 *
 * @example
 * const writer: Actor = { execute: async (step, ctx) => writeFile(join(ctx.cwd, `${step.name}.md`), '…') }
 */
export interface Actor {
  /** Chooses the steps. What it changes in `ctx.cwd` is discarded. */
  strategize?(ctx: Context): Strategy | Promise<Strategy>
  /** Runs one step, and gives its output: JSON, or nothing. */
  execute?(step: ActiveStep, ctx: StepContext): unknown
  /** Judges the work, in a copy of its files. Gives a review, or a model's reply to `request.prompt`. */
  review?(request: ReviewRequest, ctx: Context): Review | string | Promise<Review | string>
  /** Takes back what a step, or some of its calls, did outside the sandbox. After a crash it may be called again. */
  undo?(step: ActiveStep, ctx: UndoContext): unknown
  /** Change it when the actor could not carry on what it began. The gate then refuses those plans, until a reload. */
  version?: string | number
  /** Marks a model or an agent CLI. Errors carry it as `mode`, and such an executor mends failed validations. */
  kind?: 'llm' | 'command'
  /** Set if it spends money that it cannot report: how to mend that. The gate then refuses a `maxCost`. */
  unpriced?: string
}

/** Passes unless it throws or gives `false`. */
export type Validator = (ctx: Context) => unknown
