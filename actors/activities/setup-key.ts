import { createHash } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { readFile, readlink, stat } from 'node:fs/promises'
import type { Setup } from '../../machines/model/action.ts'
import { inBatches } from '../../store/git/disk.ts'
import { onDisk, type RawPath } from '../../store/git/paths.ts'
import type { Site } from '../../store/setup-cache/entries.ts'
import type { Survey } from '../../store/setup-cache/survey.ts'
import { argumentVariables } from '../input/arguments.ts'
import { digestOf } from './digest.ts'
import { environmentOf } from './environment.ts'
import type { Try } from './try.ts'

/** Raise it when an entry's layout or meaning changes. */
const LAYOUT = 1
const ARGUMENT = 'PLAN_ARG_[A-Z0-9_]*'
/** Actions, and what is written about them, name arguments that only their steps read. */
const NOT_SCRIPTS = [':!*.yaml', ':!*.yml', ':!*.md']
/** An included file up to this size may have been pointed at its sandbox. */
const MAX_REPOINTED_BYTES = 1024 * 1024

async function contentOf({ root, mark }: Site, path: RawPath, isLink: boolean): Promise<string> {
  const [file, hash] = [onDisk(root, path), createHash('sha256')]
  const add = (text: string): unknown => hash.update(`${text.replaceAll(mark, '')}\0`, 'latin1')
  if (isLink) add(await readlink(file, 'latin1'))
  const stats = await stat(file).catch(() => undefined)
  if (stats?.isFile()) {
    add(String(stats.mode))
    if (stats.size <= MAX_REPOINTED_BYTES) add(await readFile(file, 'latin1'))
    else for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer)
  }
  return hash.digest('hex')
}

/** Children differ in arguments that no setup reads, and must share an entry. So only those count that a script names. */
async function argumentsOf(
  { activity }: Try,
  { run }: Setup,
  commit: string | undefined,
): Promise<Record<string, string>> {
  const all = argumentVariables(activity.history.definition.args)
  if (Object.keys(all).length === 0 || commit === undefined || run.includes('PLAN_ACTION_DIR')) return all
  const search = ['grep', '-hoIE', '--no-color', '--no-line-number', '--no-column', ARGUMENT, commit, '--']
  const inFiles = await activity.workspace.repository.store.git.lines([...search, ...NOT_SCRIPTS], { allow: [1] })
  const named = [...inFiles, ...(run.match(new RegExp(ARGUMENT, 'g')) ?? [])]
  return Object.fromEntries(Object.entries(all).filter(([name]) => named.some((start) => name.startsWith(start))))
}

/** The inherited variables that the command names, and the one by which package managers leave half of a tree out. */
async function variablesOf(attempt: Try, { run }: Setup, { mark }: Site): Promise<unknown[]> {
  const env = await environmentOf(attempt)
  const names = ['NODE_ENV', ...(run.match(/\w+/g) ?? [])].filter((name) => name !== 'PWD' && Object.hasOwn(env, name))
  return names.map((name) => [name, env[name]?.replaceAll(mark, '')])
}

export interface Sources {
  found: Survey
  /** The inputs, and the included files. */
  paths: RawPath[]
  commit: string | undefined
}

/** All that is known to decide what a setup leaves, besides its project. */
export async function keyOf(
  attempt: Try,
  setup: Setup,
  site: Site,
  { found, paths, commit }: Sources,
): Promise<string> {
  const { services, history } = attempt.activity
  const contents: Record<string, string> = Object.create(null) as Record<string, string>
  await inBatches(paths, async (path) => {
    contents[path] = await contentOf(site, path, found.get(path)?.isSymbolicLink() === true)
  })
  const { run, shell = history.definition.action.shell ?? 'sh', cwd, env } = setup
  return digestOf(LAYOUT, contents, {
    script: { run, shell, cwd, env },
    args: await argumentsOf(attempt, setup, commit),
    variables: await variablesOf(attempt, setup, site),
    confinement: attempt.confinement,
    isWrapped: services.exec !== undefined,
    machine: [process.platform, process.arch],
    // Sandboxes that share an entry have paths of one length, which differ only in the mark.
    place: site.root.replace(site.mark, '*'.repeat(site.mark.length)),
  })
}
