import fc from 'fast-check'
import { levelStore } from '../../store/level/index.ts'
import { play } from './play.ts'
import { type Scenario, scenarios } from './scenario.ts'
import { type OpenStore, Simulation, type Tally } from './simulation.ts'

export interface SimulateOptions {
  /** Run `n` plays the scenario of `seed + n`, so one that fails can be replayed alone. */
  seed: number
  runs: number
  /** Work on a real repository, which costs ten times as much. */
  hasProject: boolean
  /** Default: LevelDB. Each run has a data folder of its own, and must get an empty store for it. */
  store?: OpenStore
  /** Look for the smallest scenario that still fails. */
  shrink?: boolean
}

const openLevel: OpenStore = (dataDir) => levelStore(dataDir, { thread: false })

async function run(scenario: Scenario, store: OpenStore, tally: Tally) {
  const sim = new Simulation(scenario, store, tally)
  try {
    await play(sim)
  } catch (cause) {
    throw new Error(`${(cause as Error).stack}\n\nAfter:\n  ${sim.trace.join('\n  ')}`, { cause })
  } finally {
    await sim.end()
  }
}

/** Plays random scenarios against the model, and gives how often each command, fault and ending came up. */
export async function simulate({ seed, runs, hasProject, store = openLevel, shrink = false }: SimulateOptions) {
  const tally: Tally = {}
  const property = fc.asyncProperty(fc.noBias(scenarios(hasProject)), (scenario) => run(scenario, store, tally))
  for (let each = seed; each < seed + runs; each++) {
    const { failed, errorInstance } = await fc.check(property, { seed: each, numRuns: 1, endOnFailure: !shrink })
    if (!failed) continue
    throw new Error(`The simulated run with seed ${each} failed.\n${(errorInstance as Error).message}`)
  }
  return tally
}
