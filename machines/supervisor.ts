import { type AnyActorLogic, type AnyStateMachine, setup, spawnChild, stopChild } from 'xstate'
import type { Plan } from './plan.ts'
import { type PlanMachine, snapshotOf } from './snapshot.ts'

type Spawn = { type: 'SPAWN'; plan: Plan }
type SupervisorEvent = Spawn | { type: 'STOP'; planId: string }

/** The plan chart as an actor that starts from a stored plan, wherever that stands. */
function resumable(machine: PlanMachine): AnyActorLogic {
  const logic: AnyActorLogic = Object.create(machine)
  logic.getInitialSnapshot = (_scope, plan: Plan) => snapshotOf(plan, machine)
  return logic
}

/** Has one child, named by the plan's id, for each plan that is at work. */
export function createSupervisorMachine(planMachine: PlanMachine): AnyStateMachine {
  return setup({
    types: { events: {} as SupervisorEvent | { type: `xstate.error.actor.${string}` } },
    actors: { plan: resumable(planMachine) },
  }).createMachine({
    id: 'supervisor',
    on: {
      SPAWN: {
        actions: spawnChild('plan', {
          id: ({ event }) => event.plan.id,
          input: ({ event }: { event: Spawn }) => event.plan,
        }),
      },
      STOP: { actions: stopChild(({ event }) => event.planId) },
      // Unhandled, a child's error would stop the supervisor and every sibling. Whoever holds the plan deals with it.
      'xstate.error.actor.*': { actions: [] },
    },
  })
}
