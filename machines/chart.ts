import { and, not } from 'xstate'
import { type Node, phase, state, substate } from './phase.ts'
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
      { guard: and(['hasStepsLeft', 'needsApproval']), target: '#execute.paused', actions: 'notePause' },
      { guard: 'hasStepsLeft', actions: 'startStep' },
    ],
    STEP_DONE: { guard: 'isStepRunning', actions: 'finishStep' },
    EXECUTED: { guard: 'hasNoStepsLeft', target: '#execute.complete', actions: 'markValidated' },
    PAUSE: [
      { guard: and(['isStepRunning', not('isNow')]), target: 'finishing', actions: 'notePause' },
      { target: '#execute.paused', actions: 'notePause' },
    ],
  },
  substates: {
    // A plain pause lets the running step finish.
    finishing: substate('finishing', {
      on: {
        ...open,
        STEP_DONE: { target: '#execute.paused', actions: 'finishStep' },
        PAUSE: [{ guard: 'isNow', target: '#execute.paused', actions: 'notePause' }, { actions: 'notePause' }],
        FAILED: [
          { guard: 'mayRetry', target: '#execute.paused', actions: 'recordError' },
          { target: '#execute.errored', actions: 'recordError' },
        ],
      },
    }),
  },
  outcomes: ({ atRest }) => ({
    complete: state('execute', 'complete', {
      entry: 'advanceIfAllowed',
      on: { ...atRest, ADVANCE: { target: '#apply.queued', actions: 'setGoal' } },
    }),
  }),
}))

const applied = { target: '#apply.applied', actions: 'recordApplied' } as const

const apply = phase('apply', ({ open }) => ({
  refusal: '#apply.constrained',
  working: {
    INTEND: { target: 'committing', actions: 'intend' },
    APPLIED: { guard: not('hasProject'), ...applied },
  },
  substates: {
    // The project may be half written, so nothing that a person asks for is taken until that is settled.
    committing: substate('committing', {
      on: { APPLIED: applied, WITHDRAW: { target: 'working', actions: 'intend' }, INTERRUPT: open.INTERRUPT },
    }),
  },
  outcomes: ({ failed }) => ({
    constrained: state('apply', 'constrained', { on: failed }),
    applied: state('apply', 'applied', { type: 'final' }),
  }),
}))

/** Bookkeeping is taken in any state, and changes none. */
const notes: Node['on'] = {
  CHECKPOINT: { actions: 'recordCheckpoint' },
  SANDBOX: { actions: 'noteSandbox' },
  VALIDATED: { actions: 'recordValidation' },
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
