import type { Pool } from '../../machines/model/budget.ts'
import type { ErrorCategory } from '../../machines/model/errors.ts'
import type { ParentLink } from '../../machines/model/family.ts'
import { isAtRest, isFinal, type Plan } from '../../machines/model/plan.ts'
import type { Definition } from '../../machines/model/records.ts'
import type { Outlook, Reversion, StepsFrom, Unstamped } from '../../machines/plan/events.ts'
import type { Facts } from '../../machines/plan/gate.ts'
import { accepts } from '../../machines/plan/snapshot.ts'

/**
 * The chart's events for one thing that can happen to a plan, or false where it cannot happen. Events that the
 * runtime sends with no stop between them share a sample, so that it can be held and checked after every sample.
 * Events that the chart raises itself are left out. Each sample has a row in expectations.ts and one in drivers.ts.
 */
type Sample = (plan: Plan, variant: Variant) => Unstamped[] | false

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

const filesOf = ({ project }: Plan) => project && { commit: 'commit', base: 'base' }
const headOf = (plan: Plan) => ({ id: 'checkpoint', revision: filesOf(plan), conflicts: [] })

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

function rollback(plan: Plan, nextStep: number): Unstamped[] {
  const head = headOf(plan)
  const line = { nextStep, totalSteps: STEPS.length, firstUndone: nextStep, revised: null }
  return [{ type: 'ROLLBACK', to: { head, baseId: head.id, label: 'a checkpoint', ...line } }]
}

function reload(plan: Plan, revised: StepsFrom | null): Unstamped {
  return { type: 'RELOAD', definition: definitionAfter(plan.usage.tokens), actionFile: null, revised }
}

function correct(to: Reversion | null): Unstamped[] {
  return [{ type: 'CORRECT', decisionId: 'decision', guidance: 'Do it the other way', to }]
}

const policy = { maxRetries: 1, initialDelayMs: 1, maxDelayMs: 1 }

function causeOf(category: ErrorCategory) {
  return { category, message: 'No', exceptionType: 'Error', traceback: 'No', mode: 'function' }
}

function failed(category: ErrorCategory, inPlace = false): Unstamped[] {
  return [{ type: 'FAILED', cause: causeOf(category), policy, jitter: 0, inPlace }]
}

function validated(mode: 'required' | 'informational'): Unstamped {
  return { type: 'VALIDATED', result: { name: mode, mode, passed: false, message: 'No' } }
}

function takeBase(plan: Plan): Unstamped {
  const place = { kind: 'base', stepIndex: null, label: 'base', parentId: null } as const
  return { type: 'CHECKPOINT', checkpoint: { ...place, revision: filesOf(plan), conflicts: [] } }
}

function outlookOf(plan: Plan, { validations, hasSetup = false }: Variant, tokens = 0): Outlook {
  const hasNext = plan.nextStep + Number(plan.running) < plan.totalSteps
  const step = hasNext
    ? { name: 'step', pools: poolsOf(plan, tokens), shown: { details: null, digest: 'step' } }
    : undefined
  return { step, needsSetup: hasNext && hasSetup && plan.running, validations }
}

function fix({ fixAttempts }: Variant): Unstamped[] {
  const limit = { attempts: fixAttempts, cause: causeOf('validation'), policy }
  return [
    validated('required'),
    { type: 'SANDBOX', writing: false },
    { type: 'FIX', step: EXTRA_STEP, problem: 'No', limit },
  ]
}

const choice = { decisionType: 'strategy_choice', question: 'How?', chosenOption: 'In two steps' } as const

const extend: Unstamped = { type: 'EXTEND', steps: [EXTRA_STEP] }
const prompt: Unstamped = { type: 'PROMPT', text: 'Mind the tests' }

/** A plan keeps its number of steps, unless it has none left. */
function edit({ nextStep, totalSteps }: Plan, next: 'kept' | 'changed' | 'replaced'): Unstamped[] {
  return [{ type: 'EDIT', steps: Array(Math.max(1, totalSteps - nextStep)).fill(EXTRA_STEP), summary: '', next }]
}

function label(plan: Plan): Unstamped {
  const place = { kind: 'manual', stepIndex: null, label: 'good', parentId: plan.head!.id } as const
  return { type: 'CHECKPOINT', checkpoint: { ...place, revision: filesOf(plan), conflicts: [] } }
}

