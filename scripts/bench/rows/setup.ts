import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { type Findings, figure, ratio } from '../findings.ts'
import type { Lab } from '../lab.ts'
import { ROOT } from '../paths.ts'
import { timeMs } from '../probes/timing.ts'
import { makeRepository } from '../repository.ts'

const INSTALL = 'npm ci --include=dev --ignore-scripts --no-audit --no-fund --no-update-notifier'
/** A native module, a package that has dependencies, and a program behind a link. */
const USE = `node -e "require('level'); require('ai')" && node_modules/.bin/tsc --version`

interface Timed {
  setupMs: number
  wholeMs: number
}

/** Unlike `lab.exec`, with the user's own settings, which say where npm's registry and its downloads are. */
async function exec(lab: Lab, [program = '', ...args]: string[], cwd: string): Promise<string> {
  return (await promisify(execFile)(program, args, { cwd, signal: lab.signal })).stdout
}

/** It has Planchart's own dependencies, and all of them have been downloaded. */
async function makeProject(lab: Lab): Promise<{ project: string; packages: string }> {
  const project = await makeRepository(lab, lab.scaled(1000))
  for (const name of ['package.json', 'package-lock.json']) copyFileSync(join(ROOT, name), join(project, name))
  writeFileSync(join(project, '.gitignore'), 'node_modules\n')
  await lab.exec(['sh', '-c', 'git add . && git commit -qm "Add the dependencies"'], project)
  await exec(lab, ['sh', '-c', `${INSTALL} --prefer-offline`], project)
  const installed = readFileSync(join(project, 'node_modules/.package-lock.json'), 'utf8')
  rmSync(join(project, 'node_modules'), { recursive: true })
  return { project, packages: String(Object.keys((JSON.parse(installed) as { packages: object }).packages).length) }
}

async function runPlan(lab: Lab, project: string, dataDir: string, cache: boolean, prints: RegExp): Promise<Timed> {
  const file = join(lab.folder(), 'install.yaml')
  const setup = { run: `${INSTALL} --offline`, cache }
  writeFileSync(file, JSON.stringify({ name: 'install', setup, steps: [{ name: 'nothing', run: 'true' }] }))
  const cli = (...args: string[]): Promise<string> =>
    exec(lab, [process.execPath, join(ROOT, 'dist/scripts/cli/bin.js'), '--data-dir', dataDir, ...args], project)
  const json = async <Data>(...args: string[]): Promise<Data> =>
    (JSON.parse(await cli(...args, '--format', 'json')) as { data: Data }).data

  // Or this plan would pay for writing out the files of the one before.
  await lab.exec(['sync'])
  const wholeMs = await timeMs(() => cli('run', file))
  assert.match(await cli('plan', 'logs', 'last'), prints)
  await lab.exec(['sh', '-c', USE], (await json<{ sandbox_path: string }>('plan', 'status', 'last')).sandbox_path)
  const { events } = await json<{ events: { type: string; at: string }[] }>('plan', 'events', 'last')
  const timeOf = (type: string): number => Date.parse(events.find((event) => event.type === type)?.at ?? '')
  const setupMs = timeOf('step.started') - timeOf('checkpoint.created')
  assert(setupMs > 0, 'The journal must have the base checkpoint, and then the step')
  return { setupMs, wholeMs }
}

/** Setup is timed by the journal, from the base checkpoint to the first step. So it includes making the sandbox. */
export async function setup(lab: Lab): Promise<Findings> {
  const { project, packages } = await makeProject(lab)
  const plans = [
    { label: 'Second plan', cache: true, prints: /Copied node_modules/, samples: [] as Timed[] },
    { label: 'First plan', cache: true, prints: /added \d+ packages/, samples: [] as Timed[] },
    { label: 'Without the cache', cache: false, prints: /added \d+ packages/, samples: [] as Timed[] },
  ]
  for (let round = 0; round < lab.settings.runs; round++) {
    const dataDir = lab.folder()
    for (const { cache, prints, samples } of plans.toReversed())
      samples.push(await runPlan(lab, project, dataDir, cache, prints))
    rmSync(dataDir, { recursive: true })
  }
  const figuresOf = (key: keyof Timed, what: string): ReturnType<typeof figure>[] =>
    plans.map(({ label, samples }) =>
      figure(
        `${label}, ${what}`,
        'ms',
        samples.map((sample) => sample[key]),
      ),
    )
  const setups = figuresOf('setupMs', 'sandbox and setup')
  const targets = ratio("Time, the second plan's over the first's", setups, { sense: '≤', bound: 0.35 })
  const figures = [...setups, ...figuresOf('wholeMs', 'the whole command')]
  return { work: `setup: npm ci of ${packages} packages, with cache: true`, figures, targets }
}
