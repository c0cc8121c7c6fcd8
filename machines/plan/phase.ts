import { and } from 'xstate'
import type { Phase, State, Substate } from '../model/plan.ts'
import { GUARD_NAMES } from './gate.ts'
import { type PlanContext, planSetup } from './setup.ts'

export type Node = Parameters<typeof planSetup.createStateConfig>[0]
type Transitions = NonNullable<Node['on']>

/** The ways out that kinds of state have in common. */
interface Exits {
  open: Transitions
  atRest: Transitions
  failed: Transitions
}

/** What a phase has of its own. */
interface Particulars {
  /** What `processing` takes besides the shared events: mostly its worker's reports. */
  working: Transitions
  /** How `processing` takes a pause, if not at once. */
  pausing?: Transitions
  /** Further substates of `processing`. */
  substates?: Node['states']
  /** Where a refusal leads, if not to `errored`. */
  refusal?: string
  /** The states that it can end in. */
  outcomes: (exits: Exits) => Node['states']
}

export const extend: Transitions = { EXTEND: { target: '#execute.queued.waiting', actions: 'extend' } }

export function state(phase: Phase, name: State, node: Node = {}): Node {
  return { ...node, entry: [{ type: 'enter', params: { phase, state: name } }, ...[node.entry ?? []].flat()] }
}

export function substate(name: Substate, node: Node = {}): Node {
  return { ...node, entry: { type: 'enterSubstate', params: name } }
}

function planId({ context }: { context: PlanContext }): { planId: string } {
  return { planId: context.plan.id }
}

/** All that the three phases share. */
export function phase(name: Phase, describe: (exits: Exits) => Particulars): Node {
  const [gate, errored] = [`#${name}.queued.starting`, `#${name}.errored`]

  const open: Transitions = {
    ROLLBACK: { guard: 'hasCheckpoint', target: '#execute.queued.waiting', actions: 'rollBack' },
    REPLAN: { target: '#strategize.queued.waiting', actions: 'replan' },
    CORRECT: { target: '#strategize.queued.waiting', actions: 'correct' },
    PROMPT: { actions: 'prompt' },
    CANCEL: { target: `#${name}.cancelled`, actions: 'cancel' },
    INTERRUPT: { target: errored, actions: ['recordError', 'countCrash'] },
  }
  const { INTERRUPT: _needsAnOwner, ...unowned } = open
  const atRest: Transitions = name === 'strategize' ? unowned : { ...unowned, SYNC: { actions: 'sync' } }
  const started: Transitions = { ...open, PAUSE: { target: `#${name}.paused`, actions: 'notePause' } }
  const backToExecute = { guard: 'bringsSteps', target: '#execute.queued.waiting', actions: 'reload' } as const
  const reload: Transitions = { RELOAD: [...(name === 'apply' ? [backToExecute] : []), { actions: 'reload' }] }
  const resume: Transitions = { RESUME: { target: gate, actions: 'carryOn' } }
  const failed: Transitions = { ...atRest, ...reload, RETRY: { target: gate, actions: 'carryOn' } }

  const exits = { open, atRest, failed }
  const { working, pausing, substates, refusal, outcomes } = describe(exits)

  const queued = state(name, 'queued', {
    // Apply is only ever entered in order to run, so it has nothing to wait for.
    initial: name === 'apply' ? 'starting' : 'waiting',
    states: {
      ...(name !== 'apply' && {
        waiting: substate('waiting', {
          on: {
            ...atRest,
            ...reload,
            ...resume,
            ...(name === 'execute' && extend),
            START: { target: gate, actions: 'setGoal' },
          },
        }),
      }),
      starting: substate('starting', { on: { ...started, ADMIT: 'checking' } }),
      checking: substate('checking', {
        invoke: { src: 'gatherFacts', input: planId },
        on: {
          ...started,
          CHECKED: [
            // The one door into `processing`.
            { guard: and([...GUARD_NAMES, 'invariantsAgree']), target: `#${name}.processing`, actions: 'recordChecks' },
            { target: errored, actions: ['recordChecks', 'recordError'] },
          ],
          FAILED: { target: errored, actions: 'recordError' },
        },
      }),
    },
  })

  const processing = state(name, 'processing', {
    entry: 'recordStart',
    invoke: { src: name, input: planId },
    initial: 'working',
    states: {
      working: substate('working', {
        on: {
          ...started,
          FAILED: [
            { guard: 'mayRetry', target: 'backoff', actions: ['recordError', 'scheduleRetry'] },
            ...(refusal ? [{ guard: 'isRefusal', target: refusal, actions: 'recordError' } as const] : []),
            { target: errored, actions: 'recordError' },
          ],
          ...working,
          ...pausing,
        },
      }),
      backoff: substate('backoff', { on: { ...started, WAKE: { target: 'working', actions: 'wake' }, ...pausing } }),
      ...substates,
    },
  })

  return {
    id: name,
    initial: 'queued',
    states: {
      queued,
      processing,
      paused: state(name, 'paused', { on: { ...atRest, ...resume } }),
      errored: state(name, 'errored', { exit: 'warnOfSideEffects', on: { ...failed, ...resume } }),
      ...outcomes(exits),
      cancelled: state(name, 'cancelled', { type: 'final' }),
    },
  }
}
