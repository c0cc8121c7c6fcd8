import { spawnSync } from 'node:child_process'
import { cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { World } from '../support/world.ts'

const DIST = join(import.meta.dirname, '../../dist/scripts')
const NAMES = ['api', 'web', 'docs']

const action = (check: string) => `name: migrate
steps:
  - name: rewrite
    run: echo "rewrite $(cat NAME)" >> "$NOTES"; echo 2 > VERSION
  - name: check
    run: echo "check $(cat NAME)" >> "$NOTES"; ${check}
`

/** A CI job's folder, with fresh clones and the action file. */
function checkOut(world: World, job: string, check: string) {
  const home = join(world.root, job)
  world.write('migrate.yaml', action(check), home)
  for (const name of NAMES) world.git('clone', '-q', join(world.root, 'origin', name), join(home, name))
  const env = { ...process.env, PLANCHART_DATA_DIR: join(home, 'plans') }
  const node = (script: string, ...args: string[]) =>
    spawnSync(process.execPath, [join(DIST, script), ...args], { cwd: home, env, encoding: 'utf8' })
  return { home, node, git: (name: string, ...args: string[]) => world.git('-C', join(home, name), ...args) }
}

function withOrigins() {
  const world = new World({ git: false })
  for (const name of NAMES) {
    const folder = join(world.root, 'origin', name)
    world.write('NAME', name, folder)
    for (const args of [
      ['init', '-q'],
      ['add', '-A'],
      ['commit', '-qm', name],
    ])
      world.git('-C', folder, ...args)
  }
  return world
}

const FAILS_ON_WEB = 'test "$(cat NAME)" != web -o -e "$NOTES.fixed"'

test('the overnight script fails on one repository, and its second run redoes only that one', () => {
  const world = withOrigins()
  const { node, git } = checkOut(world, 'monday', FAILS_ON_WEB)
  const run = () => node('examples/overnight.js', 'migrate.yaml', 'v2', ...NAMES)

  const first = run()
  expect(first.stdout.split('\n')).toEqual([
    `ok      api  ${git('api', 'rev-parse', 'v2')}`,
    'failed  web  Step "check" exited with code 1',
    expect.stringMatching(/^ +planchart plan retry \w{26}$/),
    `ok      docs  ${git('docs', 'rev-parse', 'v2')}`,
    '',
  ])
  expect([first.status, world.noted().length, git('web', 'branch', '--list', 'v2')]).toEqual([1, 6, ''])

  world.write('notes.fixed', '', world.root)
  expect([run().status, world.noted().slice(6)]).toEqual([0, ['check web']])
  for (const name of NAMES) expect([git(name, 'show', 'v2:VERSION'), git(name, 'ls-files')]).toEqual(['2', 'NAME'])
})

test('with the data folder restored beside fresh clones, `run --key` takes up a mended action', () => {
  const world = withOrigins()
  const runAll = ({ node }: ReturnType<typeof checkOut>) =>
    NAMES.map((name) => {
      const flags = ['--project', name, '--key', `v2:${name}`, '--apply', '--branch', 'v2']
      return node('cli/bin.js', 'run', 'migrate.yaml', ...flags).status
    })
  const monday = checkOut(world, 'monday', FAILS_ON_WEB)
  expect(runAll(monday)).toEqual([0, 1, 0])

  const tuesday = checkOut(world, 'tuesday', 'true')
  cpSync(join(monday.home, 'plans'), join(tuesday.home, 'plans'), { recursive: true, verbatimSymlinks: true })
  rmSync(monday.home, { recursive: true })
  expect([runAll(tuesday), world.noted().slice(6)]).toEqual([[0, 0, 0], ['check web']])
  expect(tuesday.git('web', 'diff', '--name-only', 'HEAD', 'v2')).toBe('VERSION')
})
