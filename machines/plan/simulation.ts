import type { Action } from '../model/action.ts'
import type { ErrorCategory } from '../model/errors.ts'
import type { Plan, ProjectLink } from '../model/plan.ts'
import type { Definition, JournalRecord } from '../model/records.ts'
import { createPlan } from './create.ts'
import type { PlanEvent, Stamp, Unstamped } from './events.ts'
import type { Facts } from './gate.ts'
import { next, snapshotOf } from './snapshot.ts'

/** An imaginary plan in the real chart. Nothing runs: the caller plays the person and the activities. */
export interface Simulation
  extends Pick<Plan, 'phase' | 'state' | 'substate' | 'activity' | 'nextStep' | 'totalSteps'> {
  /** All that would have been journaled so far. */
  records: JournalRecord[]
  /** The events that the chart would take now. */
  choices: SimulatedEvent[]
}

export interface SimulatedEvent {
  type: PlanEvent['type']
  sender: 'person' | 'runtime'
  /** What it stands for, in a few words. */
  story: string
  /** Gives the simulation after this event, and leaves the one before as it was. */
  send(): Simulation
}

type Sample = [story: string, event: Unstamped]

const ACTION: Partial<Action> = { name: 'local/example', description: 'An example', arguments: [], budget: {} }
const DEFINITION = { action: ACTION } as Definition
const STEPS = [{ name: 'draft' }, { name: 'polish' }]
const HEAD = { id: 'base', revision: null, conflicts: [] }
const BASE = { kind: 'base', stepIndex: null, label: 'base', parentId: null, revision: null, conflicts: [] } as const
const DEATH: Sample = ['The process dies', { type: 'INTERRUPT', message: 'Its owner died' }]

function requests({ phase, state }: Plan): Sample[] {
  const onward = state === 'complete' && phase === 'execute' ? 'apply' : 'execute'
  const start = { head: HEAD, baseId: HEAD.id, label: 'base', nextStep: 0, firstUndone: 0, revised: null }
  return [
    ['Start the phase', { type: 'START', goal: { phase, stop: true } }],
    ['Go on to the next phase', { type: 'ADVANCE', goal: { phase: onward, stop: true } }],
    ['Try again', { type: 'RETRY' }],
    ['Carry on', { type: 'RESUME' }],
    ['Stop after this step', { type: 'PAUSE', now: false, reason: 'command' }],
    ['Back to the first checkpoint', { type: 'ROLLBACK', to: { ...start, totalSteps: STEPS.length } }],
    ['Add a step', { type: 'EXTEND', steps: [{ name: 'more' }] }],
    ['Rewrite the steps that are left', { type: 'EDIT', steps: [{ name: 'other' }], summary: '', next: 'replaced' }],
    ['Run the validations', { type: 'VALIDATE' }],
    ['Choose the steps again', { type: 'REPLAN' }],
    ['Change a decision', { type: 'CORRECT', decisionId: '0', guidance: 'Another way', to: null }],
    ['Read the action again', { type: 'RELOAD', definition: DEFINITION, actionFile: null, revised: null }],
    ['Give guidance', { type: 'PROMPT', text: 'Keep it short' }],
    ['Merge the project in', { type: 'SYNC', merged: null }],
    ['Push the commit', { type: 'PUSH' }],
    ['Take it back, with a new plan', { type: 'TAKE_BACK', planId: 'another' }],
    ['End the plan', { type: 'CANCEL' }],
  ]
}

function failure(category: ErrorCategory): Unstamped {
  const cause = { category, message: 'It was told to fail', exceptionType: 'Error', traceback: '', mode: 'function' }
  return { type: 'FAILED', cause, policy: { maxRetries: 3, initialDelayMs: 1000, maxDelayMs: 1000 }, jitter: 0 }
}

