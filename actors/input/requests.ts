import { z } from 'zod'
import { ACTION_STATES, type Children, COMMAND_POLICIES } from '../../machines/model/action.ts'
import { DECISION_TYPES } from '../../machines/model/decisions.ts'
import type { ApplyMode, Selection } from '../../machines/model/files.ts'
import { type ApplyRequest, PHASES, STATES } from '../../machines/model/plan.ts'
import { parseSteps } from './action.ts'
import { parse } from './check.ts'
import { childrenSchema } from './children.ts'
import { command, converting, duration, label, qualifiedName, timeout, waitDuration } from './fields.ts'
import { Misfit } from './problems.ts'
import { profileSchema } from './profile.ts'
import { usageSchema } from './usage.ts'

export { parseAction, parseSteps } from './action.ts'

/** Makes the check for one kind of thing that hosts pass in. Messages call it `name`. */
function parser<Output>(name: string, schema: z.ZodType<Output>): (input: unknown) => Output {
  return (input) => parse(schema, input, name)
}

const short = label.max(1024)
const text = z.string().max(64 * 1024)
const words = text.refine((given) => given.trim() !== '' && !given.includes('\0'), 'must not be empty')
const path = z.string().min(1).max(4096)
const flag = z.boolean().optional()
const labels = z.record(short, z.string().max(1024))

export const parseProject = parser(
  'project',
  z
    .strictObject({
      name: qualifiedName('project'),
      path: z.string().min(1).optional(),
      remote: z.string().min(1).optional(),
      branch: label.optional(),
      include: z.array(label).optional(),
      automationProfile: label.nullish(),
    })
    .refine(({ path, remote }) => (path === undefined) !== (remote === undefined), 'needs either a path or a remote')
    .refine(({ remote, branch }) => remote !== undefined || branch === undefined, 'can have a branch only on a remote')
    .refine(({ remote, include }) => !remote || !include?.length, 'cannot include ignored files: a remote has none'),
)

