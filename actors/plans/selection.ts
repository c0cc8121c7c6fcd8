import { realpath } from 'node:fs/promises'
import { isAbsolute, posix, relative } from 'node:path'
import type { Selection } from '../../machines/model/files.ts'
import { listPaths } from '../../machines/model/paths.ts'
import type { Plan } from '../../machines/model/plan.ts'
import { filesIn, sandboxOf } from '../../store/folders.ts'
import type { Chooser, Part } from '../../store/git/index.ts'
import type { Services } from '../services.ts'
import { findProject, rootOf } from './files.ts'

type Matcher = (path: string) => boolean

/** A name is a file or a folder, from the repository's root. With a `*` it is also a pattern, as in `.gitignore`. */
export async function matcherOf(names: readonly string[]): Promise<Matcher> {
  const { default: ignore } = await import('ignore')
  const patterns = names.filter((name) => name.includes('*')).map((name) => name.replace(/^[!#]/, '\\$&'))
  const globs = ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns)
  return (path) =>
    names.some((name) => name === '.' || path === name || path.startsWith(`${name}/`)) || globs.ignores(path)
}

export async function chooserOf({ only, except = [] }: Selection): Promise<Chooser> {
  const [isIn, isOut] = await Promise.all([matcherOf(only ?? ['.']), matcherOf(except)])
  return (paths) => paths.some(isIn) && !paths.some(isOut)
}

/** Why a part cannot be applied by itself. */
export function flawOf({ chosen, displaced }: Part): string | undefined {
  if (chosen.length === 0) return 'Those paths leave nothing to apply.'
  if (displaced.length === 0) return undefined
  return `${listPaths(displaced)} cannot be left out, since a file or a folder that is to be applied takes its place.`
}

/** A place on disk as a path from the repository's root, if it lies in the project or in the sandbox. */
async function pathFromRoot(services: Services, plan: Plan, place: string): Promise<string | undefined> {
  const project = plan.project?.remote ? undefined : await findProject(services, plan)
  // The sandbox comes first, since the data folder may lie in the project.
  const roots = [filesIn(sandboxOf(services.dataDir, plan), plan), ...(project ? [rootOf(plan, project)] : [])]
  const real = await Promise.all(roots.map((root) => realpath(root).catch(() => root)))
  return [...roots, ...real].map((root) => relative(root, place)).find((path) => !/^\.\.(\/|$)/.test(path))
}

/**
 * Reads a path as a person gave it. It counts from `cwd`, from the repository's root or from the project's folder:
 * the first by which it names one of `changed`. Undefined if none does.
 */
export async function anchor(
  services: Services,
  plan: Plan,
  given: string,
  changed: string[],
  cwd?: string,
): Promise<string | undefined> {
  const here = cwd === undefined ? undefined : await pathFromRoot(services, plan, cwd)
  const isExplicit = here !== undefined && /^\.\.?(\/|$)/.test(given)
  const starts = isExplicit ? [here] : [here ?? '', '', plan.project?.identity.subfolder ?? '']
  const readings = isAbsolute(given)
    ? [await pathFromRoot(services, plan, given)]
    : starts.map((start) => posix.join(start, given))
  for (const reading of new Set(readings)) {
    if (reading === undefined || /^\.\.(\/|$)/.test(reading)) continue
    const name = reading.replace(/\/$/, '') || '.'
    if (changed.some(await matcherOf([name]))) return name
  }
  return undefined
}
