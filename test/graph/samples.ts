import type { Pool } from '../../machines/model/budget.ts'
import type { ErrorCategory } from '../../machines/model/errors.ts'
import { isAtRest, isFinal, type Plan } from '../../machines/model/plan.ts'
import type { Definition } from '../../machines/model/records.ts'
import type { Reversion, StepsFrom, Unstamped } from '../../machines/plan/events.ts'
import type { Facts } from '../../machines/plan/gate.ts'
import { accepts } from '../../machines/plan/snapshot.ts'

/**
 * The chart's events for one thing that can happen to a plan, or false where it cannot happen. Events that the
 * runtime sends with no stop between them share a sample, so that it can be held and checked after every sample.
 */
type Sample = (plan: Plan) => Unstamped[] | false

export const STEPS = [{ name: 'first' }, { name: 'second' }]
export const EXTRA_STEP = { name: 'third' }
/** The tokens that a plan may spend at first, and again after each reload. */
export const ALLOWANCE = 100

export const definitionAfter = (tokens: number) =>
  ({
    action: {
      name: 'local/job',
      description: 'A job',
      arguments: [] as unknown,
      budget: { maxTokens: tokens + ALLOWANCE },
    },
  }) as Definition

const head = { id: 'checkpoint', revision: null, conflicts: [] }

export const isSpent = ({ usage, budget }: Plan) => usage.tokens >= budget.maxTokens!
const isHeld = (plan: Plan) => plan.state === 'paused' && plan.pausedFor === 'approval'

function poolsOf({ id, budget, usage, nextStep }: Plan, tokens = 0): Pool[] {
  return [{ planId: id, budget, usage: { ...usage, tokens: usage.tokens + tokens }, steps: nextStep }]
}

export function goodFacts(plan: Plan): Facts {
  return {
    action: 'active',
    argumentProblem: null,
    actors: [],
    programs: [],
    git: { text: '2.39', supported: true },
    profileExists: true,
    pools: poolsOf(plan),
    unpriced: [],
    restorable: plan.head?.id ?? null,
    project: 'same',
    validations: [],
    invariants: [],
  }
}

function goOn(plan: Plan, phase: 'strategize' | 'execute'): Unstamped[] {
  const type = plan.state === 'paused' ? 'RESUME' : plan.state === 'complete' ? 'ADVANCE' : 'START'
  return [{ type, goal: { phase, stop: phase === 'strategize' } }]
}

function rollback(nextStep: number): Unstamped[] {
  const line = { nextStep, totalSteps: STEPS.length, firstUndone: nextStep, revised: null }
  return [{ type: 'ROLLBACK', to: { head, baseId: head.id, label: 'a checkpoint', ...line } }]
}

function reload(plan: Plan, revised: StepsFrom | null): Unstamped {
  return { type: 'RELOAD', definition: definitionAfter(plan.usage.tokens), actionFile: null, revised }
}

function correct(to: Reversion | null): Unstamped[] {
  return [{ type: 'CORRECT', decisionId: 'decision', guidance: 'Do it the other way', to }]
}

function failed(category: ErrorCategory, inPlace = false): Unstamped[] {
  const cause = { category, message: 'No', exceptionType: 'Error', traceback: 'No', mode: 'function' }
  return [{ type: 'FAILED', cause, policy: { maxRetries: 1, initialDelayMs: 1, maxDelayMs: 1 }, jitter: 0, inPlace }]
}

function validated(mode: 'required' | 'informational'): Unstamped {
  return { type: 'VALIDATED', result: { name: mode, mode, passed: false, message: 'No' } }
}

const startStep: Unstamped = { type: 'STEP_START', name: 'step' }
const takeBase: Unstamped = {
  type: 'CHECKPOINT',
  checkpoint: { kind: 'base', stepIndex: null, label: 'base', parentId: null, revision: null, conflicts: [] },
}
const choice = { decisionType: 'strategy_choice', question: 'How?', chosenOption: 'In two steps' } as const

const extend: Unstamped = { type: 'EXTEND', steps: [EXTRA_STEP] }
const prompt: Unstamped = { type: 'PROMPT', text: 'Mind the tests' }

