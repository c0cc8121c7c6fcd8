import { posix } from 'node:path'
import type { Plan } from '../../machines/model/plan.ts'

/** The files that say what to install, which are the inputs of a `setup` that names none. */
export const MANIFESTS = [
  'package.json package-lock.json npm-shrinkwrap.json .npmrc yarn.lock .yarnrc .yarnrc.yml **/patches/*.patch',
  'pnpm-lock.yaml pnpm-workspace.yaml bun.lock bun.lockb deno.json deno.jsonc deno.lock',
  'pyproject.toml setup.py setup.cfg *requirements*.txt **/requirements/*.txt constraints*.txt .python-version',
  'uv.lock poetry.lock pdm.lock pylock*.toml Pipfile Pipfile.lock environment.yml environment.yaml pixi.toml pixi.lock',
  'Cargo.toml Cargo.lock go.mod go.sum go.work Gemfile Gemfile.lock *.gemspec composer.json composer.lock',
  'pom.xml *.gradle *.gradle.kts gradle.lockfile libs.versions.toml *.csproj packages.lock.json Directory.Packages.props',
  '*requirements*.in conda-lock.yml .nvmrc .node-version .tool-versions rust-toolchain.toml',
  'mix.exs mix.lock pubspec.yaml pubspec.lock Package.swift Package.resolved Podfile Podfile.lock',
].flatMap((names) => names.split(' '))

/** The changed paths that patterns in `.gitignore` syntax name. They count from the project's folder and from the root. */
export async function matchPaths(
  changes: { path: string }[],
  patterns: string[],
  { project }: Plan,
): Promise<string[]> {
  const { default: ignore } = await import('ignore')
  const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(
    patterns.map((pattern) => pattern.replace(/^(!?)\.\//, '$1/')),
  )
  const spellings = (path: string): string[] =>
    [path, posix.relative(`/${project?.identity.subfolder ?? ''}`, `/${path}`)].filter(
      (each) => each && !each.startsWith('../'),
    )
  return changes.map(({ path }) => path).filter((path) => spellings(path).some((each) => matcher.ignores(each)))
}