/** Every step says why it did what it did, and what that cost. */
function stepDone(
  plan: Plan,
  variant: Variant,
  { tokens = 0, question }: { tokens?: number; question?: string } = {},
): Unstamped[] {
  const outlook = outlookOf(plan, variant, tokens)
  return [
    { type: 'DECIDE', decisionId: 'decision', parentId: 'strategy', choice },
    { type: 'USAGE', step: 'step', usage: { tokens, cost: 1 } },
    { type: 'STEP_DONE', name: 'step', output: null, revision: filesOf(plan), added: [], question, outlook },
  ]
}

const isDoing = (plan: Plan, activity: Plan['activity']) => plan.activity === activity && plan.retryAt === null
const validates = (plan: Plan) => plan.phase === 'execute' && isDoing(plan, 'validating')
const isInValidation = (plan: Plan, { validations }: Variant) =>
  isDoing(plan, 'validating') && (plan.phase === 'execute' || validations === 'at apply')
const isInStep = (plan: Plan) => isDoing(plan, 'stepping')
const hasNextStep = (plan: Plan) => plan.substate === 'working' && plan.nextStep + 1 < plan.totalSteps
const canFail = (plan: Plan, variant: Variant) =>
  !isAtRest(plan) && Boolean(plan.activity) && plan.retryAt === null && !isInValidation(plan, variant)
const owesBackoff = ({ notBefore, state, substate, error }: Plan) =>
  notBefore !== undefined &&
  (state === 'errored' ? error?.category === 'interrupted' : substate === 'starting' || substate === 'checking')

function called(name: string, position: number, error?: Error): Unstamped {
  const outcome = { callId: name, name, digest: '', idempotencyKey: '', error }
  return { type: 'CALL_DONE', outcome, position, revision: null }
}

/** What a step sends before it is first held. In its first try it makes one recorded call. */
export function prelude({ tries }: Plan, { hasCalls, hasUndo }: Variant): Unstamped[] {
  const undoable: Unstamped[] = [
    { type: 'UNDOABLE', idempotencyKey: '' },
    { type: 'CALL_STARTED', name: 'first', idempotencyKey: '' },
  ]
  return [...(hasUndo ? undoable : []), ...(hasCalls && tries === 1 ? [called('first', 1)] : [])]
}

function suspend(plan: Plan, { hasWaits }: Variant, reason: 'signal' | 'approval'): Unstamped[] | false {
  const wait = { reason, callId: 'wait', digest: '', ...(reason === 'signal' && { signal: 'go' }) }
  return Boolean(hasWaits) && isInStep(plan) && !plan.wait && [{ type: 'WAIT', wait }, { type: 'SUSPEND' }]
}

function verdict(plan: Plan, approved: boolean): Unstamped[] | false {
  const given = { type: 'VERDICT', approved, by: null, reason: null } as const
  return plan.wait?.callId !== undefined && [given, { type: 'RESUME', as: 'wake' }]
}