/** Every step says why it did what it did, and what that cost. */
function stepDone({ tokens = 0, question }: { tokens?: number; question?: string } = {}): Unstamped[] {
  return [
    { type: 'DECIDE', decisionId: 'decision', parentId: 'strategy', choice },
    { type: 'USAGE', step: 'step', usage: { tokens, cost: 1 } },
    { type: 'STEP_DONE', name: 'step', output: null, revision: null, added: [], question },
  ]
}

const works = (plan: Plan, phase: Plan['phase']) => plan.phase === phase && plan.substate === 'working'
const validates = (plan: Plan) => works(plan, 'execute') && plan.nextStep === plan.totalSteps
const isInStep = (plan: Plan) => plan.running && plan.retryAt === null
const hasNextStep = (plan: Plan) => plan.substate === 'working' && plan.nextStep + 1 < plan.totalSteps
const canFail = (plan: Plan) =>
  ['checking', 'working', 'finishing'].includes(`${plan.substate}`) && plan.retryAt === null && !validates(plan)

/** Commands are in lower case, and spelt as on the command line. What workers report is in capitals. */
export const SAMPLES = {
  strategize: (plan) => plan.phase === 'strategize' && plan.state !== 'complete' && goOn(plan, 'strategize'),
  execute(plan) {
    const isDone = plan.phase === 'apply' || (plan.phase === 'execute' && plan.state === 'complete')
    return !isDone && !isHeld(plan) && plan.question === null && goOn(plan, 'execute')
  },
  apply: (plan) => plan.phase !== 'strategize' && [{ type: 'ADVANCE', goal: { phase: 'apply', stop: true } }],
  retry: () => [{ type: 'RETRY' }],
  'retry --reload': (plan) => [
    reload(plan, null),
    accepts(plan, 'RETRY') ? { type: 'RETRY' } : { type: 'RESUME', as: 'retry' },
  ],
  'retry --reload with a new step': (plan) =>
    plan.phase === 'apply' && [
      reload(plan, { from: plan.nextStep, steps: [EXTRA_STEP] }),
      { type: 'RESUME', as: 'retry' },
    ],
  resume: () => [{ type: 'RESUME' }],
  pause: () => [{ type: 'PAUSE', now: false, reason: 'command' }],
  'pause --now': () => [{ type: 'PAUSE', now: true, reason: 'command' }],
  rollback: () => rollback(0),
  'rollback to a step': (plan) => plan.nextStep > 0 && rollback(1),
  replan: () => [{ type: 'REPLAN' }],
  // Of the decision in the last finished step, or else of the plan's first.
  'correct --mode revert': ({ nextStep }) =>
    correct(nextStep > 0 ? { head, baseId: head.id, nextStep: nextStep - 1 } : { head: null, baseId: null, nextStep }),
  'correct --mode append': () => correct(null),
  extend: () => [extend],
  prompt: () => [prompt],
  'prompt --run'(plan) {
    const hasNothingToDo = plan.nextStep === plan.totalSteps && accepts(plan, 'EXTEND')
    if (hasNothingToDo) return [extend, { type: 'START', goal: { phase: 'execute', stop: false } }]
    return plan.phase !== 'apply' && [prompt, ...(isHeld(plan) ? [] : goOn(plan, 'execute'))]
  },
  'use --key from a clone': (plan) =>
    plan.project !== null &&
    isAtRest(plan) &&
    !isFinal(plan) && [{ type: 'RELOCATE', moved: { from: 'there', to: 'here' }, actionFile: null }],
  sync: () => [{ type: 'SYNC', merged: null }],
  cancel: () => [{ type: 'CANCEL' }],
  annotate: () => [{ type: 'ANNOTATE', details: {} }],

  ADMIT: () => [{ type: 'ADMIT' }],
  CHECKED: (plan) => [{ type: 'CHECKED', facts: goodFacts(plan) }],
  'CHECKED and refused': (plan) => [{ type: 'CHECKED', facts: { ...goodFacts(plan), action: 'archived' } }],
  STRATEGIZED: ({ totalSteps }) => [
    {
      type: 'STRATEGIZED',
      steps: totalSteps < STEPS.length ? STEPS.slice(totalSteps) : [EXTRA_STEP],
      listed: true,
      choice,
    },
  ],
  STEP_START: (plan) =>
    works(plan, 'execute') &&
    !plan.running &&
    !validates(plan) && [...(plan.head ? [] : [takeBase]), { type: 'SANDBOX', writing: true }, startStep],
  STEP_DONE: (plan) => isInStep(plan) && [...stepDone(), ...(hasNextStep(plan) ? [startStep] : [])],
  'STEP_DONE with a question': (plan) => isInStep(plan) && stepDone({ question: 'Which one?' }),
  'STEP_DONE over budget': (plan) =>
    hasNextStep(plan) && [
      ...stepDone({ tokens: ALLOWANCE }),
      { type: 'STEP_START', name: 'step', pools: poolsOf(plan, ALLOWANCE) },
    ],
  HOLD: (plan) => isInStep(plan) && [{ type: 'DELEGATE', waiting: true }, { type: 'HOLD' }],
  FIX: (plan) =>
    validates(plan) && [validated('required'), { type: 'FIX', step: EXTRA_STEP, problem: 'No' }, startStep],
  EXECUTED: (plan) =>
    validates(plan) && [
      validated('informational'),
      { type: 'WARN', message: 'No' },
      { type: 'EXECUTED', validated: true },
    ],
  FAILED: (plan) => canFail(plan) && failed('authentication'),
  'FAILED for now': (plan) => canFail(plan) && failed('transient'),
  'FAILED in one call': (plan) => isInStep(plan) && failed('transient', true),
  'FAILED to validate': (plan) => validates(plan) && [validated('required'), ...failed('validation')],
  'FAILED to merge': (plan) => works(plan, 'apply') && failed('merge_conflict'),
  WAKE: () => [{ type: 'WAKE' }],
  INTEND: (plan) => plan.project !== null && [{ type: 'INTEND', intent: {} as never }],
  WITHDRAW: () => [{ type: 'WITHDRAW' }],
  APPLIED: () => [{ type: 'APPLIED', applied: { branch: null, commit: null, filesChanged: 0 } }],
  INTERRUPT: () => [{ type: 'INTERRUPT', message: 'Its owner died' }],
} satisfies Record<string, Sample>

