import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { World } from '../support/world.ts'
import { Shell } from './shell.ts'

const manifest = (more: object) => JSON.stringify({ dependencies: { ms: '2' }, scripts: { test: 'ava' }, ...more })
const PYPROJECT = `[project]
dependencies = ["pytest-runner"]
optional-dependencies.test = ["pytest>=8"]
[dependency-groups]
dev = ["ruff"]`

test.for<[Record<string, string>, string | undefined, string[] | undefined]>([
  [{ 'package.json': manifest({}), 'package-lock.json': '' }, 'npm ci', ['npm test']],
  [
    { 'package.json': `\ufeff${manifest({ scripts: { lint: 'xo', typecheck: 'tsc', test: 'npm run lint && ava' } })}` },
    'npm install --no-package-lock',
    ['npm run typecheck', 'npm test'],
  ],
  [{ 'package.json': JSON.stringify({ scripts: { test: 'echo "Error: no test specified"' } }) }, undefined, undefined],
  [{ 'package.json': manifest({}), 'pnpm-lock.yaml': '' }, 'pnpm install --frozen-lockfile', ['pnpm test']],
  [{ 'package.json': manifest({}), 'yarn.lock': '' }, 'yarn install --frozen-lockfile', ['yarn test']],
  [{ 'package.json': manifest({ packageManager: 'yarn@4.1.0' }) }, 'yarn install --immutable', ['yarn test']],
  [
    { 'pyproject.toml': PYPROJECT, 'uv.lock': '' },
    'uv sync --locked',
    ['uv run ruff check', 'uv run --extra test pytest'],
  ],
  [
    { 'Cargo.toml': '[workspace]', 'Cargo.lock': '', 'go.mod': '' },
    'cargo fetch --locked && go mod download',
    ['cargo test --workspace', 'go vet ./...', 'go test ./...'],
  ],
])('init writes a file that reads back, for %j', async ([files, run, checks]) => {
  const world = new World({ git: false })
  for (const [name, text] of Object.entries(files)) world.write(name, text)
  const { projects } = world.open()
  const { file } = await projects.init(world.project)
  expect(await projects.config(world.project)).toEqual({ file, root: world.project, setup: run && { run }, checks })
})

test('init asks first, and overwrites nothing', async () => {
  const world = new Shell()
  const init = ['init', '--project', world.project]
  world.write('package.json', '{')
  expect((await world.run(...init, '--yes')).stderr).toContain('package.json cannot be read')
  world.write('package.json', manifest({}))
  const declined = await world.answer('n\n', ...init)
  expect([declined.code, declined.stderr, world.read('.planchart.yaml')]).toEqual([
    5,
    expect.stringContaining('npm test'),
    null,
  ])
  const { data } = await world.json(0, ...init, '--yes')
  expect([data.found, data.text]).toEqual([['npm'], world.read('.planchart.yaml')])
  await world.json(4, ...init, '--yes')
})

test('run --prompt takes the nearest .planchart.yaml of the repository, and flags win', async () => {
  const world = new Shell()
  const module = world.write(
    'agent.mjs',
    "export default { strategize: () => ({ steps: [], rationale: 'Done.' }), execute() {} }",
    world.root,
  )
  await world.open().actors.add({ name: 'agent', type: 'module', path: module })
  world.write(
    '.planchart.yaml',
    'actor: agent\nsetup: { run: make, timeout: 90s }\nchecks:\n- { name: lint, run: xo }\n',
  )
  world.write('src/a', '')
  const cwd = vi.spyOn(process, 'cwd').mockReturnValue(join(world.project, 'src'))
  onTestFinished(() => cwd.mockRestore())
  const actionOf = async (...flags: string[]) => {
    const { data } = await world.json(0, 'run', '--prompt', 'Go', '--plan-only', ...flags)
    expect(data.project).toBe('local/project')
    return world.open().actions.get(data.action)
  }
  expect(await actionOf()).toMatchObject({ setup: { run: 'make', timeoutMs: 90_000 }, validations: [{ name: 'lint' }] })
  expect(await actionOf('--check', 'ava')).toMatchObject({
    executionActor: 'local/agent',
    validations: [{ run: 'ava' }],
  })
  expect(await world.text('run', '--prompt', 'Go', '--plan-only')).toContain('Done.')

  world.write('.planchart.yaml', '# Ours\ncheck: ava\n')
  expect((await world.run('wrap')).stderr).toMatch(/\.planchart\.yaml, line 2: check .*checks/)
})
