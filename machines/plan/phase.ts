import { and, not } from 'xstate'
import type { ActivityName, Phase, State, Substate } from '../model/plan.ts'
import { GUARD_NAMES } from './gate.ts'
import { planSetup } from './setup.ts'

export type Node = Parameters<typeof planSetup.createStateConfig>[0]
type Transitions = NonNullable<Node['on']>
type Branch = Exclude<Transitions['FAILED'], string | undefined | readonly unknown[]>

/** The ways out that kinds of state have in common. */
interface Exits {
  open: Transitions
  atRest: Transitions
  failed: Transitions
}

/** What a phase has of its own. */
interface Particulars {
  /** The order of its work, and the reports that move that on. */
  working: Node
  /** How a backoff ends, if not by starting the work again from the top. */
  waking?: Transitions
  /** How `processing` takes a pause, if not at once. */
  pausing?: Transitions
  /** What `paused` takes besides. */
  paused?: Transitions
  /** Further substates of `processing`. */
  substates?: Node['states']
  /** The states that it can end in. */
  outcomes: (exits: Exits) => Node['states']
}

const owesNoUndo = not('owesUndos')

export const extend: Transitions = {
  EXTEND: { guard: owesNoUndo, target: '#execute.queued.waiting', actions: 'extend' },
}

const toEditedSteps = { guard: owesNoUndo, target: '#execute.queued.waiting', actions: 'edit' } as const

/** The steps that are still to run, rewritten by a person. */
export const edit: Transitions = { EDIT: toEditedSteps }

/** The same where the plan has stopped at a step, which an edit of later ones does not disturb. */
const editMidway: Transitions = {
  EDIT: [{ guard: and([owesNoUndo, 'editKeepsPlace']), actions: 'edit' }, toEditedSteps],
}

export const validate: Transitions = {
  VALIDATE: {
    guard: and([owesNoUndo, 'mayValidate']),
    target: '#execute.queued.starting',
    actions: 'requestValidation',
  },
}

export function state(phase: Phase, name: State, node: Node = {}): Node {
  return { ...node, entry: [{ type: 'enter', params: { phase, state: name } }, ...[node.entry ?? []].flat()] }
}

export function substate(name: Substate, node: Node = {}): Node {
  return { ...node, entry: [{ type: 'enterSubstate', params: name }, ...[node.entry ?? []].flat()] }
}

/** A state that commands an activity as it is entered. The activity is stopped when the state is left. */
export function doing(name: ActivityName, node: Node = {}): Node {
  return { ...node, entry: [{ type: 'start', params: name }, ...[node.entry ?? []].flat()] }
}