function reports({ phase, substate, head, hasUndos }: Plan): Sample[] {
  const facts: Facts = {
    action: 'active',
    argumentProblem: null,
    actors: [],
    programs: [],
    git: { text: '2.38', supported: true },
    profileExists: true,
    pools: [],
    unpriced: [],
    restorable: head?.id ?? null,
    project: 'same',
    validations: [],
    invariants: [],
  }
  const choice = { decisionType: 'strategy_choice', question: 'How?', chosenOption: 'In two steps' } as const
  const intent = { token: '', files: null, ref: null, branch: null, filesChanged: 1 }
  if (substate === 'undoing') {
    return [['The undos finish', { type: 'UNDONE' }], ['An undo fails', failure('undo')], DEATH]
  }
  const deeds: Sample[] = hasUndos ? [] : [['It makes something to undo', { type: 'UNDOABLE', idempotencyKey: '' }]]
  const failures: Sample[] = [
    ['The work fails', failure('execution')],
    ['The network drops', failure('transient')],
  ]
  if (phase === 'apply') failures.push(['The merge conflicts', failure('merge_conflict')])
  return [
    ['A slot is free', { type: 'ADMIT' }],
    ['Every guard passes', { type: 'CHECKED', facts }],
    ['A tool is missing', { type: 'CHECKED', facts: { ...facts, programs: [{ name: 'make', found: false }] } }],
    ['Two steps are chosen', { type: 'STRATEGIZED', steps: STEPS, listed: true, choice }],
    ['A step starts', { type: 'STEP_START', name: 'step' }],
    ...deeds,
    ['The step finishes', { type: 'STEP_DONE', name: 'step', output: null, revision: null, added: [] }],
    ['The validations pass', { type: 'EXECUTED', validated: true }],
    ['No other plan is applying', { type: 'LOCKED' }],
    ['The files merge cleanly', { type: 'MERGED', candidate: { revision: null, isOwnTree: true, intent } }],
    ['The merged files pass', { type: 'PASSED' }],
    ['The merge is ready to write', { type: 'INTEND', intent }],
    ['The result is on disk', { type: 'APPLIED', applied: { branch: 'main', commit: 'commit', filesChanged: 1 } }],
    ['The remote takes the push', { type: 'PUSHED', remote: 'origin', error: null }],
    ['The wait is over', { type: 'WAKE' }],
    ...(substate === 'checking' || substate === 'committing' ? [] : failures),
    DEATH,
  ]
}

function stampOf(records: JournalRecord[]): Stamp {
  return { at: '2000-01-01T00:00:00.000Z', id: String(records.length) }
}

function after(plan: Plan, records: JournalRecord[], event: Unstamped): Simulation {
  const result = next(plan, { ...event, ...stampOf(records) })
  const journal = [...records, ...result.records]
  // Preparing takes this checkpoint before anything else, and without it there is nothing to roll back to.
  const needsBase = result.plan.phase === 'execute' && result.plan.state === 'processing' && !result.plan.head
  if (needsBase) return after(result.plan, journal, { type: 'CHECKPOINT', checkpoint: { ...BASE, conflicts: [] } })
  return simulationOf(result.plan, journal)
}

function simulationOf(plan: Plan, records: JournalRecord[]): Simulation {
  const snapshot = snapshotOf(plan)
  const offer = (sender: SimulatedEvent['sender'], samples: Sample[]): SimulatedEvent[] =>
    samples
      .filter(([, event]) => snapshot.can({ ...event, ...stampOf(records) }))
      .map(([story, event]) => ({ type: event.type, sender, story, send: () => after(plan, records, event) }))
  const { phase, state, substate, activity = null, nextStep, totalSteps } = plan
  const choices = [...offer('runtime', reports(plan)), ...offer('person', requests(plan))]
  return { phase, state, substate, activity, nextStep, totalSteps, records, choices }
}

/**
 * A new imaginary plan, to click or script through the chart.
 *
 * @example simulate().choices.find(({ type }) => type === 'CANCEL')?.send().state // 'cancelled'
 */
export function simulate(): Simulation {
  const blueprint = {
    id: 'simulation',
    definition: DEFINITION,
    project: { name: 'local/example' } as ProjectLink,
    profile: { name: 'manual', execute: 'ask', step: 'auto', apply: 'ask' } as const,
    actionFile: null,
    parent: null,
    labels: {},
  }
  const { plan, records } = createPlan(blueprint, stampOf([]))
  return simulationOf(plan, records)
}
