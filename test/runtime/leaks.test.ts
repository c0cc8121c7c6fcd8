import { execFileSync } from 'node:child_process'
import { chmodSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { repoint } from '../../store/git/sandbox/repoint.ts'
import { at, steps, World } from '../support/world.ts'

async function run(world: World, action, include: string[] = []) {
  const plan = await world.plan(world.open(), { shell: 'bash', ...action }, { include })
  return Object.assign(await plan.execute(), { plan })
}

/** A Python project, and an environment that has it installed as `pip install -e` does. */
function python(world: World, venv: string) {
  world.write('src/calc.py', 'two = 2\n')
  world.write('.gitignore', '.venv\n__pycache__/\n')
  world.commit()
  execFileSync('python3', ['-m', 'venv', '--without-pip', venv])
  const [version] = readdirSync(join(venv, 'lib'))
  world.write(`lib/${version}/site-packages/__editable__.calc.pth`, `${world.project}/src\n`, venv)
  chmodSync(world.write('bin/show', `#!${venv}/bin/python\nimport calc\nprint(calc.two)\n`, venv), 0o755)
}

test('variables that lead into the project lead into the sandbox, by whatever name they reach it', async () => {
  const world = new World()
  const alias = join(world.root, 'alias')
  symlinkSync(world.project, alias)
  vi.stubEnv('DIRECT', `${world.project}/src:${world.project}-other:/usr/lib`)
  vi.stubEnv('LINKED', `${alias}/new/file`)
  vi.stubEnv('FLAGS', `-I${world.project}/include sqlite://${world.project}/dev.db`)
  const { sandboxPath: box } = await run(world, { steps: steps('printenv DIRECT LINKED FLAGS > "$NOTES"') })
  expect(world.noted()).toEqual([
    `${box}/src:${world.project}-other:/usr/lib`,
    `${box}/new/file`,
    `-I${box}/include sqlite://${box}/dev.db`,
  ])
})

test('a variable that names what the sandbox lacks is warned of, and a program that is lacking is explained', async () => {
  const world = new World()
  world.write('.git/info/exclude', 'tools\n')
  chmodSync(world.write('tools/lint', '#!/bin/sh\n'), 0o755)
  vi.stubEnv('TOOLS', join(world.project, 'tools'))
  vi.stubEnv('PATH', `${world.project}/tools:${process.env.PATH}`)
  const { warnings, errorDetails } = await run(world, { steps: steps('true', 'lint') })
  expect(warnings).toEqual([expect.stringContaining(`TOOLS names ${world.project}/tools.`)])
  expect(errorDetails?.recoveryHint).toContain(`The PATH had ${world.project}/tools`)
})

test("the action's folder is the sandbox's if the action is part of the project", async () => {
  const world = new World()
  const runtime = world.open()
  await runtime.actions.load(
    world.write('ops/job.json', JSON.stringify({ name: 'job', steps: steps('touch "$PLAN_ACTION_DIR/made"') })),
  )
  await runtime.projects.create({ name: 'app', path: world.project })
  const { sandboxPath } = await (await runtime.plans.use('job', { projects: ['app'] })).execute()
  expect([world.read('ops/made'), world.read('ops/made', sandboxPath)]).toEqual([null, ''])
})

test('links and settings that are copied in lead into the sandbox', async () => {
  const world = new World()
  world.write('.gitignore', 'node_modules\n.env\n')
  world.write('lib/index', 'old\n')
  world.commit()
  world.write('.env', `LIB=${world.project}/lib\n`)
  mkdirSync(join(world.project, 'node_modules'))
  symlinkSync(join(world.project, 'lib'), join(world.project, 'node_modules/direct'))
  symlinkSync(join(world.project, 'lib'), join(world.root, 'global'))
  symlinkSync('../../global', join(world.project, 'node_modules/linked'))
  const script = 'echo new > lib/index; . ./.env; cat node_modules/*/index "$LIB/index" > "$NOTES"'
  await run(world, { steps: steps(script) }, ['node_modules', '.env'])
  expect(world.noted()).toEqual(['new', 'new', 'new'])
})

test("an included Python environment runs the sandbox's code, through its scripts too", async () => {
  const world = new World()
  python(world, join(world.project, '.venv'))
  vi.stubEnv('VIRTUAL_ENV', join(world.project, '.venv'))
  vi.stubEnv('PATH', `${world.project}/.venv/bin:${process.env.PATH}`)
  const script =
    'echo "two = 3" > src/calc.py; show >> "$NOTES"; . .venv/bin/activate; python .venv/bin/show >> "$NOTES"'
  await run(world, { steps: steps(script) }, ['.venv'])
  expect(world.noted()).toEqual(['3', '3'])
})

test.each(['activated', 'linked'])(
  'a Python environment elsewhere that imports the project is refused: %s',
  async (how) => {
    const world = new World()
    const venv = join(world.root, 'venv')
    python(world, venv)
    if (how === 'activated') vi.stubEnv('VIRTUAL_ENV', venv)
    else symlinkSync(venv, join(world.project, '.venv'))
    const outcome = await run(world, { steps: steps('echo ran >> "$NOTES"') }, how === 'linked' ? ['.venv'] : [])
    expect([at(outcome), outcome.errorDetails?.errorCategory, world.noted()]).toEqual([
      'execute/errored',
      'preflight',
      [],
    ])
    expect(outcome.errorMessage).toContain('__editable__.calc.pth')
  },
)

test('git in a scratch folder does not find the repository around the data folder', async () => {
  const world = new World()
  world.write('README.md', 'unsaved\n')
  const runtime = world.open({ dataDir: join(world.project, '.plans') })
  const plan = await world.plan(runtime, { steps: steps('! git reset -q --hard') }, { projects: [] })
  expect([at(await plan.execute()), world.read('README.md')]).toEqual(['execute/complete', 'unsaved\n'])
})

test("a data folder below the project's node_modules is warned of", async () => {
  const world = new World()
  world.write('node_modules/dep/index.js', '')
  const plan = await world.plan(world.open({ dataDir: join(world.project, '.plans') }), { steps: steps('true') })
  expect((await plan.execute()).warnings).toEqual([expect.stringContaining('The data folder is inside the project')])
})

test.each([
  ['/usr/src/app /app-old /app/login', '/usr/src/app /app-old /app/login'],
  ['"/app" /app:/app', '"/box" /box:/box'],
])('a project at /app is told from other paths in %s', (text, expected) => {
  expect(repoint(text, '/app', '/box')).toBe(expected)
})

test('a validation does not fall back to another Python when the activated one is not in the sandbox', async () => {
  const world = new World()
  python(world, join(world.project, '.venv'))
  vi.stubEnv('VIRTUAL_ENV', join(world.project, '.venv'))
  const { errorMessage, plan } = await run(world, {
    steps: steps('true'),
    validations: [{ name: 'tests', run: 'true' }],
  })
  expect(errorMessage).toContain('.venv is activated, and the sandbox has no copy')
  vi.stubEnv('VIRTUAL_ENV', undefined)
  expect(at(await plan.retry())).toBe('execute/complete')
})

test('the token in an included .npmrc is masked', async () => {
  const world = new World()
  world.write('.git/info/exclude', '.npmrc\n')
  world.write('.npmrc', '//registry.example.com/:_authToken=made-up-12345678\nsave-exact=true\n')
  const { errorDetails } = await run(world, { steps: steps('cat .npmrc; exit 1') }, ['.npmrc'])
  expect(errorDetails?.traceback).toBe('//registry.example.com/:_authToken=***\nsave-exact=true')
})
