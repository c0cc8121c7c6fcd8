import { z } from 'zod'
import { type ApplyRequest, PHASES, STATES } from '../../machines/plan.ts'
import { parseSteps } from './action.ts'
import { parse } from './check.ts'
import { label, qualifiedName } from './fields.ts'

export { parseAction, parseSteps } from './action.ts'

/** Makes the check for one kind of thing that hosts pass in. Messages call it `name`. */
function parser<Output>(name: string, schema: z.ZodType<Output>): (input: unknown) => Output {
  return (input) => parse(schema, input, name)
}

const short = label.max(1024)
const text = z.string().max(64 * 1024)
const flag = z.boolean().optional()
const labels = z.record(short, z.string().max(1024))

export const parseProject = parser(
  'project',
  z.strictObject({
    name: qualifiedName('project'),
    path: z.string().min(1),
    include: z.array(label).optional(),
    automationProfile: label.optional(),
  }),
)

export const parseInvariant = parser(
  'invariant',
  z
    .strictObject({
      text: label.max(64 * 1024),
      key: short.optional(),
      global: flag,
      nonOverridable: flag,
      project: label.optional(),
      action: label.optional(),
      plan: label.optional(),
    })
    .refine(
      ({ global, project, action, plan }) => [global, project, action, plan].filter(Boolean).length === 1,
      'needs exactly one of global, project, action and plan',
    )
    .refine(({ global, nonOverridable }) => global || !nonOverridable, 'must be global to be non-overridable'),
)

const applyOptions = z
  .strictObject({ noCommit: flag, branch: label.optional(), message: label.max(64 * 1024).optional() })
  .refine(({ noCommit, branch }) => !noCommit || branch === undefined, 'cannot have both no-commit and branch')
  .refine(({ noCommit, message }) => !noCommit || message === undefined, 'cannot have a message with no commit')
  .transform(
    ({ noCommit, branch, message = null }): ApplyRequest => ({
      mode: branch ? { kind: 'branch', name: branch } : { kind: noCommit ? 'no-commit' : 'commit' },
      message,
    }),
  )

export const parseUseOptions = parser(
  'options',
  z.strictObject({
    projects: z.array(label).max(1).default([]),
    args: z.custom<Record<string, unknown>>().default({}),
    automationProfile: label.optional(),
    key: short.optional(),
    labels: labels.default({}),
    apply: applyOptions.prefault({}),
  }),
)

export const parseListOptions = parser(
  'options',
  z.strictObject({
    phase: z.enum(PHASES).optional(),
    state: z.enum(STATES).optional(),
    project: qualifiedName('project').optional(),
    action: qualifiedName('action').optional(),
    labels: labels.optional(),
    limit: z.int().min(1).optional(),
    before: label.optional(),
  }),
)

const moveOptions = {
  apply: applyOptions,
  retry: z.strictObject({ reload: flag, fromStart: flag }),
  pause: z.strictObject({ now: flag }),
  rollback: z.strictObject({ dryRun: flag }),
  reason: z.strictObject({ reason: text.optional() }),
  logs: z.strictObject({ step: z.int().min(0).optional(), follow: flag, signal: z.instanceof(AbortSignal).optional() }),
  diff: z.strictObject({ from: label.optional(), to: label.optional() }),
}

export function parseOptions<Name extends keyof typeof moveOptions>(
  name: Name,
  input: unknown,
): z.output<(typeof moveOptions)[Name]> {
  return parse(moveOptions[name] as z.ZodType, input, 'options') as z.output<(typeof moveOptions)[Name]>
}

export const parseStrategy = parser(
  'strategy',
  z
    .strictObject({
      steps: z.array(z.unknown()),
      rationale: text.optional(),
      alternatives: z.array(text).max(100).optional(),
      confidence: z.number().min(0).max(1).optional(),
    })
    .transform((strategy) => ({ ...strategy, steps: parseSteps(strategy.steps, 'strategy.steps') })),
)
