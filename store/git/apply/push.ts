import { PlanchartError } from '../../../machines/model/errors.ts'
import type { Env } from '../environment.ts'
import { projectAt, type ProjectRepo, readHead, resolveRef } from '../project.ts'

/** The remote that `git push` would send a branch to. A new branch goes where the current one does. */
export async function remoteOf(repo: ProjectRepo, given?: string): Promise<string> {
  const { git } = repo
  const { branch: current } = await readHead(repo)
  const branch = given ?? current
  if (branch === null) {
    throw new PlanchartError('ILLEGAL_STATE', 'HEAD is detached, so there is no branch to push. Add --branch.')
  }
  const remotes = await git.lines(['remote'])
  const keys = [
    `branch.${branch}.pushRemote`,
    'remote.pushDefault',
    `branch.${branch}.remote`,
    `branch.${current}.remote`,
  ]
  const configured = await Promise.all(keys.map((key) => git.text(['config', '--get', key], { allow: [1] })))
  const remote = [...configured, 'origin', remotes.length === 1 && remotes[0]].find((name) =>
    remotes.includes(name || ''),
  )
  if (remote) return remote
  const way = remotes.length === 0 ? 'Add one with `git remote add`' : 'Choose one with `git config remote.pushDefault`'
  throw new PlanchartError('ILLEGAL_STATE', `The project has no remote to push ${branch} to. ${way}.`)
}

/** Refuses flags that need a commit, or somewhere to push it, in a folder that has no way to give that. */
export async function checkCommitsAt(
  path: string,
  flags: string[],
  branch: string | undefined,
  env: Env,
): Promise<void> {
  const { root, repo } = await projectAt(path, env)
  if (!repo) {
    throw new PlanchartError('INVALID_INPUT', `${root} is not a git repository, so there is no commit for ${flags[0]}.`)
  }
  if (flags.includes('--push')) await remoteOf(repo, branch)
}

/**
 * The least that puts a plan's commit on the remote: that commit, or after a pull has merged it, the branch.
 * Null if the remote is known to have it.
 */
export async function commitToPush(
  { git }: ProjectRepo,
  { planId, commit, branch, remote }: Record<'planId' | 'commit' | 'branch' | 'remote', string>,
): Promise<string | null> {
  const ref = `refs/heads/${branch}`
  const holds = (tip: string, ancestor: string): Promise<boolean> =>
    git.holds(['merge-base', '--is-ancestor', ancestor, tip])
  // A rebase gives the commit another id, and keeps its trailer.
  const rebased = (): Promise<string> =>
    git.text(['rev-list', '--max-count=1', `--grep=^Plan-Id: ${planId}$`, ref, '--'], { allow: [128] })
  const own = (await holds(ref, commit)) ? commit : await rebased()
  if (own === '') throw new PlanchartError('ILLEGAL_STATE', `The branch ${branch} no longer holds the plan's commit.`)
  const theirs = await resolveRef(git, `refs/remotes/${remote}/${branch}`)
  if (theirs === null || (await holds(own, theirs))) return own
  return (await holds(theirs, own)) ? null : resolveRef(git, ref)
}
