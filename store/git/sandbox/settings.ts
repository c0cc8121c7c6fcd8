import { appendFile, copyFile, mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { unlessMissing } from '../disk.ts'
import { toText } from '../paths.ts'
import type { ProjectRepo } from '../project.ts'

/** Who commits, what is ignored, and how a file differs from its blob. Nothing that leads back to the project. */
const INHERITED = [
  '(user|author|committer)\\.(name|email)',
  'core\\.(autocrlf|eol|checkroundtripencoding|excludesfile|attributesfile)',
  'filter\\..*',
  'lfs\\.url',
  'submodule\\..*\\.active',
]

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
  const found = await repo.git.fields(['config', '-z', '--get-regexp', `^(${INHERITED.join('|')})$`], { allow: [1] })
  const settings = found.map(toText).map((entry): Setting => {
    const [key = '', ...lines] = entry.split('\n')
    return [key, lines.length > 0 ? lines.join('\n') : 'true']
  })
  await addSettings(gitDir, settings)
  for (const name of ['exclude', 'attributes']) {
    await unlessMissing(copyFile(join(repo.commonDir, 'info', name), join(gitDir, 'info', name)))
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
