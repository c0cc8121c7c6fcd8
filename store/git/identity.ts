import { createHash } from 'node:crypto'
import { stat } from 'node:fs/promises'
import { join } from 'node:path'
import type { ProjectIdentity } from '../../machines/model/files.ts'
import { entryAt, unlessMissing } from './disk.ts'
import type { Env } from './environment.ts'
import { projectAt } from './project.ts'

/** A project on a remote is known by its address instead. */
export const NO_FOLDER: ProjectIdentity = { subfolder: '', git: null }

/** Undefined if the folder is gone. A repository that still has the fingerprint of `known` is not looked into. */
export async function identifyProject(
  path: string,
  env: Env,
  known?: ProjectIdentity,
): Promise<ProjectIdentity | undefined> {
  if (!(await unlessMissing(stat(path)))?.isDirectory()) return undefined
  const { subfolder, repo } = await projectAt(path, env)
  if (!repo) return { subfolder, git: null }
  const folder = await stat(repo.commonDir, { bigint: true })
  const fingerprint = `${folder.ino}:${folder.birthtimeNs}`
  if (known?.git?.fingerprint === fingerprint) return { subfolder, git: known.git }
  const [shallow, rootCommits, url] = await Promise.all([
    entryAt(join(repo.commonDir, 'shallow')),
    repo.git.lines(['rev-list', '--max-parents=0', '--first-parent', '--ignore-missing', 'HEAD', '--']),
    repo.git.text(['config', '--get', 'remote.origin.url'], { allow: [1] }),
  ])
  // A CI system puts a new token in the address for every job.
  const origin = url
    ? createHash('sha256')
        .update(url.replace(/\/\/[^/]*@/, '//'))
        .digest('hex')
    : null
  return { subfolder, git: { fingerprint, rootCommits, shallow: shallow !== undefined, origin } }
}

/**
 * A repository stays the same project when its history is rewritten, and so does a fresh clone of it.
 * A plain folder stays the same when it becomes a repository.
 */
export function isSameProject(recorded: ProjectIdentity, found: ProjectIdentity): boolean {
  if (recorded.subfolder !== found.subfolder) return false
  const [before, now] = [recorded.git, found.git]
  if (before === null || now === null) return before === null
  return (
    before.fingerprint === now.fingerprint ||
    before.rootCommits.some((commit) => now.rootCommits.includes(commit)) ||
    ((before.shallow || now.shallow) && before.origin !== null && before.origin === now.origin)
  )
}
