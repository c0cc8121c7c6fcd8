import { z } from 'zod'
import type { Action, Argument, RetryPolicy, Setup, Step } from '../../machines/model/action.ts'
import { ACTION_STATES, isBuiltIn } from '../../machines/model/action.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { toArgumentValue, toPattern, variableName } from './argument-value.ts'
import { parse } from './check.ts'
import { childrenSchema } from './children.ts'
import { confineSchema } from './confine.ts'
import {
  command,
  converting,
  duration,
  label,
  qualifiedName,
  report,
  timeout,
  uniqueNames,
  waitDuration,
  withoutUndefined,
} from './fields.ts'
import { toJson } from './json.ts'
import { type Path, problemOf } from './problems.ts'
import { checkReviewer, withReviews } from './reviews.ts'
import { checkScript, scriptOptions, shell } from './script.ts'
import { checkSources, checkWait, distinctVariables } from './step-links.ts'
import type { ActionInput, StepInput } from './types.ts'

export type { ActionInput, StepInput }

const SHELL = 'builtin/shell'
const DEFAULT_RETRY: RetryPolicy = { maxRetries: 3, initialDelayMs: 1000, maxDelayMs: 60_000 }

const actorName = qualifiedName('actor')

const argument = z
  .strictObject({
    name: z.string().regex(/^[A-Za-z][\w-]*$/, 'must start with a letter, and hold only A-Z, a-z, 0-9, "_" and "-"'),
    type: z.enum(['string', 'integer', 'float', 'boolean', 'list']).default('string'),
    required: z.boolean().default(false),
    default: z.union([z.string(), z.number(), z.boolean(), z.array(z.unknown())]).optional(),
    description: z.string().optional(),
    minValue: z.number().optional(),
    maxValue: z.number().optional(),
    validationPattern: z.string().transform(converting(checkPattern)).optional(),
  })
  .transform(({ default: given, ...declared }, context): Argument => {
    checkConstraints(declared, context)
    try {
      return withoutUndefined({ ...declared, default: given === undefined ? given : toArgumentValue(declared, given) })
    } catch (error) {
      report(context, problemOf(error, ['default']))
      return declared
    }
  })

const retry = z
  .strictObject({
    maxRetries: z.int().min(0).optional(),
    initialDelay: duration.optional(),
    maxDelay: duration.optional(),
  })
  .transform(({ initialDelay, maxDelay, ...rest }) =>
    withoutUndefined({ ...rest, initialDelayMs: initialDelay, maxDelayMs: maxDelay }),
  )

const waitFor = z
  .union([label, z.strictObject({ signal: label, timeout: waitDuration.optional() })])
  .transform((given) => (typeof given === 'string' ? { signal: given } : withTimeoutMs(given)))

const step = z
  .strictObject({
    name: label,
    run: command.optional(),
    ...scriptOptions,
    actor: actorName.optional(),
    prompt: z.string().optional(),
    input: z
      .unknown()
      .transform(converting((input) => toJson(input, LIMITS.stepOutputBytes)))
      .optional(),
    timeout: timeout.optional(),
    retry: retry.optional(),
    approval: z.boolean().optional(),
    keepPartial: z.boolean().optional(),
    children: childrenSchema.optional(),
    sleep: waitDuration.optional(),
    waitFor: waitFor.optional(),
    undo: command.optional(),
    from: z.array(label).superRefine(distinctVariables).optional(),
  })
  .transform(({ sleep: sleepMs, ...rest }, context): Step => {
    const fields = { ...rest, sleepMs }
    checkRunner(fields, context)
    checkScript(fields, context)
    checkWait(fields, context)
    return withTimeoutMs(fields)
  })

export const steps = z.array(step).max(LIMITS.stepsPerPlan).superRefine(uniqueNames('step'))

export const setup = z
  .union([
    command,
    z.strictObject({
      run: command,
      ...scriptOptions,
      timeout: timeout.optional(),
      inputs: z.array(label).optional(),
      cache: z.boolean().optional(),
    }),
  ])
  .transform((given, context): Setup => {
    const script = typeof given === 'string' ? { run: given } : withTimeoutMs(given)
    checkScript(script, context)
    return script
  })

export const validation = z
  .strictObject({
    name: label,
    run: command.optional(),
    ...scriptOptions,
    actor: actorName.optional(),
    prompt: z.string().optional(),
    mode: z.enum(['required', 'informational']).default('required'),
    timeout: timeout.optional(),
  })
  .superRefine(checkScript)
  .superRefine(checkReviewer)
  .transform(withTimeoutMs)

const invariant = z
  .union([
    label,
    z.strictObject({
      text: label,
      key: label.optional(),
      check: command.optional(),
      protect: z.array(label).min(1).optional(),
    }),
  ])
  .transform((given) => (typeof given === 'string' ? { text: given } : withoutUndefined(given)))

