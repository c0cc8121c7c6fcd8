import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { type Figure, type Findings, figure, type Target } from '../findings.ts'
import type { Lab } from '../lab.ts'
import { hasPeers, NO_PEERS } from '../peers.ts'
import { versionOf } from '../versions.ts'
import { type Contender, LEVEL, PLANCHART, runSteps, SQLITE_PEERS } from './contenders.ts'

const WORK = 'fsyncs a step, counted by strace'

async function countSyncs(lab: Lab, contender: Contender, steps: number): Promise<number> {
  const trace = join(lab.folder(), 'trace')
  const strace = ['strace', '-f', '--seccomp-bpf', '-e', 'trace=fsync,fdatasync', '-o', trace]
  await runSteps(lab, contender, { plans: 1, steps }, strace)
  return readFileSync(trace, 'utf8').match(/\bf(data)?sync\(/g)?.length ?? 0
}

/** DBOS is not here, because its server does the syncing. */
export async function fsyncs(lab: Lab): Promise<Findings> {
  if (!versionOf('strace')) return { work: WORK, figures: [], targets: [], skipped: 'all (strace is not on the PATH)' }
  const peers = hasPeers(lab) ? SQLITE_PEERS : []
  const steps = lab.scaled(1000)
  const figures: Figure[] = []
  for (const contender of [PLANCHART, LEVEL, ...peers]) {
    // The difference leaves out opening, warming up and closing.
    const added = (await countSyncs(lab, contender, 1 + steps)) - (await countSyncs(lab, contender, 1))
    figures.push(figure(contender.label, 'a step', [added / steps]))
  }
  const target: Target = { label: 'fsyncs a step', value: Number(figures[0]?.median), unit: '', sense: '≥', bound: 1 }
  return { work: WORK, figures, targets: [target], skipped: peers.length > 0 ? undefined : NO_PEERS }
}
