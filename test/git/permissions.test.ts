import { execFileSync, spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { BIN } from '../processes/built.ts'
import { steps, World } from '../support/world.ts'

const NOBODY = 65534

/** Root may read anything, which hides these faults, so under root the built CLI runs as another user. */
function asUser() {
  const world = new World()
  world.write('src/code', 'old\n')
  world.commit()
  const isRoot = process.getuid?.() === 0
  if (isRoot) execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, world.root])
  onTestFinished(() => void spawnSync('chmod', ['-R', 'u+rwX', world.root]))
  const env = { PATH: process.env.PATH, HOME: world.root, PLANCHART_DATA_DIR: world.dataDir }
  const options = { cwd: world.project, env, encoding: 'utf8', ...(isRoot && { uid: NOBODY, gid: NOBODY }) } as const
  const cli = (...args: string[]) => {
    const { stdout, stderr } = spawnSync(process.execPath, [BIN, ...args, '--format', 'json'], options)
    expect(stdout, stderr).not.toBe('')
    return JSON.parse(stdout).data
  }
  const define = (...commands: string[]) =>
    world.write(
      'job.json',
      JSON.stringify({ name: 'job', description: 'A job', steps: steps(...commands) }),
      world.root,
    )
  return { world, cli, define, sh: (script: string) => execFileSync('sh', ['-ec', script], options).trimEnd() }
}

test.each([
  ['a folder without its x bit', 'chmod 644 src', 'src', ['retry', '--reload', '--yes']],
  ['a file with mode 000', 'chmod 000 src/code', 'src/code', ['rollback', 'base', '--yes']],
  [
    'a new folder with mode 000',
    'mkdir -p new/in; touch new/in/x; chmod 000 new/in; chmod 555 new',
    'new/in',
    ['replan'],
  ],
])('%s is named, and the plan can go back', (_, harm, path, [move, ...flags]) => {
  const { world, cli, define, sh } = asUser()
  const failed = cli('run', define(`echo lost > src/code; ${harm}`), '--apply')
  expect([failed.state, world.read('src/code')]).toEqual(['errored', 'old\n'])
  expect(failed.error_message).toContain(`cannot read ${path} in`)

  define('echo new >> src/code')
  expect(cli('plan', move, failed.plan_id, ...flags).state).not.toBe('errored')
  if (move === 'retry') {
    expect(cli('plan', 'apply', failed.plan_id, '--yes').state).toBe('applied')
    expect(world.read('src/code')).toBe('old\nnew\n')
  } else if (move === 'rollback') expect(sh(`cd '${failed.sandbox_path}'; git status -s; cat src/code`)).toBe('old')
  expect(sh(`find '${join(world.dataDir, 'set-aside')}' -path '*/${path}'`)).not.toBe('')
})

test('read-only folders are retried in, and applied', () => {
  const { world, cli, define, sh } = asUser()
  sh('chmod 555 src')
  const edit = (text: string) => `chmod u+w src; echo ${text} > src/${text}; chmod 555 src`
  const { plan_id: id } = cli('run', define(edit('one'), `test $PLAN_ATTEMPT -gt 1 || { ${edit('stray')}; exit 1; }`))
  expect(cli('plan', 'retry', id, '--yes').state).toBe('complete')
  expect(cli('plan', 'apply', id, '--yes').state).toBe('applied')
  expect([sh('ls src; stat -c %a src'), world.read('src/one')]).toEqual(['code\none\n555', 'one\n'])
})