/** All that the three phases share. */
export function phase(name: Phase, describe: (exits: Exits) => Particulars): Node {
  const [gate, undoing, errored] = [`#${name}.queued.starting`, `#${name}.queued.undoing`, `#${name}.errored`]

  const open: Transitions = {
    ROLLBACK: { guard: 'hasCheckpoint', target: '#execute.queued.waiting.restoring', actions: 'rollBack' },
    REPLAN: { target: '#strategize.queued.waiting.restoring', actions: 'replan' },
    CORRECT: { guard: owesNoUndo, target: '#strategize.queued.waiting.restoring', actions: 'correct' },
    PROMPT: { guard: owesNoUndo, actions: 'prompt' },
    CANCEL: [
      { guard: 'mayOweUndos', target: undoing, actions: 'cancel' },
      { target: `#${name}.cancelled`, actions: 'cancel' },
    ],
    INTERRUPT: { target: errored, actions: ['recordError', 'countCrash'] },
  }
  const { INTERRUPT: _needsAnOwner, ...unowned } = open
  const atRest: Transitions =
    name === 'strategize' ? unowned : { ...unowned, SYNC: { guard: owesNoUndo, actions: 'sync' } }
  const started: Transitions = { ...open, PAUSE: { target: `#${name}.paused`, actions: 'notePause' } }
  const backToExecute = {
    guard: and(['bringsSteps', owesNoUndo]),
    target: '#execute.queued.waiting',
    actions: 'reload',
  } as const
  const reload: Transitions = { RELOAD: [...(name === 'apply' ? [backToExecute] : []), { actions: 'reload' }] }
  const resume: Transitions = { RESUME: { target: gate, actions: 'carryOn' } }
  const failed: Transitions = { ...atRest, ...reload, RETRY: { target: gate, actions: 'carryOn' } }

  const byHand = name === 'execute' && { ...editMidway, ...validate }

  const backoff = `#${name}.processing.backoff`
  const failures: Branch[] = [
    { guard: 'mayRetry', target: backoff, actions: ['recordError', 'scheduleRetry'] },
    ...(name === 'apply'
      ? [{ guard: 'isRefusal', target: '#apply.constrained', actions: 'recordError' } as const]
      : []),
    { target: errored, actions: 'recordError' },
  ]

  const exits = { open, atRest, failed }
  const { working, waking, pausing, paused, substates, outcomes } = describe(exits)

  const queued = state(name, 'queued', {
    // Apply is only ever entered in order to run, so it has nothing to wait for.
    initial: name === 'apply' ? 'starting' : 'waiting',
    states: {
      ...(name !== 'apply' && {
        waiting: substate('waiting', {
          initial: 'idle',
          states: {
            idle: {},
            restoring: doing('restoring', {
              entry: 'undoOrRestore',
              on: { RESTORED: { target: 'idle', actions: 'rest' }, UNDO: undoing },
            }),
          },
          on: {
            ...atRest,
            ...reload,
            ...resume,
            ...(name === 'execute' && { ...extend, ...edit, ...validate }),
            START: { target: gate, actions: 'setGoal' },
          },
        }),
      }),
      starting: substate('starting', {
        on: { ...started, ADMIT: [{ guard: 'owesUndos', target: 'undoing' }, { target: 'checking' }] },
      }),
      // Undos need only their actor, so they do not pass the gate. They cannot be paused: only a move back stops them.
      undoing: substate(
        'undoing',
        doing('undoing', {
          on: {
            ROLLBACK: open.ROLLBACK,
            REPLAN: open.REPLAN,
            CANCEL: { target: undoing, reenter: true, actions: 'cancel' },
            INTERRUPT: open.INTERRUPT,
            FAILED: { target: errored, actions: 'recordError' },
            UNDONE: [
              { guard: 'isCancelling', target: `#${name}.cancelled`, actions: 'finishUndoing' },
              ...(name === 'execute'
                ? [{ guard: 'goesOnAfterUndos', target: 'starting', actions: 'finishUndoing' } as const]
                : []),
              // Only a cancel undoes in apply: the other moves back have left it.
              ...(name === 'apply' ? [] : [{ target: 'waiting.restoring', actions: 'finishUndoing' } as const]),
            ],
          },
        }),
      ),
      checking: substate('checking', {
        entry: { type: 'start', params: 'checking' },
        on: {
          ...started,
          CHECKED: [
            // The one door into `processing`.
            {
              guard: and([...GUARD_NAMES, 'hostGuards', 'invariantsAgree']),
              target: `#${name}.processing`,
              actions: 'recordChecks',
            },
            { target: errored, actions: ['recordChecks', 'recordError'] },
          ],
          FAILED: { target: errored, actions: 'recordError' },
        },
      }),
    },
  })

  const processing = state(name, 'processing', {
    entry: ['recordStart', 'backOffIfOwed'],
    initial: 'working',
    states: {
      working: substate('working', {
        ...working,
        on: {
          ...started,
          FAILED: failures,
          BACK_OFF: { guard: 'wasBackingOff', target: backoff, actions: 'resumeBackoff' },
          ...working.on,
          ...pausing,
        },
      }),
      backoff: substate('backoff', {
        on: { ...started, WAKE: { target: 'working', actions: 'wake' }, ...waking, ...pausing },
      }),
      ...substates,
    },
  })

  return {
    id: name,
    initial: 'queued',
    states: {
      queued,
      processing,
      paused: state(name, 'paused', { on: { ...atRest, ...resume, ...byHand, ...paused } }),
      errored: state(name, 'errored', { exit: 'warnOfSideEffects', on: { ...failed, ...resume, ...byHand } }),
      ...outcomes(exits),
      cancelled: state(name, 'cancelled', { type: 'final' }),
    },
  }
}
