/** `npm start`: the main job on a throwaway repository, through the CLI. */

import { execFileSync, spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import colors from 'picocolors'

const ACTION = `name: release
description: Release {version}
arguments:
  - { name: version, required: true }
shell: bash
steps:
  - name: bump
    run: echo "$PLAN_ARG_VERSION" > VERSION
  - name: changelog
    run: |
      echo "## $PLAN_ARG_VERSION" >> CHANGELOG.md
      echo "- \${NOTE:?is not set}" >> CHANGELOG.md
validations:
  - { name: in-step, run: 'grep -qF "$(cat VERSION)" CHANGELOG.md' }
`

const BIN = fileURLToPath(new URL('../cli/bin.js', import.meta.url))
const root = mkdtempSync(join(tmpdir(), 'planchart-tour-'))
const cwd = join(root, 'shop')
// Inherited GIT_* variables would point git at some other repository.
const inherited = Object.entries(process.env).filter(([name]) => !/^(GIT_|PLANCHART_|NOTE$)/.test(name))
const env = { ...Object.fromEntries(inherited), PLANCHART_DATA_DIR: join(root, 'data') }

function git(...args: string[]): string {
  return execFileSync('git', args, { cwd, env, encoding: 'utf8' })
}

function say(text: string): void {
  console.log(`\n${colors.bold(text)}`)
}

/** Shows a command and runs it. The tour stops if it does not end as expected. */
function planchart(args: string[], { note, exitCode = 0 }: { note?: string; exitCode?: number } = {}): void {
  console.log(colors.cyan(`$ ${note ? `NOTE='${note}' ` : ''}planchart ${args.join(' ')}`))
  const { status } = spawnSync(process.execPath, [BIN, ...args], {
    cwd,
    env: { ...env, NOTE: note },
    stdio: ['ignore', 'inherit', 'inherit'],
  })
  if (status !== exitCode) throw new Error(`Expected exit code ${exitCode}, and got ${status}`)
}

function read<Data>(...args: string[]): Data {
  return JSON.parse(execFileSync(process.execPath, [BIN, '--format', 'json', ...args], { env, encoding: 'utf8' })).data
}

try {
  mkdirSync(cwd)
  writeFileSync(join(root, 'release.yaml'), ACTION)
  writeFileSync(join(cwd, 'VERSION'), '1.0.0\n')
  writeFileSync(join(cwd, 'CHANGELOG.md'), '# Changes\n')
  git('init', '--quiet', '--initial-branch', 'main')
  git('config', 'user.name', 'Tour')
  git('config', 'user.email', 'tour@example.com')
  git('config', 'commit.gpgsign', 'false')
  git('add', '--all')
  git('commit', '--quiet', '--no-verify', '--message', 'Open the shop')

  say('1. Run an action. Its second step fails half-way, because NOTE is not set.')
  planchart(['run', '../release.yaml', '--arg', 'version=1.1.0'], { exitCode: 1 })
  const id = read<{ plans: [{ plan_id: string }] }>('plan', 'list').plans[0].plan_id

  say('2. Retry. The first step does not run again, and the second starts clean.')
  planchart(['plan', 'retry', id, '--yes'], { note: 'Fastr checkout' })
  planchart(['plan', 'checkpoints', id])

  say('3. That note has a typo. Roll back to before it: files and state go together.')
  const { steps } = read<{ steps: [{ checkpoint_id: string }] }>('plan', 'steps', id)
  planchart(['plan', 'rollback', id, steps[0].checkpoint_id, '--yes'])
  planchart(['plan', 'execute', id], { note: 'Faster checkout' })

  say('4. Apply. The repository has not changed until now.')
  planchart(['plan', 'apply', id, '--yes'])
  console.log(`${colors.cyan('$ git show')}\n${git('show', '--format=%B')}`)
} finally {
  rmSync(root, { recursive: true, force: true })
}
