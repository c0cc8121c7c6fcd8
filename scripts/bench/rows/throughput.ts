import { type Figure, type Findings, figure, ratio } from '../findings.ts'
import type { Lab } from '../lab.ts'
import { hasPeers, NO_PEERS } from '../peers.ts'
import { startPostgres } from '../postgres.ts'
import type { Workload } from '../probes/steps.ts'
import { quantity } from '../report/numbers.ts'
import { type Contender, DBOS, LEVEL, ONCE, PLANCHART, runSteps, SQLITE_PEERS } from './contenders.ts'

async function peersOf(lab: Lab): Promise<{ peers: Contender[]; skipped?: string }> {
  if (!hasPeers(lab)) return { peers: [], skipped: NO_PEERS }
  const postgresUrl = await lab.shared(startPostgres)
  if (!postgresUrl) return { peers: SQLITE_PEERS, skipped: 'DBOS (initdb is not on the PATH)' }
  return { peers: [...SQLITE_PEERS, { ...DBOS, postgresUrl }] }
}

/** The figures are ours, then raw level's, then the peers' with the fastest first. */
async function race(
  lab: Lab,
  ours: Contender[],
  workload: Workload,
): Promise<{ figures: Figure[]; fastest: Figure | undefined; skipped?: string }> {
  const { peers, skipped } = await peersOf(lab)
  const tallies = await lab.interleave([...ours, LEVEL, ...peers], async (contender) => {
    const { ms } = await runSteps(lab, contender, workload)
    return (workload.plans * workload.steps * 1000) / ms
  })
  const figures = tallies.map(({ contender, samples }) => figure(contender.label, 'steps/s', samples))
  const ranked = figures.splice(ours.length + 1).sort((a, b) => b.median - a.median)
  return { figures: [...figures, ...ranked], fastest: ranked[0], skipped }
}

export async function single(lab: Lab): Promise<Findings> {
  const steps = lab.scaled(1000)
  const { figures, fastest, skipped } = await race(lab, [PLANCHART, ONCE], { plans: 1, steps })
  const [asSteps, asCalls] = figures
  const targets = [
    ...ratio('Speed over the fastest peer', [asSteps, fastest], { sense: '≥', bound: 1.1 }),
    ...ratio('The same, as ctx.once calls', [asCalls, fastest], { sense: '≥', bound: 1.25 }),
  ]
  return { work: `1 plan × ${quantity(steps)} no-op steps`, figures, targets, skipped }
}

export async function concurrent(lab: Lab): Promise<Findings> {
  const plans = lab.scaled(200)
  const { figures, fastest, skipped } = await race(lab, [PLANCHART], { plans, steps: 10 })
  const targets = ratio('Speed over the fastest peer', [figures[0], fastest], { sense: '≥', bound: 4 })
  return { work: `${plans} plans × 10 steps at once`, figures, targets, skipped }
}
