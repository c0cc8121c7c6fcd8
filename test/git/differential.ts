import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import fc from 'fast-check'
import { openRuntime } from '../../actors/api/runtime.ts'
import { START, scenario } from './operations.ts'

type Scenario = typeof scenario extends fc.Arbitrary<infer Value> ? Value : never

const IDENTITY = 'git config user.name Test; git config user.email test@example.com'

/**
 * Runs the same random commands as the steps of a plan, and with plain git in a copy of the project. Each command must
 * end alike. The applied commit must be what `git add -A` gives in the copy, and the files must have the same modes.
 */
export async function compareWithGit({ seed, runs }: { seed: number; runs: number }) {
  const tally = { runs: 0, commands: 0, retries: 0, 'files applied': 0 }
  for (let run = seed; run < seed + runs; run++) {
    const [{ steps }] = fc.sample(scenario, { seed: run, numRuns: 1 }) as [Scenario]
    const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'planchart-differential-')))
    try {
      tally['files applied'] += await play(root, steps)
    } catch (cause) {
      const replay = `npm run soak -- --differential-runs 1 --seed ${run}`
      throw new Error(`${(cause as Error).message}\n${JSON.stringify(steps, null, 1)}\nReplay: ${replay}`, { cause })
    } finally {
      fs.rmSync(root, { recursive: true, force: true, maxRetries: 3 })
    }
    tally.runs++
    tally.commands += steps.flatMap(({ commands }) => commands).length
    tally.retries += steps.filter(({ mess }) => mess).length
  }
  return tally
}

function sh(script: string, cwd: string) {
  return execFileSync('sh', ['-c', script], { cwd, encoding: 'utf8', stdio: 'pipe' }).trimEnd()
}

/** Notes in `log` whether each command succeeded. */
function logged(commands: string[], log: string) {
  return commands
    .map(
      (command, index) =>
        `if { ${command}; } > /dev/null; then echo ${index} ok; else echo ${index} failed; fi >> '${log}'`,
    )
    .join('\n')
}

/**
 * No checkpoint holds ignored files, so a try that is to fail saves them, and the next puts them back.
 * All else, git's own state included, is for the retry to restore.
 */
function withMess(mess: string[], saved: string) {
  const ignored = 'git ls-files -z --others --ignored --exclude-standard'
  const hasFailed = `[ -e '${saved}' ]`
  return `if ! ${hasFailed}; then
    { ${ignored}; ${ignored} --directory | grep -z '/$'; } | tar -cf '${saved}' --null -T -
    ${mess.join('\n')}
    exit 1
  fi
  git clean -fdXq; tar -xpf '${saved}'`
}

async function play(root: string, steps: Scenario['steps']) {
  const [project, plain] = [join(root, 'project'), join(root, 'plain')]
  fs.mkdirSync(project)
  sh(`set -e; ${START.replace('\n', `; ${IDENTITY}\n`)}; cp -Rp . ../plain`, project)
  for (const { commands } of steps) sh(logged(commands, `${plain}.log`), plain)

  const runtime = openRuntime({ dataDir: join(root, 'data'), thread: false }, {})
  try {
    await runtime.projects.create({ name: 'app', path: project })
    const scripts = steps.map(({ commands, mess }, index) => ({
      name: `step-${index}`,
      run: `${mess ? withMess(mess, join(root, `${index}.tar`)) : ''}\n${logged(commands, `${project}.log`)}`,
    }))
    await runtime.actions.create({ name: 'job', description: 'Random work', steps: scripts })
    const plan = await runtime.plans.use('job', { projects: ['app'] })
    let view = await plan.execute()
    for (const { mess } of steps) if (mess) view = await plan.retry()
    assert.equal(view.state, 'complete', view.errorMessage ?? undefined)
    assert.equal(sh('cat project.log', root), sh('cat plain.log', root))
    const applied = await plan.apply()
    assert.equal(applied.state, 'applied', applied.errorMessage ?? undefined)
  } finally {
    await runtime.close()
  }

  const listing = 'git ls-files --stage'
  assert.equal(sh(`git read-tree HEAD; ${listing}`, project), sh(`git add -A; ${listing}`, plain))
  const held = sh('git ls-files -z', plain).split('\0').filter(Boolean)
  const paths = [...held, ...held.map(dirname), ...emptyFolders(plain)]
  assert.deepEqual(modes(project, paths), modes(plain, paths))
  // A folder that holds only ignored files in the copy is empty here, if anything.
  assert.deepEqual(
    emptyFolders(project).filter((path) => !fs.existsSync(join(plain, path))),
    [],
  )
  return Number(sh('git diff --name-only v1 HEAD | wc -l', project))
}

function emptyFolders(root: string) {
  const find = 'find . -name .git -prune -o -type d -empty -print'
  return sh(`${find} | while read -r path; do git check-ignore -q --no-index "$path" || echo "$path"; done`, root)
    .split('\n')
    .filter(Boolean)
}

function modes(root: string, paths: string[]) {
  const modeOf = (path: string) => fs.lstatSync(join(root, path), { throwIfNoEntry: false })?.mode.toString(8)
  return Object.fromEntries(paths.map((path) => [path, modeOf(path)]))
}
