import { type Figure, type Findings, figure, ratio } from '../findings.ts'
import type { Lab } from '../lab.ts'
import { quantity } from '../report/numbers.ts'
import { makeRepository, pathOf, settle } from '../repository.ts'

interface Measured {
  among: string
  figures: Record<'checkpoint' | 'rollback' | 'commit' | 'status', Figure>
}

async function measure(lab: Lab): Promise<Measured> {
  const files = lab.scaled(20_000)
  const job = { project: await makeRepository(lab, files), file: pathOf(files >> 1), dataDir: lab.folder() }
  const planId = await lab.probe('openSandbox', job)
  await settle()

  const checkpoints: number[] = []
  const rollbacks: number[] = []
  const commits: number[] = []
  const statuses: number[] = []
  const turns: (() => Promise<unknown>)[] = [
    async () => {
      const { checkpointMs, rollbackMs } = await lab.probe('checkpointAndRollBack', { ...job, planId })
      checkpoints.push(checkpointMs)
      rollbacks.push(rollbackMs)
    },
    async () => commits.push(await lab.probe('simpleGitCommit', job)),
    async () => statuses.push(await lab.probe('gitStatus', job)),
  ]
  await lab.interleave(turns, (turn) => turn())
  return {
    among: `among ${quantity(files)}`,
    figures: {
      checkpoint: figure('Planchart', 'ms', checkpoints),
      rollback: figure('Planchart', 'ms', rollbacks),
      commit: figure('simple-git add + commit', 'ms', commits),
      status: figure('git status', 'ms', statuses),
    },
  }
}

export async function checkpoint(lab: Lab): Promise<Findings> {
  const { among, figures } = await lab.shared(measure)
  const { checkpoint: ours, commit, status } = figures
  const targets = [
    ...ratio('Time over simple-git add + commit', [ours, commit], { sense: '≤', bound: 0.7 }),
    ...ratio('Time over git status', [ours, status], { sense: '≤', bound: 2 }),
  ]
  return { work: `Checkpoint of one edited file ${among}`, figures: [ours, commit, status], targets }
}

export async function rollback(lab: Lab): Promise<Findings> {
  const { among, figures } = await lab.shared(measure)
  const pair = [figures.rollback, figures.status]
  const targets = ratio('Time over git status', pair, { sense: '≤', bound: 3 })
  return { work: `Rollback of one file ${among}`, figures: pair, targets }
}
