import { assign, emit, type SnapshotFrom, setup } from 'xstate'
import { isPushing } from './model/landing.ts'
import { isAtRest, type Plan } from './model/plan.ts'

/** What the runtime is told to do. Each ends in one event, and the next does not start before that. */
export type OwnerTask = 'adopt' | 'command' | 'tidy' | 'release' | 'abandon'

export type OwnerEvent =
  /** The plan is free, or its owner has died, and the first command may be carried out. */
  | { type: 'ADOPTED'; isDetached: boolean }
  /** Another process has it, or the command is refused or has nothing to do. Nothing was written. */
  | { type: 'DECLINED' }
  /** `runsHere`: the plan is at work, and not handed to the cluster. `hasMail`: another command is waiting. */
  | { type: 'COMMANDED'; runsHere: boolean; hasMail: boolean }
  | { type: 'MAIL' }
  | { type: 'RESTED' }
  | { type: 'TIDIED' }
  | { type: 'RELEASED' }
  /** A write failed, or another process wrote first. */
  | { type: 'LOSE' }
  | { type: 'ABANDONED' }
  /** Keep other processes off the plan until it is released, even at rest. */
  | { type: 'CLAIM' }
  | { type: 'DETACH'; isDetached: boolean }

export interface OwnerContext {
  isClaimed: boolean
  /** It is for the cluster's workers to carry the plan on. */
  isDetached: boolean
  hasWorked: boolean
}

const ownerSetup = setup({
  types: { context: {} as OwnerContext, events: {} as OwnerEvent, emitted: {} as { type: 'task'; task: OwnerTask } },
  guards: {
    runsHere: ({ event }) => event.type === 'COMMANDED' && event.runsHere,
    hasMail: ({ event }) => event.type === 'COMMANDED' && event.runsHere && event.hasMail,
  },
  actions: {
    perform: emit((_, task: OwnerTask) => ({ type: 'task', task }) as const),
    claim: assign({ isClaimed: true }),
    detach: assign({ isDetached: ({ event }) => 'isDetached' in event && event.isDetached }),
    noteWork: assign({ hasWorked: true }),
  },
})

const perform = (task: OwnerTask) => ({ type: 'perform', params: task }) as const
const writing = { LOSE: '#owner.losing', CLAIM: { actions: 'claim' } } as const

/** A plan in one process's hands: from the command that takes it up until it is at rest, tidied and let go. */
export const ownerMachine = ownerSetup.createMachine({
  id: 'owner',
  context: { isClaimed: false, isDetached: false, hasWorked: false },
  initial: 'adopting',
  states: {
    adopting: {
      entry: perform('adopt'),
      on: { ADOPTED: { target: 'running', actions: 'detach' }, DECLINED: 'released' },
    },
    running: {
      tags: ['writes', 'holds'],
      initial: 'commanding',
      on: { ...writing, DETACH: { actions: 'detach' } },
      states: {
        commanding: {
          entry: perform('command'),
          on: {
            COMMANDED: [
              { guard: 'hasMail', target: 'commanding', reenter: true, actions: 'noteWork' },
              { guard: 'runsHere', target: 'working', actions: 'noteWork' },
              { target: '#owner.settling' },
            ],
          },
        },
        working: { on: { MAIL: 'commanding', RESTED: '#owner.settling' } },
      },
    },
    settling: {
      tags: 'writes',
      initial: 'tidying',
      states: {
        tidying: { tags: 'holds', entry: perform('tidy'), on: { ...writing, TIDIED: 'releasing' } },
        releasing: { entry: perform('release'), on: { RELEASED: '#owner.released', LOSE: '#owner.losing' } },
      },
    },
    // The store goes on showing the plan as it was last committed, as after a crash. Only our claim is taken off it.
    losing: { entry: perform('abandon'), on: { ABANDONED: 'lost' } },
    released: { type: 'final' },
    lost: { type: 'final' },
  },
})

export type OwnerSnapshot = SnapshotFrom<typeof ownerMachine>

/**
 * Whether a commit names this process as the plan's owner. A plan that leaves nothing to see to is let go in the
 * commit that brings it to rest, and a detached one in the commit that starts it, which saves a write.
 */
export function namesOwner(owner: OwnerSnapshot, plan: Plan, hasLiveActivity: boolean): boolean {
  const { isClaimed, isDetached } = owner.context
  const isNeeded = isClaimed || hasLiveActivity || plan.hasChildren || plan.writing !== null || isPushing(plan)
  return owner.hasTag('holds') && (isNeeded || (!isAtRest(plan) && !isDetached))
}