const drop = { from: 'first', reason: 'its input differs' }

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
  recover: (plan) => plan.state === 'errored' && owesBackoff(plan) && [{ type: 'RESUME', as: 'recovery' }],
  pause: () => [{ type: 'PAUSE', now: false, reason: 'command' }],
  'pause --now': () => [{ type: 'PAUSE', now: true, reason: 'command' }],
  rollback: (plan) => rollback(plan, 0),
  'rollback to a step': (plan) => plan.nextStep > 0 && rollback(plan, 1),
  replan: () => [{ type: 'REPLAN' }],
  // Of the decision in the last finished step, or else of the plan's first.
  'correct --mode revert'(plan) {
    const [head, { nextStep }] = [headOf(plan), plan]
    return correct(
      nextStep > 0 ? { head, baseId: head.id, nextStep: nextStep - 1 } : { head: null, baseId: null, nextStep },
    )
  },
  'correct --mode append': () => correct(null),
  extend: () => [extend],
  'edit the next step': (plan) => edit(plan, plan.nextStep < plan.totalSteps ? 'changed' : 'replaced'),
  'edit a later step': (plan) => plan.nextStep + 1 < plan.totalSteps && edit(plan, 'kept'),
  'edit the last step away': ({ state, nextStep, totalSteps }) =>
    state === 'errored' &&
    nextStep === 1 &&
    totalSteps === 2 && [{ type: 'EDIT', steps: [], summary: '', next: 'replaced' }],
  validate: () => [{ type: 'VALIDATE' }],
  checkpoint: (plan) =>
    plan.project !== null && plan.head !== null && isAtRest(plan) && !isFinal(plan) && [label(plan)],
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
  'apply --push': () => [{ type: 'PUSH' }, { type: 'PUSHED', remote: 'origin', error: null }],
  undo: () => [{ type: 'TAKE_BACK', planId: 'another' }],
  sync: () => [{ type: 'SYNC', merged: null }],
  cancel: () => [{ type: 'CANCEL' }],
  signal: ({ state, pausedFor, wait }) =>
    state === 'paused' &&
    pausedFor === 'signal' &&
    !wait?.isOver && [{ type: 'SIGNAL', name: 'go', payload: null, signalId: null }],
  approve: (plan) => verdict(plan, true),
  reject: (plan) => verdict(plan, false),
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
  PREPARED: (plan, variant) =>
    !plan.drop && [
      ...(plan.head ? [] : [takeBase(plan)]),
      { type: 'SANDBOX', writing: true },
      { type: 'PREPARED', outlook: outlookOf(plan, variant) },
    ],
  STEP_DONE: (plan, variant) => isInStep(plan) && stepDone(plan, variant),
  'STEP_DONE with a question': (plan, variant) => isInStep(plan) && stepDone(plan, variant, { question: 'Which one?' }),
  'STEP_DONE over budget': (plan, variant) =>
    isInStep(plan) && hasNextStep(plan) && stepDone(plan, variant, { tokens: ALLOWANCE }),
  HOLD: (plan) => isInStep(plan) && [{ type: 'DELEGATE', waiting: true }, { type: 'HOLD' }],
  'SUSPEND for a signal': (plan, variant) => suspend(plan, variant, 'signal'),
  'SUSPEND for approval': (plan, variant) => suspend(plan, variant, 'approval'),
  DIVERGED: (plan, { hasCalls }) =>
    Boolean(hasCalls) && isInStep(plan) && plan.tries > 1 && !plan.drops && [{ type: 'DIVERGED', drop }],
  DROPPED: (plan, { hasUndo }) =>
    plan.drop !== undefined && [
      { type: 'DROPPED', drop, count: 1, head: headOf(plan), kept: [], undo: hasUndo ? {} : undefined },
    ],
  FORGET: (plan, { hasWaits }) => Boolean(hasWaits) && isDoing(plan, 'strategizing') && [{ type: 'FORGET', drop }],
  UNDONE: () => [{ type: 'UNDO_DONE', name: 'step', planId: 'plan', deeds: [], skipped: false }, { type: 'UNDONE' }],
  CHILD_DONE({ state, pausedFor, head, nextStep, epoch }) {
    const link = { name: 'child', stepIndex: nextStep, epoch } as ParentLink
    const isWaiting = state === 'paused' && pausedFor === 'children'
    return isWaiting && [{ type: 'CHILD_DONE', childId: 'child', link, onto: head!.id, commit: 'commit' }]
  },
  FIX: (plan, variant) => validates(plan) && plan.fixes < variant.fixAttempts && fix(variant),
  'FIX with no attempt left': (plan, variant) => validates(plan) && plan.fixes >= variant.fixAttempts && fix(variant),
  EXECUTED: (plan) =>
    validates(plan) && [
      validated('informational'),
      { type: 'WARN', message: 'No' },
      { type: 'EXECUTED', validated: true },
    ],
  FAILED: (plan, variant) => canFail(plan, variant) && failed('authentication'),
  'FAILED for now': (plan, variant) => canFail(plan, variant) && failed('transient'),
  'FAILED in one call': (plan, variant) =>
    (isInStep(plan) || (isInValidation(plan, variant) && plan.retries === 0)) && failed('transient', true),
  'FAILED of a recorded failure': (plan, { hasWaits }) =>
    Boolean(hasWaits) &&
    isInStep(plan) &&
    plan.tries === 1 && [
      called('bad', 2, new Error('No')),
      called('tidy', 3),
      { type: 'CALL_VOIDED', callId: 'bad' },
      ...failed('authentication'),
    ],
  'FAILED to validate': (plan, variant) =>
    isInValidation(plan, variant) && [validated('required'), ...failed('validation')],
  'FAILED to merge': (plan) =>
    plan.phase === 'apply' && isDoing(plan, plan.project ? 'merging' : 'validating') && failed('merge_conflict'),
  // The call that is repeated in place succeeds.
  WAKE: ({ activity }) => [{ type: 'WAKE' }, ...(activity ? [{ type: 'REFUND', retries: 1 } as const] : [])],
  LOCKED: () => [{ type: 'LOCKED' }],
  MERGED: (plan) => [{ type: 'MERGED', candidate: { revision: filesOf(plan), isOwnTree: true, intent: {} as never } }],
  PASSED: () => [{ type: 'PASSED' }],
  WITHDRAW: () => [{ type: 'WITHDRAW' }],
  APPLIED: (plan) =>
    (isDoing(plan, 'committing') || isDoing(plan, 'offering')) && [
      { type: 'APPLIED', applied: { branch: 'main', commit: 'commit', filesChanged: 1 } },
    ],
  RESTORED: () => [{ type: 'RESTORED' }],
  INTERRUPT: () => [{ type: 'INTERRUPT', message: 'Its owner died' }],
} satisfies Record<string, Sample>

