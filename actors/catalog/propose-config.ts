import { existsSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { parse as parseToml } from 'smol-toml'
import { stringify } from 'yaml'
import { PlanchartError } from '../../machines/model/errors.ts'
import { readTextFile } from '../input/text-file.ts'
import { CONFIG_NAME, findConfig } from './config-file.ts'

export interface ConfigProposal {
  file: string
  /** The tools that were recognized, such as `pnpm` or `cargo`. */
  found: string[]
  setup: string | null
  checks: string[]
  /** All that the file holds. */
  text: string
}

interface Toolchain {
  name: string
  setup?: string
  checks: string[]
}

const MAX_MANIFEST_BYTES = 4 * 2 ** 20
const NODE_LOCKS = { pnpm: ['pnpm-lock.yaml'], yarn: ['yarn.lock'], npm: ['package-lock.json', 'npm-shrinkwrap.json'] }
const CHECK_SCRIPTS = ['typecheck', 'type-check', 'lint', 'test']
/** npm's placeholder always fails, a watcher never ends, and what a fixer writes is taken back. */
const NO_CHECK = /no test specified|--watch(All)?(\s|$)|--(fix|write)(\s|$)/

async function readManifest(file: string, parse: (text: string) => unknown): Promise<Record<string, unknown>> {
  const text = await readTextFile(file, MAX_MANIFEST_BYTES)
  try {
    return Object(parse(text))
  } catch (cause) {
    throw new PlanchartError('INVALID_INPUT', `${file} cannot be read: ${(cause as Error).message}`, { cause })
  }
}

/** A `setup` may not change a file that git sees, so none of these writes a lock file. */
function installOf(manager: string, isLocked: boolean, isModernYarn: boolean): string {
  if (manager === 'npm') return isLocked ? 'npm ci' : 'npm install --no-package-lock'
  if (isModernYarn) return 'yarn install --immutable'
  return `${manager} install ${isLocked ? '--frozen-lockfile' : '--no-lockfile'}`
}

async function node(folder: string): Promise<Toolchain> {
  const has = (name: string): boolean => existsSync(join(folder, name))
  const manifest = await readManifest(join(folder, 'package.json'), JSON.parse)
  const [, declared, major] = /^(npm|pnpm|yarn)@(\d+)/.exec(String(manifest.packageManager)) ?? []
  const locked = Object.entries(NODE_LOCKS).flatMap(([name, files]) => (files.some(has) ? name : []))
  const name = declared ?? locked[0] ?? (has('pnpm-workspace.yaml') ? 'pnpm' : 'npm')
  const isModernYarn = name === 'yarn' && (major ? Number(major) > 1 : has('.yarnrc.yml'))
  const needs = ['dependencies', 'devDependencies', 'workspaces'].some(
    (key) => Object.keys(Object(manifest[key])).length,
  )

  const scripts: Record<string, unknown> = Object(manifest.scripts)
  const usable = CHECK_SCRIPTS.filter(
    (script) => typeof scripts[script] === 'string' && !NO_CHECK.test(scripts[script]),
  )
  const testRuns = usable.includes('test') ? ['pretest', 'test', 'posttest'].map((key) => scripts[key]).join(' ') : ''
  const checks = usable
    .filter((script) => script === 'test' || !testRuns.split(/[\s;&]+/).includes(script))
    .map((script) => (script === 'test' ? `${name} test` : `${name} run ${script}`))
  const setup = needs || locked.length > 0 ? installOf(name, locked.includes(name), isModernYarn) : undefined
  return { name, setup, checks }
}

async function uv(folder: string): Promise<Toolchain> {
  const { project, tool, 'dependency-groups': groups } = await readManifest(join(folder, 'pyproject.toml'), parseToml)
  const flagged = (flag: string, lists: unknown): [string, unknown][] =>
    Object.entries(Object(lists)).map(([name, list]) => [`${flag} ${name} `, list])
  // Each list of requirements, with the flag that `uv run` needs in order to install it.
  const lists: [string, unknown][] = [
    ['', [Object(project).dependencies, Object(groups).dev, Object(Object(tool).uv)['dev-dependencies']]],
    ...flagged('--group', groups),
    ...flagged('--extra', Object(project)['optional-dependencies']),
  ]
  const checks = ['ruff check', 'pytest'].flatMap((command) => {
    const requirement = new RegExp(`"${command.split(' ')[0]}(?![\\w.-])`, 'i')
    const [flag] = lists.find(([, list]) => requirement.test(JSON.stringify(list))) ?? []
    return flag === undefined ? [] : `uv run ${flag}${command}`
  })
  return { name: 'uv', setup: 'uv sync --locked', checks }
}

async function cargo(folder: string): Promise<Toolchain> {
  const { workspace } = await readManifest(join(folder, 'Cargo.toml'), parseToml)
  const setup = existsSync(join(folder, 'Cargo.lock')) ? 'cargo fetch --locked' : undefined
  return { name: 'cargo', setup, checks: [workspace ? 'cargo test --workspace' : 'cargo test'] }
}

async function go(): Promise<Toolchain> {
  return { name: 'go', setup: 'go mod download', checks: ['go vet ./...', 'go test ./...'] }
}

/** By the file that shows that a project uses it. */
const TOOLCHAINS = { 'package.json': node, 'uv.lock': uv, 'Cargo.toml': cargo, 'go.mod': go }

/** A key with nothing to propose is there as a comment, with an example. */
function section(comment: string, key: string, value: unknown, example: string): string {
  return `# ${comment}\n${value ? stringify({ [key]: value }, { lineWidth: 0 }) : `# ${key}: ${example}\n`}`
}

export async function proposeConfig(folder: string): Promise<ConfigProposal> {
  const present = findConfig(folder)
  if (present) throw new PlanchartError('ALREADY_EXISTS', `${present} exists already. Edit it, or remove it first`)
  const inUse = Object.entries(TOOLCHAINS).filter(([marker]) => existsSync(join(folder, marker)))
  const toolchains = await Promise.all(inUse.map(([, read]) => read(folder)))
  const setup = toolchains.flatMap((each) => each.setup ?? []).join(' && ') || null
  const checks = toolchains.flatMap((each) => each.checks)
  const text = [
    section('Installs the dependencies in each new sandbox.', 'setup', setup, './install.sh'),
    section('Each must succeed before an apply.', 'checks', checks.length > 0 && checks, '[make test]'),
    section('Ignored files to copy into the sandbox.', 'include', null, '[.env]'),
    section('Who takes a prompt.', 'actor', null, 'builtin/codex'),
  ].join('\n')
  return { file: join(folder, CONFIG_NAME), found: toolchains.map(({ name }) => name), setup, checks, text }
}

export async function writeConfig({ file, text }: ConfigProposal): Promise<void> {
  await writeFile(file, text, { flag: 'wx' }).catch((cause: Error) => {
    throw new PlanchartError('IO_ERROR', `${file} cannot be written: ${cause.message}`, { cause })
  })
}
