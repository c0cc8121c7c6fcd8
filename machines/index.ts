/** `planchart/machine`: the chart, with nothing that a browser lacks. */

export { type ActivityName, PHASES, type Phase, STATES, type State } from './model/plan.ts'
export type { GuardName } from './model/records.ts'
export { planMachine } from './plan/chart.ts'
export type { PlanEvent } from './plan/events.ts'
export { GUARD_NAMES } from './plan/gate.ts'
export { type SimulatedEvent, type Simulation, simulate } from './plan/simulation.ts'
