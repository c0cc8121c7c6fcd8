import type { ErrorCategory } from '../../machines/errors.ts'
import type { Unstamped } from '../../machines/events.ts'
import type { Facts } from '../../machines/gate.ts'
import type { Plan } from '../../machines/plan.ts'
import type { Definition } from '../../machines/records.ts'
import { accepts } from '../../machines/snapshot.ts'

/**
 * The chart's events for one thing that can happen to a plan, or false where it cannot happen. Events that the
 * runtime sends with no stop between them share a sample, so that it can be held and checked after every sample.
 */
type Sample = (plan: Plan) => Unstamped[] | false

export const STEPS = [{ name: 'first' }, { name: 'second' }]
export const EXTRA_STEP = { name: 'third' }
export const DEFINITION = { action: { name: 'local/job', description: 'A job' } } as Definition

const head = { id: 'checkpoint', revision: null, conflicts: [] }

export function goodFacts(plan: Plan): Facts {
  return {
    action: 'active',
    argumentProblem: null,
    actors: [],
    programs: [],
    git: { text: '2.39', supported: true },
    profileExists: true,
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

function failed(category: ErrorCategory): Unstamped[] {
  const cause = { category, message: 'No', exceptionType: 'Error', traceback: 'No', mode: 'function' }
  return [{ type: 'FAILED', cause, policy: { maxRetries: 1, initialDelayMs: 1, maxDelayMs: 1 }, jitter: 0 }]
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

const works = (plan: Plan, phase: Plan['phase']) => plan.phase === phase && plan.substate === 'working'
const validates = (plan: Plan) => works(plan, 'execute') && plan.nextStep === plan.totalSteps
const canFail = (plan: Plan) => ['checking', 'working', 'finishing'].includes(`${plan.substate}`) && !validates(plan)

/** Commands are in lower case, and spelt as on the command line. What workers report is in capitals. */
export const SAMPLES = {
  strategize: (plan) => plan.phase === 'strategize' && plan.state !== 'complete' && goOn(plan, 'strategize'),
  execute(plan) {
    const isDone = plan.phase === 'apply' || (plan.phase === 'execute' && plan.state === 'complete')
    return !isDone && !(plan.state === 'paused' && plan.pausedFor === 'approval') && goOn(plan, 'execute')
  },
  apply: (plan) => plan.phase !== 'strategize' && [{ type: 'ADVANCE', goal: { phase: 'apply', stop: true } }],
  retry: () => [{ type: 'RETRY' }],
  'retry --reload': (plan) => [
    { type: 'RELOAD', definition: DEFINITION, revised: null },
    accepts(plan, 'RETRY') ? { type: 'RETRY' } : { type: 'RESUME', as: 'retry' },
  ],
  'retry --reload with a new step': (plan) =>
    plan.phase === 'apply' && [
      { type: 'RELOAD', definition: DEFINITION, revised: { from: plan.nextStep, steps: [EXTRA_STEP] } },
      { type: 'RESUME', as: 'retry' },
    ],
  resume: () => [{ type: 'RESUME' }],
  pause: () => [{ type: 'PAUSE', now: false, reason: 'command' }],
  'pause --now': () => [{ type: 'PAUSE', now: true, reason: 'command' }],
  rollback: () => rollback(0),
  'rollback to a step': (plan) => plan.nextStep > 0 && rollback(1),
  replan: () => [{ type: 'REPLAN' }],
  sync: () => [{ type: 'SYNC', merged: null }],
  cancel: () => [{ type: 'CANCEL' }],
  annotate: () => [{ type: 'ANNOTATE', details: {} }],

  ADMIT: () => [{ type: 'ADMIT' }],
  CHECKED: (plan) => [{ type: 'CHECKED', facts: goodFacts(plan) }],
  'CHECKED and refused': (plan) => [{ type: 'CHECKED', facts: { ...goodFacts(plan), action: 'archived' } }],
  STRATEGIZED: () => [{ type: 'STRATEGIZED', steps: STEPS, listed: true, choice }],
  STEP_START: (plan) =>
    works(plan, 'execute') &&
    !plan.running &&
    !validates(plan) && [...(plan.head ? [] : [takeBase]), { type: 'SANDBOX', writing: true }, startStep],
  STEP_DONE: (plan) => [
    { type: 'STEP_DONE', name: 'step', output: null, revision: null, added: [] },
    ...(plan.substate === 'working' && plan.nextStep + 1 < plan.totalSteps ? [startStep] : []),
  ],
  EXECUTED: (plan) =>
    validates(plan) && [validated('informational'), { type: 'WARN', message: 'No' }, { type: 'EXECUTED' }],
  FAILED: (plan) => canFail(plan) && failed('authentication'),
  'FAILED for now': (plan) => canFail(plan) && failed('transient'),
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
} as const

export type Variant = (typeof VARIANTS)[keyof typeof VARIANTS]

/** Keeps the graph finite: a plan that has gained a step is not followed back, nor to a second one. */
export function isExplored(plan: Plan, label: Label) {
  return plan.totalSteps <= STEPS.length || !/^(rollback|replan|retry --reload)/.test(label)
}

/** All of a plan that a guard or a sample looks at. Plans that agree in it are one node of the graph. */
export function classOf(plan: Plan): unknown[] {
  const { hasCheckpoint, nextStep, totalSteps, running, retries, approved } = plan
  const pausedFor = plan.state === 'paused' && plan.pausedFor
  const goal = plan.phase === 'strategize' && plan.substate !== null && plan.substate !== 'waiting' && plan.goal
  return [hasCheckpoint, plan.head !== null, nextStep, totalSteps, running, retries, approved, pausedFor, goal]
}
