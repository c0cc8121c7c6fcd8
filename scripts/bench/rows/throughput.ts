import { type Figure, type Findings, figure, ratio } from '../findings.ts'
import type { Lab } from '../lab.ts'
import { hasPeers, NO_PEERS } from '../peers.ts'
import { startPostgres } from '../postgres.ts'
import type { Workload } from '../probes/steps.ts'
import { quantity } from '../report/numbers.ts'
import { type Contender, DBOS, LANGGRAPH, LEVEL, PLANCHART, runSteps, SQLITE_PEERS } from './contenders.ts'

async function peersOf(lab: Lab): Promise<{ peers: Contender[]; skipped?: string }> {
  if (!hasPeers(lab)) return { peers: [], skipped: NO_PEERS }
  const postgresUrl = await lab.shared(startPostgres)
  if (!postgresUrl) return { peers: SQLITE_PEERS, skipped: 'DBOS (initdb is not on the PATH)' }
  return { peers: [...SQLITE_PEERS, { ...DBOS, postgresUrl }] }
}

/** The figures are ours, then raw level's, then the peers' with the fastest first. */
async function race(lab: Lab, workload: Workload): Promise<{ figures: Figure[]; skipped?: string }> {
  const { peers, skipped } = await peersOf(lab)
  const tallies = await lab.interleave([PLANCHART, LEVEL, ...peers], async (contender) => {
    const { ms } = await runSteps(lab, contender, workload)
    return (workload.plans * workload.steps * 1000) / ms
  })
  const figures = tallies.map(({ contender, samples }) => figure(contender.label, 'steps/s', samples))
  return { figures: [...figures.slice(0, 2), ...figures.slice(2).sort((a, b) => b.median - a.median)], skipped }
}

export async function single(lab: Lab): Promise<Findings> {
  const steps = lab.scaled(1000)
  const { figures, skipped } = await race(lab, { plans: 1, steps })
  const [ours, level, fastest] = figures
  const langGraph = figures.find(({ label }) => label === LANGGRAPH.label)
  const targets = [
    ...ratio('Speed over LangGraph', [ours, langGraph], { sense: '≥', bound: 2.5 }),
    ...ratio('Speed over the fastest peer', [ours, fastest], { sense: '≥', bound: 1.25 }),
    ...ratio('Speed over raw level', [ours, level], { sense: '≥', bound: 0.45 }),
    ...ratio('Speed over raw level', [ours, level], { sense: '≥', bound: 0.75, isAim: true }),
  ]
  return { work: `1 plan × ${quantity(steps)} no-op steps`, figures, targets, skipped }
}

export async function concurrent(lab: Lab): Promise<Findings> {
  const plans = lab.scaled(200)
  const { figures, skipped } = await race(lab, { plans, steps: 10 })
  const [ours, level, fastest] = figures
  const targets = [
    ...ratio('Speed over the fastest peer', [ours, fastest], { sense: '≥', bound: 8 }),
    ...ratio('Speed over raw level', [ours, level], { sense: '≥', bound: 2.1 }),
  ]
  return { work: `${plans} plans × 10 steps at once`, figures, targets, skipped }
}
