import { type AnyActorLogic, type AnyStateMachine, setup, spawnChild, stopChild } from 'xstate'
import type { Plan } from './model/plan.ts'
import { type PlanMachine, snapshotOf } from './plan/snapshot.ts'

type Spawn = { type: 'SPAWN'; seat: string; plan: Plan }
type SupervisorEvent = Spawn | { type: 'STOP'; seat: string }

/** The plan chart as an actor that starts from a stored plan, wherever that stands. */
function resumable(machine: PlanMachine): AnyActorLogic {
  const logic: AnyActorLogic = Object.create(machine)
  logic.getInitialSnapshot = (_scope, plan: Plan) => snapshotOf(plan, machine)
  return logic
}

/**
 * Has one child for each plan that is at work. Children are named by seat numbers, which are used again: XState copies
 * its table of children at every spawn and stop, and that is many times quicker with small numbers as keys than with ids.
 */
export function createSupervisorMachine(planMachine: PlanMachine): AnyStateMachine {
  return setup({
    types: { events: {} as SupervisorEvent | { type: `xstate.error.actor.${string}` } },
    actors: { plan: resumable(planMachine) },
  }).createMachine({
    id: 'supervisor',
    on: {
      SPAWN: {
        actions: spawnChild('plan', {
          id: ({ event }) => event.seat,
          input: ({ event }: { event: Spawn }) => event.plan,
        }),
      },
      STOP: { actions: stopChild(({ event }) => event.seat) },
      // Unhandled, a child's error would stop the supervisor and every sibling. Whoever holds the plan deals with it.
      'xstate.error.actor.*': { actions: [] },
    },
  })
}
