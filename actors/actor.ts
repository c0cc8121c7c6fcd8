import type { Arguments, Step } from '../machines/action.ts'
import type { Invariant } from '../machines/invariants.ts'
import type { Json } from '../machines/json.ts'
import type { StepInput } from '../store/input/types.ts'

/** What every actor and validation is told about the plan that it works for. */
export interface Context {
  planId: string
  /** The action's prose, with the arguments filled in. */
  action: { name: string; description: string; longDescription: string | null; definitionOfDone: string | null }
  args: Arguments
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
  /** What people have said since the plan began, oldest first. */
  guidance: string[]
  /** The output of a finished step, or undefined if no step of that name has finished. */
  outputOf(stepName: string): Promise<Json | undefined>
  /** The outputs of all finished steps, by name, in order. */
  outputs(): Promise<Record<string, Json>>
  /** Writes a line to the plan's log. Values that are not text are shown as `console.log` would show them. */
  log(...values: unknown[]): void
}

export interface StepContext extends Context {
  /** Adds steps to the end of the plan, if and when this one finishes. For loops whose length is not known ahead. */
  addSteps(steps: readonly StepInput[]): void
}

/** A step as its actor gets it. */
export interface ActiveStep extends Step {
  /** From 0. */
  index: number
}

export interface Strategy {
  steps: readonly StepInput[]
  rationale?: string
  alternatives?: readonly string[]
  /** From 0 to 1. The `cautious` profile asks first when it is low or missing. */
  confidence?: number
}

/**
 * Does the work. An actor plays one role or both.
 *
 * @example
 * const writer: Actor = { execute: async (step, ctx) => writeFile(join(ctx.cwd, `${step.name}.md`), '…') }
 */
export interface Actor {
  /** Chooses the steps. What it changes in `ctx.cwd` is discarded. */
  strategize?(ctx: Context): Strategy | Promise<Strategy>
  /** Runs one step, and gives its output: JSON, or nothing. */
  execute?(step: ActiveStep, ctx: StepContext): unknown
}

/** Passes unless it throws or gives `false`. */
export type Validator = (ctx: Context) => unknown