const budget = z
  .strictObject({
    maxSteps: z.int().min(1).optional(),
    maxTokens: z.int().min(1).optional(),
    maxCost: z.number().gt(0).optional(),
    maxDuration: timeout.optional(),
  })
  .transform(({ maxDuration, ...rest }) => withoutUndefined({ ...rest, maxDurationMs: maxDuration }))

/** The one definition of an action, for the library and for files alike. */
export const actionSchema: z.ZodType<Action> = z
  .strictObject({
    name: qualifiedName('action'),
    description: z.string().default(''),
    longDescription: z.string().optional(),
    definitionOfDone: z.string().optional(),
    strategyActor: actorName.default('builtin/steps'),
    executionActor: actorName.default(SHELL),
    arguments: z.array(argument).superRefine(uniqueNames('argument', variableName)).default([]),
    requires: z.array(label).default([]),
    shell: shell.optional(),
    setup: setup.optional(),
    confine: confineSchema.optional(),
    steps: steps.default([]),
    validations: z.array(validation).superRefine(uniqueNames('validation')).default([]),
    reviewActor: actorName.optional(),
    invariantActor: actorName.optional(),
    invariants: z.array(invariant).default([]),
    validateAt: z.enum(['execute', 'apply']).default('execute'),
    fixActor: actorName.optional(),
    fixAttempts: z.int().min(0).max(100).default(3),
    readOnly: z.boolean().default(false),
    retry: retry.optional(),
    budget: budget.prefault({}),
    automationProfile: label.optional(),
    reusable: z.boolean().optional(),
    state: z.enum(ACTION_STATES).optional(),
  })
  .transform((action, context) => {
    checkSteps(action.steps, action.executionActor, context, ['steps'])
    if (action.fixActor === SHELL)
      report(context, { path: ['fixActor'], message: 'must be an actor that takes a prompt' })
    if (action.fixActor !== undefined && action.validateAt === 'apply') {
      report(context, { path: ['fixActor'], message: 'is only for validations that run in execute, not at apply' })
    }
    return withoutUndefined({ ...withReviews(action, context), retry: { ...DEFAULT_RETRY, ...action.retry } })
  })

/**
 * Checks an `ActionInput` and fills in its defaults.
 *
 * @example parseAction({ name: 'test', steps: [{ name: 'unit', run: 'npm test' }] }).name // 'local/test'
 */
export function parseAction(input: unknown): Action {
  return parse(actionSchema, input, 'action')
}

/** Checks a list of `StepInput` that arrives while a plan runs. Messages call the list `name`. */
export function parseSteps(input: unknown, name: string): Step[] {
  return parse(steps, input, name)
}

function withTimeoutMs<T extends { timeout?: number }>(fields: T): Omit<T, 'timeout'> & { timeoutMs?: number } {
  const { timeout: timeoutMs, ...rest } = fields
  return withoutUndefined({ ...rest, timeoutMs })
}

function checkPattern(source: string): string {
  toPattern(source)
  return source
}

/** A constraint that its type ignores would promise a check that never happens. */
function checkConstraints(declared: Argument, context: z.RefinementCtx): void {
  const { type, minValue = -Infinity, maxValue = Infinity } = declared
  const isNumber = type === 'integer' || type === 'float'
  for (const key of ['minValue', 'maxValue'] as const) {
    if (declared[key] !== undefined && !isNumber) {
      report(context, { path: [key], message: `is only for the types integer and float, not ${type}` })
    }
  }
  if (declared.validationPattern !== undefined && type !== 'string') {
    report(context, { path: ['validationPattern'], message: `is only for the type string, not ${type}` })
  }
  if (minValue > maxValue) report(context, { path: ['minValue'], message: `is above the maximum, ${maxValue}` })
}

function checkRunner(
  { run, actor, children }: Pick<Step, 'run' | 'actor' | 'children'>,
  context: z.RefinementCtx,
): void {
  if (children !== undefined && (run ?? actor) !== undefined) {
    report(context, { path: ['children'], message: 'cannot go with "run" or "actor". Give it a step of its own' })
  }
  if (run !== undefined && actor !== undefined && actor !== SHELL) {
    report(context, {
      path: ['actor'],
      message: `cannot go with "run", which ${SHELL} always runs. Remove one of them`,
    })
  }
  if (run === undefined && actor === SHELL) {
    report(context, { path: [], message: `needs "run", because its actor is ${SHELL}` })
  }
}

/** What a list of steps can be judged on only in its place: under an actor, and after the steps named `earlier`. */
export function checkSteps(
  listed: Step[],
  executionActor: string,
  context: z.RefinementCtx,
  path: Path,
  earlier: string[] = [],
): void {
  if (executionActor === SHELL) checkShellSteps(listed, context, path)
  checkSources(listed, context, path, new Set(earlier))
}

function checkShellSteps(listed: Step[], context: z.RefinementCtx, path: Path): void {
  for (const [index, step] of listed.entries()) {
    if (isBuiltIn(step) || step.actor !== undefined) continue
    report(context, {
      path: [...path, index],
      message: `needs "run" or "actor", because the execution actor is ${SHELL}`,
    })
  }
}
