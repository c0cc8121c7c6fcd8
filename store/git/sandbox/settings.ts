import { join } from 'node:path'
import { namesIn, unlessMissing } from '../disk.ts'
import { appendFile, copyFile, cp, mkdir, readFile } from '../in-place.ts'
import { toText } from '../paths.ts'
import type { ProjectRepo } from '../project.ts'

/** Who commits, what is ignored, and how a file differs from its blob and is merged. Nothing that leads back to the project. */
const INHERITED = [
  '(user|author|committer)\\.(name|email)',
  'core\\.(autocrlf|eol|checkroundtripencoding|excludesfile|attributesfile)',
  'filter\\..*',
  '(diff|merge)\\..*\\..*',
  '(git-crypt|transcrypt)\\..*',
  'lfs\\.url',
  'submodule\\..*\\.active',
]

/** git's own, and the stores of large files, which are shared or left behind. */
const NOT_FILTER_STATE = /^(annex|config|hooks|index|info|lfs|logs|modules|objects|refs|shallow|worktrees)$/

export type Setting = [key: string, value: string]

/** A push does not carry git-lfs's large files, so on a remote its pointers are left as pointers. */
export const REMOTE_SETTINGS: Setting[] = [
  ['filter.lfs.process', ''],
  ['filter.lfs.clean', ''],
  ['filter.lfs.smudge', ''],
  ['filter.lfs.required', 'false'],
]

/** Gives a new git folder the project's settings. A plain folder has none, and its files keep their bytes. */
export async function inheritSettings(repo: ProjectRepo | undefined, gitDir: string): Promise<void> {
  await mkdir(join(gitDir, 'info'), { recursive: true })
  if (!repo) return addSettings(gitDir, [['core.autocrlf', 'false']])
  await addSettings(gitDir, await readSettings(repo, INHERITED))
  // A linked worktree may have its own, or use that of the main one.
  for (const from of new Set([repo.commonDir, repo.gitDir])) await copyFilterState(from, gitDir)
  for (const name of ['exclude', 'attributes']) {
    await unlessMissing(copyFile(join(repo.commonDir, 'info', name), join(gitDir, 'info', name)))
  }
}

/** A project is located anew for each piece of work, which then reads its settings once. */
const listed = new WeakMap<ProjectRepo, Setting[]>()

/** The project's settings whose keys match one of these patterns. */
export async function readSettings(repo: ProjectRepo, patterns: string[]): Promise<Setting[]> {
  const all = listed.get(repo) ?? (await listSettings(repo))
  listed.set(repo, all)
  const wanted = new RegExp(`^(${patterns.join('|')})$`)
  return all.filter(([key]) => wanted.test(key))
}

async function listSettings({ git }: ProjectRepo): Promise<Setting[]> {
  const found = await git.without('core.sparseCheckout').fields(['config', '-z', '--list'])
  return found.map(toText).map((entry): Setting => {
    const [key = '', ...lines] = entry.split('\n')
    return [key, lines.length > 0 ? lines.join('\n') : 'true']
  })
}

/** Copies what filters keep in a git folder under their own names, as git-crypt does its keys. `to` has the settings. */
export async function copyFilterState(from: string, to: string): Promise<void> {
  const config = await readFile(join(to, 'config'), 'utf8')
  const filters = [...config.matchAll(/^\[filter "(.+)"\]$/gm)].map(([, name = '']) => name)
  for (const name of await namesIn(from)) {
    // A second key of git-crypt has a filter of its own, `git-crypt-NAME`, and the same folder.
    const isNamed = filters.some((filter) => filter === name || filter.startsWith(`${name}-`))
    if (!isNamed || NOT_FILTER_STATE.test(name)) continue
    await cp(join(from, name), join(to, name), { recursive: true, dereference: true })
  }
}

/** Appends to the file itself, because `git config` would take a process for each setting. */
export async function addSettings(gitDir: string, settings: Setting[]): Promise<void> {
  const sections = settings.map(([key, value]) => {
    const [section, ...rest] = key.split('.')
    const name = rest.pop()
    return `[${section}${rest.length > 0 ? ` ${quote(rest.join('.'))}` : ''}]\n\t${name} = ${quote(value)}\n`
  })
  await appendFile(join(gitDir, 'config'), sections.join(''))
}

function quote(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`
}
