import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { type Figure, type Findings, figure, ratio } from '../findings.ts'
import type { Lab } from '../lab.ts'
import { quantity } from '../report/numbers.ts'

const FILES_PER_FOLDER = 100
/** git reads a file again for as long as it is no older than the index, which it may judge in whole seconds. */
const SETTLE_MS = 1100

const pathOf = (index: number): string => `folder-${Math.floor(index / FILES_PER_FOLDER)}/file-${index}.txt`

async function makeRepository(lab: Lab, files: number): Promise<string> {
  const project = lab.folder()
  for (let index = 0; index < files; index++) {
    const path = join(project, pathOf(index))
    if (index % FILES_PER_FOLDER === 0) mkdirSync(dirname(path))
    writeFileSync(path, `This is file ${index}.\n`.repeat(20))
  }
  const git = (...args: string[]): Promise<string> => lab.exec(['git', ...args], project)
  await git('init', '-q')
  await git('config', 'user.name', 'Benchmark')
  await git('config', 'user.email', 'benchmark@example.com')
  await git('config', 'gc.auto', '0')
  // Under this threshold git writes straight into one pack, which is how a clone has its objects.
  await git('-c', 'core.bigFileThreshold=1', 'add', '.')
  await git('commit', '-qm', 'Add the files')
  return project
}

interface Measured {
  among: string
  figures: Record<'checkpoint' | 'rollback' | 'commit' | 'status', Figure>
}

async function measure(lab: Lab): Promise<Measured> {
  const files = lab.scaled(20_000)
  const job = { project: await makeRepository(lab, files), file: pathOf(files >> 1), dataDir: lab.folder() }
  const planId = await lab.probe('openSandbox', job)
  await sleep(SETTLE_MS)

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
    ...ratio('Time over git status', [ours, status], { sense: '≤', bound: 1.2, isAim: true }),
  ]
  return { work: `Checkpoint of one edited file ${among}`, figures: [ours, commit, status], targets }
}

export async function rollback(lab: Lab): Promise<Findings> {
  const { among, figures } = await lab.shared(measure)
  const pair = [figures.rollback, figures.status]
  const targets = ratio('Time over git status', pair, { sense: '≤', bound: 3 })
  return { work: `Rollback of one file ${among}`, figures: pair, targets }
}
