import { and, not, or } from 'xstate'
import { doing, edit, extend, type Node, phase, state, substate, validate } from './phase.ts'
import { planSetup } from './setup.ts'

const strategize = phase('strategize', () => ({
  working: doing('strategizing', {
    on: { STRATEGIZED: { target: '#strategize.complete', actions: 'recordStrategy' } },
  }),
  outcomes: ({ atRest }) => ({
    complete: state('strategize', 'complete', {
      entry: 'advanceIfAllowed',
      on: { ...atRest, EDIT: { actions: 'edit' }, ADVANCE: { target: '#execute.queued.starting', actions: 'setGoal' } },
    }),
  }),
}))

const execute = phase('execute', ({ open }) => ({
  working: {
    initial: 'preparing',
    states: {
      preparing: doing('preparing', {
        on: {
          PREPARED: [
            { guard: 'hasStepsLeft', actions: 'startNextStep' },
            { guard: 'hasNothingToValidate', actions: 'skipValidations' },
            { target: 'validating' },
          ],
          DROPPED: [
            { guard: 'dropsUndos', target: '#execute.queued.undoing', actions: 'dropCalls' },
            { target: 'preparing', reenter: true, actions: 'dropCalls' },
          ],
        },
      }),
      // `startStep` commands the activity, since a step that comes back from a call's backoff is running already.
      stepping: {
        on: {
          STEP_DONE: [
            { guard: 'asksQuestion', target: '#execute.paused', actions: ['finishStep', 'ask'] },
            // Most steps end here. It does what the next branch would, without the cost of a second transition.
            { guard: and(['isNextStepReady', 'isNextStepFree']), actions: 'moveToNextStep' },
            { guard: 'isNextStepReady', actions: ['finishStep', 'startNextStep'] },
            { guard: 'hasNothingToValidate', actions: ['finishStep', 'skipValidations'] },
            { guard: 'isLastStep', target: 'validating', actions: 'finishStep' },
            { target: 'preparing', actions: 'finishStep' },
          ],
          HOLD: { target: '#execute.paused', actions: 'holdForChildren' },
          SUSPEND: { target: '#execute.paused', actions: 'suspend' },
          DIVERGED: { target: 'preparing', actions: 'diverge' },
        },
      },
      validating: doing('validating'),
    },
    on: {
      STEP_START: [
        { guard: and(['hasStepsLeft', 'isOverBudget']), target: '#execute.errored', actions: 'recordError' },
        { guard: and(['hasStepsLeft', 'needsApproval']), target: '#execute.paused', actions: 'holdStep' },
        { guard: 'hasStepsLeft', target: '.stepping', actions: 'startStep' },
      ],
      FIX: [
        { guard: and(['hasNoStepsLeft', 'mayFix']), target: '.preparing', actions: 'addFix' },
        { guard: 'hasNoStepsLeft', actions: ['rest', 'giveUpFixing'] },
      ],
      EXECUTED: { guard: 'hasNoStepsLeft', target: '#execute.complete', actions: 'finishExecute' },
    },
  },
  waking: {
    WAKE: [
      { guard: 'isStepRunning', target: 'working.stepping', actions: 'wake' },
      { guard: 'isValidating', target: 'working.validating', actions: 'wake' },
      { target: 'working', actions: 'wake' },
    ],
  },
  paused: {
    RESUME: { guard: 'mayResume', target: '#execute.queued.starting', actions: 'carryOn' },
    VERDICT: { guard: 'awaitsVerdict', actions: 'takeVerdict' },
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
          { guard: 'asksQuestion', target: '#execute.paused', actions: ['finishStep', 'ask'] },
          { target: '#execute.paused', actions: 'finishStep' },
        ],
        HOLD: { target: '#execute.paused' },
        SUSPEND: { target: '#execute.paused' },
        DIVERGED: { target: '#execute.paused', actions: 'diverge' },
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
      on: { ...atRest, ...extend, ...edit, ...validate, ADVANCE: { target: '#apply.queued', actions: 'setGoal' } },
    }),
  }),
}))

const applied = { target: '#apply.applied', actions: 'recordApplied' } as const

const apply = phase('apply', ({ open }) => ({
  working: {
    initial: 'locking',
    states: {
      locking: doing('locking', {
        entry: 'skipIfNothingToLock',
        on: {
          LOCKED: [
            { guard: or(['writesProject', 'hasParent']), target: 'merging', actions: 'lock' },
            { target: 'validating' },
          ],
        },
      }),
      merging: doing('merging', { on: { MERGED: { target: 'validating', actions: 'recordCandidate' } } }),
      validating: doing('validating', {
        on: {
          PASSED: [
            { guard: 'writesProject', actions: 'commitCandidate' },
            { guard: 'hasParent', target: 'offering' },
            applied,
          ],
        },
      }),
      // A child's work lands as a checkpoint of its parent, in one write, so it can still be stopped here.
      offering: doing('offering', { on: { WITHDRAW: { target: 'merging', actions: 'withdraw' } } }),
    },
    on: {
      INTEND: { target: 'committing', actions: 'intend' },
      APPLIED: { guard: not('writesProject'), ...applied },
    },
  },
  waking: {
    WAKE: [
      { guard: 'isValidating', target: 'working.validating', actions: 'wake' },
      { target: 'working', actions: 'wake' },
    ],
  },
  substates: {
    // The project may be half written, so nothing that a person asks for is taken until that is settled.
    committing: substate(
      'committing',
      doing('committing', {
        on: {
          APPLIED: applied,
          WITHDRAW: { target: 'working.merging', actions: 'withdraw' },
          FAILED: { target: 'working.merging', actions: ['withdraw', 'failAgain'] },
          INTERRUPT: open.INTERRUPT,
        },
      }),
    ),
  },
  outcomes: ({ failed }) => ({
    constrained: state('apply', 'constrained', { on: { ...failed, ...extend, ...edit, ...validate } }),
    applied: state('apply', 'applied', { type: 'final', entry: 'pushIfAsked' }),
  }),
}))

/** Bookkeeping changes no state. Only a note with a guard is ever refused. */
const notes: Node['on'] = {
  CHECKPOINT: { actions: 'recordCheckpoint' },
  SANDBOX: { actions: 'noteSandbox' },
  VALIDATED: { actions: 'recordValidation' },
  USAGE: { actions: 'recordUsage' },
  DECIDE: { actions: 'recordDecision' },
  CHILD_DONE: { guard: 'mayMergeChild', actions: 'mergeChild' },
  CALL_DONE: { guard: 'isMakingCalls', actions: 'recordCall' },
  CALL_STARTED: { guard: 'isStepRunning', actions: 'startCall' },
  CALL_VOIDED: { guard: 'isMakingCalls', actions: 'voidCall' },
  FORGET: { guard: 'isMakingCalls', actions: 'forget' },
  REFUND: { actions: 'refund' },
  WAIT: { guard: 'isStepRunning', actions: 'openWait' },
  SIGNAL: { guard: 'isOpen', actions: 'receiveSignal' },
  UNDOABLE: { guard: 'isStepRunning', actions: 'noteUndoable' },
  TAKE_BACK: { guard: 'mayTakeBack', actions: 'noteUndoPlan' },
  UNDO_DONE: { guard: or(['owesUndos', 'mayTakeBack']), actions: 'recordUndo' },
  PUSH: { guard: 'mayPush', actions: 'askToPush' },
  PUSHED: { guard: 'isPushing', actions: 'recordPush' },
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