export const parseInvariant = parser(
  'invariant',
  z
    .strictObject({
      text: label.max(64 * 1024),
      key: short.optional(),
      check: command.optional(),
      protect: z.array(label).min(1).optional(),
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

export const parseInvariantFilter = parser(
  'options',
  z.strictObject({
    global: flag,
    project: qualifiedName('project').optional(),
    action: qualifiedName('action').optional(),
  }),
)

export const parseActionFilter = parser('options', z.strictObject({ state: z.enum(ACTION_STATES).optional() }))

const applyOptions = z
  .strictObject({
    noCommit: flag,
    branch: label.optional(),
    message: words.optional(),
    commitPerStep: flag,
    verify: flag,
    push: flag,
  })
  .refine(({ noCommit, branch }) => !noCommit || branch === undefined, 'cannot have both no-commit and branch')
  .refine(({ noCommit, message }) => !noCommit || message === undefined, 'cannot have a message with no commit')
  .refine(
    ({ noCommit, commitPerStep, verify, push }) => !noCommit || !(commitPerStep || verify || push),
    'cannot have commit-per-step, verify or push with no commit',
  )

/** What was not asked for is left out, so that a request equals itself once it has been stored. */
function toApplyRequest<Rest>(options: z.output<typeof applyOptions> & Selection & Rest) {
  const { noCommit, branch, message, commitPerStep, verify, push, only, except, ...rest } = options
  const mode: ApplyMode = branch ? { kind: 'branch', name: branch } : { kind: noCommit ? 'no-commit' : 'commit' }
  const request: ApplyRequest = { mode, message: message ?? null }
  if (only) request.only = only
  if (except?.length) request.except = except
  if (commitPerStep) request.commitPerStep = true
  if (verify) request.verify = true
  if (push) request.push = true
  return { ...request, ...rest }
}

export const useOptions = z.strictObject({
  projects: z
    .array(label)
    .refine(({ length }) => length <= 1, 'can name only one: a plan has at most one project')
    .default([]),
  args: z.custom<Record<string, unknown>>().default({}),
  include: z.array(label).default([]),
  base: label.optional(),
  confine: z.boolean().default(false),
  automationProfile: label.optional(),
  commands: z.enum(COMMAND_POLICIES).optional(),
  key: short.optional(),
  labels: labels.default({}),
  apply: applyOptions.transform(toApplyRequest).prefault({}),
})

export const parseUseOptions = parser('options', useOptions)

function toSearch(source: string): RegExp {
  try {
    return new RegExp(source, 'i')
  } catch (error) {
    throw new Misfit(`must be a regular expression. ${(error as Error).message}`)
  }
}

export const parseListOptions = parser(
  'options',
  z.strictObject({
    phase: z.enum(PHASES).optional(),
    state: z.enum([...STATES, 'open']).optional(),
    folder: z.string().min(1).optional(),
    pattern: z.string().transform(converting(toSearch)).optional(),
    project: qualifiedName('project').optional(),
    action: qualifiedName('action').optional(),
    labels: labels.optional(),
    limit: z.int().min(1).optional(),
    before: label.optional(),
  }),
)

export const reach = z.strictObject({ detach: flag, through: z.enum(['execute', 'apply']).optional(), mayApply: flag })
const reviewed = { expectFiles: label.optional() }
const verdict = z.strictObject({ request: label.optional(), by: short.optional(), detach: flag, mayApply: flag })

const moveOptions = {
  reach,
  wait: z.strictObject({ signal: z.instanceof(AbortSignal).optional() }),
  apply: applyOptions
    .safeExtend({
      only: z.array(path).min(1).optional(),
      except: z.array(path).optional(),
      cwd: path.optional(),
      expectCheckpoint: label.optional(),
      ...reviewed,
      detach: flag,
    })
    .transform(toApplyRequest),
  carryOn: reach
    .extend({ apply: applyOptions.transform(toApplyRequest).optional() })
    .refine(({ apply, through }) => !apply || through === 'apply', "cannot have apply without through: 'apply'"),
  undo: z
    .strictObject({ apply: z.union([z.boolean(), applyOptions]).optional(), undo: flag, validate: flag, execute: flag })
    .transform(({ apply, ...rest }) => ({
      ...rest,
      apply: apply ? toApplyRequest(apply === true ? {} : apply) : undefined,
    })),
  retry: reach.extend({ ...reviewed, reload: flag, fromStart: flag, fresh: flag, undo: flag }),
  resume: reach.extend({ ...reviewed, request: label.optional(), now: flag, by: short.optional() }),
  approve: verdict,
  reject: verdict.extend({ reason: text.optional() }),
  signal: z.strictObject({ id: short.optional(), run: flag, mayApply: flag }),
  once: z.strictObject({ files: flag, input: z.unknown().optional() }),
  waitFor: z.strictObject({ timeout: waitDuration.optional() }),
  pause: z
    .strictObject({ now: flag, keep: flag })
    .refine(({ now, keep }) => now || !keep, 'cannot have keep without now'),
  prompt: z
    .strictObject({ run: flag, request: label.optional(), mayApply: flag })
    .refine(({ run, mayApply }) => run || mayApply === undefined, 'cannot have mayApply without run'),
  correct: z.strictObject({ mode: z.enum(['revert', 'append']), guidance: words, dryRun: flag, undo: flag }),
  close: z.strictObject({ drain: duration.optional() }),
  edit: z.strictObject({ expect: label.optional() }),
  checkpoint: z.strictObject({ label: short.optional() }),
  tree: z.strictObject({ showSuperseded: flag }),
  branch: z.strictObject({ message: words.optional() }),
  rollback: z.strictObject({ dryRun: flag, undo: flag }),
  reason: z.strictObject({ reason: text.optional(), undo: flag }),
  logs: z.strictObject({
    step: z.union([z.int().min(0), label]).optional(),
    follow: flag,
    signal: z.instanceof(AbortSignal).optional(),
  }),
  diff: z.strictObject({
    from: label.optional(),
    to: label.optional(),
    patch: flag,
    paths: z.array(path).optional(),
    except: z.array(path).optional(),
    cwd: path.optional(),
    renames: flag,
    ...reviewed,
  }),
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

export const parseProfile = parser('profile', profileSchema)

export function parseWords(name: string, input: unknown): string {
  return parse(words, input, name)
}

export const parseProgram = parser('program', z.tuple([command], z.string()).optional())

export const parseName = parser('name', short)

export const parseWait = parser('duration', waitDuration)

/** A bare list is run in parallel. */
export function parseChildren(input: unknown): Children {
  return parse(childrenSchema, Array.isArray(input) ? { plans: input } : input, 'children')
}

export const parseDecision = parser(
  'decision',
  z
    .strictObject({
      type: z.enum(DECISION_TYPES).exclude(['prompt_definition']).default('implementation_choice'),
      question: words,
      choice: words,
      alternatives: z.array(text).max(100).optional(),
      rationale: text.optional(),
      confidence: z.number().min(0).max(1).optional(),
      parentId: label.optional(),
    })
    .transform(({ type, choice, parentId, ...rest }) => ({
      parentId,
      choice: { decisionType: type, chosenOption: choice, ...rest },
    })),
)

export const parseUsage = parser('usage', usageSchema)

const variables = z.record(z.string(), z.string().optional())

export const parseExec = parser(
  'exec',
  z.strictObject({
    command: z.union([command, z.array(z.string()).min(1)]),
    cwd: z.string().optional(),
    env: variables.optional(),
    input: z.string().optional(),
    timeout: timeout.optional(),
    quiet: flag,
    onOutput: z
      .custom<(stream: 'stdout' | 'stderr', text: string) => void>((given) => typeof given === 'function')
      .optional(),
  }),
)

export const parseEnvironment = parser(
  'env(plan)',
  z
    .custom<object>()
    .transform((given) => ({ ...given }))
    .pipe(variables),
)

export const parseLaunch = parser(
  'exec(command)',
  z.object({ argv: z.array(z.string()).min(1), cwd: z.string().optional(), env: variables.optional() }),
)