export type Label = keyof typeof SAMPLES
export const LABELS = Object.keys(SAMPLES) as Label[]

/** The kinds of plan that it takes to reach every branch of the chart. */
export const VARIANTS = {
  git: { hasProject: true, profile: 'manual' },
  reviewed: { hasProject: true, profile: 'review' },
  bare: { hasProject: false, profile: 'manual' },
} satisfies Record<string, Variant>

export interface Variant {
  hasProject: boolean
  profile: 'manual' | 'review'
  /** The index of a step that has `approval: true`. */
  gatedStep?: number
}

const GOES_BACK = /^(rollback|replan|correct)/
const MAY_GROW = /^(extend|prompt --run|FIX|retry --reload with a new step|STEP_DONE over budget)$/

/**
 * Keeps the graph finite and small: a plan that has gained a step, or spent its budget, is not followed back, nor to
 * more of either. detours.test.ts goes past these bounds.
 */
export function isExplored(plan: Plan, label: Label) {
  const hasGrown = plan.totalSteps > STEPS.length
  if (label === 'retry --reload') return !hasGrown
  return !(hasGrown || isSpent(plan)) || !(GOES_BACK.test(label) || MAY_GROW.test(label))
}

/** All of a plan that a guard or a sample looks at. Plans that agree in it are one node of the graph. */
export function classOf(plan: Plan): unknown[] {
  const { hasCheckpoint, nextStep, totalSteps, running, retries, approved } = plan
  const pausedFor = plan.state === 'paused' && plan.pausedFor
  const goal = plan.phase === 'strategize' && plan.substate !== null && plan.substate !== 'waiting' && plan.goal
  return [
    hasCheckpoint,
    plan.head !== null,
    nextStep,
    totalSteps,
    running,
    retries,
    plan.retryAt !== null,
    approved,
    pausedFor,
    goal,
    isSpent(plan),
  ]
}
