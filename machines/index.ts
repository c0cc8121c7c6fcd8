/** `planchart/machine`: the chart, with nothing that a browser lacks. */

export { PHASES, type Phase, STATES, type State } from './model/plan.ts'
export { planMachine } from './plan/chart.ts'
export type { PlanEvent } from './plan/events.ts'
export { GUARD_NAMES, type GuardName } from './plan/gate.ts'
export { type SimulatedEvent, type Simulation, simulate } from './plan/simulation.ts'
