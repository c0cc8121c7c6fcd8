import { and, not } from 'xstate'
import { extend, type Node, phase, state, substate } from './phase.ts'
import { planSetup } from './setup.ts'

const strategize = phase('strategize', () => ({
  working: {
    STRATEGIZED: { target: '#strategize.complete', actions: 'recordStrategy' },
  },
  outcomes: ({ atRest }) => ({
    complete: state('strategize', 'complete', {
      entry: 'advanceIfAllowed',
      on: { ...atRest, ADVANCE: { target: '#execute.queued.starting', actions: 'setGoal' } },
    }),
  }),
}))

const execute = phase('execute', ({ open }) => ({
  working: {
    STEP_START: [
      { guard: and(['hasStepsLeft', 'isOverBudget']), target: '#execute.errored', actions: 'recordError' },
      { guard: and(['hasStepsLeft', 'needsApproval']), target: '#execute.paused', actions: 'hold' },
      { guard: 'hasStepsLeft', actions: 'startStep' },
    ],
    STEP_DONE: [
      { guard: and(['isStepRunning', 'asksQuestion']), target: '#execute.paused', actions: ['finishStep', 'hold'] },
      { guard: 'isStepRunning', actions: 'finishStep' },
    ],
    HOLD: { guard: 'isStepRunning', target: '#execute.paused', actions: 'hold' },
    FIX: { guard: 'hasNoStepsLeft', actions: 'addFix' },
    EXECUTED: { guard: 'hasNoStepsLeft', target: '#execute.complete', actions: 'markValidated' },
  },
  pausing: {
    PAUSE: [
      { guard: and(['isStepRunning', not('isNow')]), target: 'finishing', actions: 'notePause' },
      { target: '#execute.paused', actions: 'notePause' },
    ],
  },
  substates: {
    // A plain pause lets the running step finish, and so lets it retry its calls.
    finishing: substate('finishing', {
      on: {
        ...open,
        STEP_DONE: [
          { guard: 'asksQuestion', target: '#execute.paused', actions: ['finishStep', 'hold'] },
          { target: '#execute.paused', actions: 'finishStep' },
        ],
        HOLD: { target: '#execute.paused' },
        PAUSE: [{ guard: 'isNow', target: '#execute.paused', actions: 'notePause' }, { actions: 'notePause' }],
        FAILED: [
          { guard: and(['mayRetry', 'isOneCall']), actions: ['recordError', 'scheduleRetry'] },
          { guard: 'mayRetry', target: '#execute.paused', actions: 'recordError' },
          { target: '#execute.errored', actions: 'recordError' },
        ],
        WAKE: { guard: 'isRetryPending', actions: 'wake' },
      },
    }),
  },
  outcomes: ({ atRest }) => ({
    complete: state('execute', 'complete', {
      entry: 'advanceIfAllowed',
      on: { ...atRest, ...extend, ADVANCE: { target: '#apply.queued', actions: 'setGoal' } },
    }),
  }),
}))

const applied = { target: '#apply.applied', actions: 'recordApplied' } as const

const apply = phase('apply', ({ open }) => ({
  refusal: '#apply.constrained',
  working: {
    INTEND: { target: 'committing', actions: 'intend' },
    APPLIED: { guard: not('writesProject'), ...applied },
  },
  substates: {
    // The project may be half written, so nothing that a person asks for is taken until that is settled.
    committing: substate('committing', {
      on: { APPLIED: applied, WITHDRAW: { target: 'working', actions: 'intend' }, INTERRUPT: open.INTERRUPT },
    }),
  },
  outcomes: ({ failed }) => ({
    constrained: state('apply', 'constrained', { on: { ...failed, ...extend } }),
    applied: state('apply', 'applied', { type: 'final' }),
  }),
}))

/** Bookkeeping is taken in any state, and changes none. */
const notes: Node['on'] = {
  CHECKPOINT: { actions: 'recordCheckpoint' },
  SANDBOX: { actions: 'noteSandbox' },
  VALIDATED: { actions: 'recordValidation' },
  USAGE: { actions: 'recordUsage' },
  DECIDE: { actions: 'recordDecision' },
  DELEGATE: { actions: 'delegate' },
  RELOCATE: { actions: 'relocate' },
  ANNOTATE: { actions: 'annotate' },
  WARN: { actions: 'warn' },
}

/** The life of one plan. What the three phases share is in phase.ts. */
export const planMachine = planSetup.createMachine({
  id: 'plan',
  context: ({ input }) => ({ plan: input, records: [], cause: null }),
  initial: 'strategize',
  states: { strategize, execute, apply },
  on: notes,
})
