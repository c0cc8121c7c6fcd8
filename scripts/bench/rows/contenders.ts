import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { Lab } from '../lab.ts'
import { PEERS } from '../paths.ts'
import type { StepsJob, StepsReading, Workload } from '../probes/steps.ts'

export interface Contender extends Pick<StepsJob, 'driver' | 'variant' | 'postgresUrl'> {
  label: string
}

const own = (file: string): string => new URL(`../engines/${file}`, import.meta.url).href
const peer = (file: string): string => pathToFileURL(join(PEERS, file)).href

export const PLANCHART: Contender = { label: 'Planchart', driver: own('planchart.js') }
export const ONCE: Contender = { ...PLANCHART, label: 'Planchart, as ctx.once calls', variant: 'once' }
export const LEVEL: Contender = { label: 'Raw level', driver: own('level.js') }
export const LANGGRAPH: Contender = { label: 'LangGraph', driver: peer('langgraph.mjs') }
export const DBOS: Contender = { label: 'DBOS', driver: peer('dbos.mjs') }
export const SQLITE_PEERS: Contender[] = [
  LANGGRAPH,
  { label: 'Mastra', driver: peer('mastra.mjs'), variant: '1' },
  { label: 'Mastra, storage version 2', driver: peer('mastra.mjs'), variant: '2' },
]

/** Runs the workload on an empty store, after a smaller one of the same shape. */
export async function runSteps(
  lab: Lab,
  { label: _, ...engine }: Contender,
  workload: Workload,
  wrapper?: string[],
): Promise<StepsReading> {
  const warmUp = workload.plans > 1 ? { ...workload, plans: lab.scaled(50) } : { ...workload, steps: lab.scaled(300) }
  const folder = lab.folder()
  const reading = await lab.probe('runSteps', { ...engine, folder, warmUp, workload }, wrapper)
  rmSync(folder, { recursive: true })
  return reading
}
