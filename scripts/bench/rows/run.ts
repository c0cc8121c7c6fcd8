import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { type Figure, type Findings, figure, ratio } from '../findings.ts'
import type { Lab } from '../lab.ts'
import { ROOT } from '../paths.ts'
import { timeMs } from '../probes/timing.ts'
import { quantity } from '../report/numbers.ts'
import { makeRepository, pathOf, settle } from '../repository.ts'

const FURTHER_STEPS = 20
const BY_HAND = 'git worktree, by hand'

/** Gets a project to commit what these commands do. It gives the command line that is timed. */
type Way = (commands: string[]) => string[]

interface Case {
  way: Way
  project: string
  steps: number
}

function withPlanchart(lab: Lab, dataDir?: string): Way {
  return (commands) => {
    const action = join(lab.folder(), 'edit.yaml')
    const steps = commands.map((run, index) => `  - name: edit-${index}\n    run: ${run}\n`)
    writeFileSync(action, `name: edit\ndescription: Edit files\nsteps:\n${steps.join('')}`)
    const bin = join(ROOT, 'dist/scripts/cli/bin.js')
    return [process.execPath, bin, 'run', action, '--apply', '--data-dir', dataDir ?? lab.folder()]
  }
}

function byHand(lab: Lab): Way {
  const git = 'git -c core.fsync=committed,reference'
  return (commands) => {
    const script = [
      `${git} worktree add -q -b work "$1"`,
      'cd "$1"',
      ...commands.flatMap((command) => [`sh -c '${command}'`, `${git} add -A`, `${git} commit -qm Edit`]),
      'cd -',
      `${git} merge -q work`,
      `${git} worktree remove "$1"`,
      `${git} branch -qd work`,
    ]
    return ['sh', '-ec', script.join('\n'), 'sh', join(lab.folder(), 'worktree')]
  }
}

async function runOnce(lab: Lab, { way, project, steps }: Case): Promise<number> {
  const edits = Array.from({ length: steps }, (_, index) => ({ path: pathOf(index), text: randomUUID() }))
  const argv = way(edits.map(({ path, text }) => `echo ${text} > ${path}`))
  await settle()
  const ms = await timeMs(() => lab.exec(argv, project))
  for (const { path, text } of edits) assert.equal(readFileSync(join(project, path), 'utf8'), `${text}\n`)
  assert.equal(await lab.exec(['git', 'status', '--porcelain'], project), '', 'Every edit must be committed')
  return ms
}

/** These are short and noisy, so they get more rounds, after one that does not count. */
async function race(lab: Lab, cases: Case[]): Promise<number[][]> {
  const measure = (each: Case): Promise<number> => runOnce(lab, each)
  await lab.interleave(cases, measure, 1)
  return (await lab.interleave(cases, measure, lab.settings.runs * 2)).map(({ samples }) => samples)
}

const filesOf = (lab: Lab): number => lab.scaled(1000, FURTHER_STEPS + 1)

async function measureRuns(lab: Lab): Promise<Record<'whole' | 'further', Figure[]>> {
  const cases: Case[] = []
  for (const way of [withPlanchart(lab, lab.folder()), byHand(lab)]) {
    const project = await makeRepository(lab, filesOf(lab))
    cases.push({ way, project, steps: 1 }, { way, project, steps: 1 + FURTHER_STEPS })
  }
  const [ours = [], oursLong = [], theirs = [], theirsLong = []] = await race(lab, cases)
  const each = (long: number[], short: number[]): number[] =>
    long.map((ms, round) => (ms - Number(short[round])) / FURTHER_STEPS)
  return {
    whole: [figure('Planchart', 'ms', ours), figure(BY_HAND, 'ms', theirs)],
    further: [figure('Planchart', 'ms', each(oursLong, ours)), figure(BY_HAND, 'ms', each(theirsLong, theirs))],
  }
}

export async function run(lab: Lab): Promise<Findings> {
  const figures = (await lab.shared(measureRuns)).whole
  const targets = ratio('Time over git by hand', figures, { sense: '≤', bound: 3 })
  return { work: `One-step run --apply on ${quantity(filesOf(lab))} files`, figures, targets }
}

export async function step(lab: Lab): Promise<Findings> {
  const figures = (await lab.shared(measureRuns)).further
  const targets = ratio('Time over git by hand', figures, { sense: '≤', bound: 1.5 })
  return { work: `Each further shell step on ${quantity(filesOf(lab))} files`, figures, targets }
}

export async function history(lab: Lab): Promise<Findings> {
  const commits = lab.scaled(100_000)
  const cases: (Case & { label: string })[] = []
  for (const count of [commits, 1]) {
    const project = await makeRepository(lab, filesOf(lab), count)
    const label = count === 1 ? '1 commit' : `${quantity(count)} commits`
    cases.push({ label, way: withPlanchart(lab, lab.folder()), project, steps: 1 })
    cases.push({ label: `${label}, the first plan`, way: withPlanchart(lab), project, steps: 1 })
  }
  const samples = await race(lab, cases)
  const figures = cases.map(({ label }, index) => figure(label, 'ms', samples[index] ?? []))
  const [long, longFirst, short, shortFirst] = figures
  const targets = [
    ...ratio('Time, long history over short', [long, short], { sense: '≤', bound: 1.2 }),
    ...ratio('The same, for the first plan', [longFirst, shortFirst], { sense: '≤', bound: 1.2 }),
  ]
  return { work: `One-step run --apply, 1 → ${quantity(commits)} commits`, figures, targets }
}
