/** `planchart/machine`: the chart, with nothing that a browser lacks. */

export { planMachine } from './chart.ts'
export type { PlanEvent } from './events.ts'
export { GUARD_NAMES, type GuardName } from './gate.ts'
export { PHASES, type Phase, STATES, type State } from './plan.ts'
export { type SimulatedEvent, type Simulation, simulate } from './simulation.ts'
