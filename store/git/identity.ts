import { createHash } from 'node:crypto'
import { join } from 'node:path'
import type { ProjectIdentity } from '../../machines/model/files.ts'
import { entryAt, unlessMissing } from './disk.ts'
import type { Env } from './environment.ts'
import { stat } from './in-place.ts'
import { projectAt } from './project.ts'

/** A project on a remote is known by its address instead. */
export const NO_FOLDER: ProjectIdentity = { subfolder: '', git: null }

/** A history can take seconds to walk, so a new plan reads it as a clone of this depth would have it. */
const DEPTH = 1000

/**
 * Undefined if the folder is gone. Give the identities that it will be compared with: a repository that has their
 * fingerprint is not looked into, and in any other the whole history is searched for their commits.
 */
export async function identifyProject(
  path: string,
  env: Env,
  known: ProjectIdentity[] = [],
): Promise<ProjectIdentity | undefined> {
  if (!(await unlessMissing(stat(path)))?.isDirectory()) return undefined
  const { subfolder, repo } = await projectAt(path, env)
  if (!repo) return { subfolder, git: null }
  const folder = await stat(repo.commonDir, { bigint: true })
  const fingerprint = `${folder.ino}:${folder.birthtimeNs}`
  if (known[0] && known.every(({ git }) => git?.fingerprint === fingerprint)) return { subfolder, git: known[0].git }
  const depth = known.length > 0 ? [] : [`--max-count=${DEPTH}`]
  const [cuts, history, url] = await Promise.all([
    entryAt(join(repo.commonDir, 'shallow')),
    repo.git.lines(['rev-list', ...depth, '--first-parent', '--ignore-missing', 'HEAD', '--']),
    repo.git.text(['config', '--get', 'remote.origin.url'], { allow: [1] }),
  ])
  // A CI system puts a new token in the address for every job.
  const origin = url
    ? createHash('sha256')
        .update(url.replace(/\/\/[^/]*@/, '//'))
        .digest('hex')
    : null
  const sought = new Set(known.flatMap(({ git }) => git?.rootCommits ?? []))
  const rootCommits = history.filter((commit, index) => [0, history.length - 1].includes(index) || sought.has(commit))
  const shallow = cuts !== undefined || (depth.length > 0 && history.length === DEPTH)
  return { subfolder, git: { fingerprint, rootCommits, shallow, origin } }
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