export type Label = keyof typeof SAMPLES
export const LABELS = Object.keys(SAMPLES) as Label[]

export interface Variant {
  hasProject: boolean
  /** A child's profile is `auto`, whatever its parent's is. */
  profile: 'manual' | 'review' | 'auto'
  validations: Outlook['validations']
  fixAttempts: number
  /** The action has a `setup`, and every step changes its inputs. */
  hasSetup?: boolean
  /** It applies to a parent, which is paused for it. */
  isChild?: boolean
  /** The index of a step that has `approval: true`. */
  gatedStep?: number
  hasCalls?: boolean
  hasWaits?: boolean
  hasUndo?: boolean
  /** A person edits its steps, labels its checkpoints and has it validated. No other kind has those samples. */
  isByHand?: boolean
  /** Samples that are left to the other kinds. */
  omits?: RegExp
}

const usual = { hasProject: true, profile: 'manual', validations: 'in execute', fixAttempts: 1 } as const
const STEERING = /^(strategize|prompt|extend|correct|replan|use|sync|retry --reload|STEP_DONE |HOLD)/

const calling = { ...usual, hasProject: false, validations: 'none', hasCalls: true } as const

/** The kinds of plan that it takes to reach every branch of the chart. */
export const VARIANTS = {
  git: usual,
  reviewed: { ...usual, profile: 'review' },
  bare: { ...usual, hasProject: false },
  'late-validated': { ...usual, validations: 'at apply', hasSetup: true, omits: STEERING },
  child: { ...usual, profile: 'auto', validations: 'none', isChild: true, omits: STEERING },
  waiting: { ...calling, hasWaits: true, omits: new RegExp(`${STEERING.source}|recover|FAILED (for|in)`) },
  undoable: {
    ...calling,
    hasUndo: true,
    omits: /^(prompt|extend|correct|use|sync|recover|retry --|rollback to|STEP_DONE |HOLD|FAILED in)/,
  },
  'hand-steered': {
    ...usual,
    isByHand: true,
    omits: /^(prompt|extend|correct|replan|use|sync|retry --|recover|STEP_DONE over|HOLD|FIX|FAILED (for|in))/,
  },
} satisfies Record<string, Variant>

const GOES_BACK = /^(rollback|replan|correct)/
const BY_HAND = /^(edit|validate|checkpoint)/
const MAY_GROW = /^(extend|edit the next step|prompt --run|FIX|retry --reload with a new step|STEP_DONE over budget)$/

/**
 * Keeps the graph finite and small: a plan that has gained a step, or spent its budget, is not followed back, nor to
 * more of either. detours.test.ts goes past these bounds.
 */
export function isExplored(plan: Plan, label: Label, { omits, isByHand }: Variant) {
  if (omits?.test(label) || (BY_HAND.test(label) && !isByHand)) return false
  // The runtime keeps commands waiting until the files are back.
  if (plan.activity === 'restoring') return label === 'RESTORED'
  const hasGrown = plan.totalSteps > STEPS.length
  if (label === 'retry --reload') return !hasGrown
  return !(hasGrown || isSpent(plan)) || !(GOES_BACK.test(label) || MAY_GROW.test(label))
}

/** All of a plan that a guard or a sample looks at. Plans that agree in it are one node of the graph. */
export function classOf(plan: Plan, { hasCalls }: Variant): unknown[] {
  const { hasCheckpoint, nextStep, totalSteps, running, retries, approved } = plan
  const pausedFor = plan.state === 'paused' && plan.pausedFor
  const goal = plan.phase === 'strategize' && (!isAtRest(plan) || owesBackoff(plan)) && plan.goal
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
    plan.activity,
    plan.fixes,
    plan.applied?.push?.state,
    plan.phase === 'execute' && plan.state === 'processing' && plan.writing !== null,
    owesBackoff(plan),
    hasCalls && [Math.min(plan.tries, 2), plan.drop, Boolean(plan.drops), plan.hasUndos, plan.undoing?.reason],
    hasCalls && [plan.wait !== undefined, plan.wakeAt !== undefined],
  ]
}
