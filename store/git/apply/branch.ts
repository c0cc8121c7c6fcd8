import { randomUUID } from 'node:crypto'
import { PlanchartError, WorkError } from '../../../machines/model/errors.ts'
import type { Revision } from '../../../machines/model/files.ts'
import type { Env } from '../environment.ts'
import type { Git } from '../git.ts'
import { mergeTrees } from '../merge.ts'
import type { ObjectStore } from '../object-store.ts'
import { projectAt, type Project, type ProjectRepo, readHead, resolveRef } from '../project.ts'
import { borrowHead } from '../snapshot.ts'
import { commitAsUser, deliverCommit, moveRef } from './commit.ts'

async function checkNewBranch(project: Project, name: string): Promise<void> {
  const repo = await checkName(project, name)
  const branches = await repo.git.lines(['for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads'])
  // The current branch is no ref until its first commit.
  const { branch: current } = await readHead(repo)
  refuseTaken([...branches, ...(current === null ? [] : [current])], name)
}

export function refuseTaken(branches: string[], name: string): void {
  const taken = branches.find(
    (branch) => branch === name || branch.startsWith(`${name}/`) || name.startsWith(`${branch}/`),
  )
  if (taken === undefined) return
  const clash = taken === name ? '' : `, and git cannot have "${name}" beside it`
  throw new PlanchartError(
    'ALREADY_EXISTS',
    `The project already has a branch "${taken}"${clash}. Choose another name.`,
  )
}

/** A name that is unlikely to be taken, for advice that needs one. */
export function suggestBranch(): string {
  return `plan-${randomUUID().slice(0, 8)}`
}

/** A branch that was free when apply was asked for, and no longer is, fails the work. */
export function asBranchTaken(error: unknown): never {
  if (!(error instanceof PlanchartError)) throw error
  const remedy = { move: 'apply', branch: suggestBranch() } as const
  throw new WorkError('resource', error.message, { cause: error, hint: 'Apply to another branch.', remedy })
}

/**
 * Refuses a branch that this plan may not write. Gives its tip if it is the plan's own draft, which nobody has moved,
 * and null if it is new.
 */
export async function claimBranch(
  store: ObjectStore,
  project: Project,
  name: string,
): Promise<{ repo: ProjectRepo; tip: string | null }> {
  const repo = await checkName(project, name)
  const ref = `refs/heads/${name}`
  const tip = await resolveRef(repo.git, ref)
  const isDraft =
    tip !== null && (await store.exists()) && (await resolveRef(store.git, `${store.refs}/published/${tip}`))
  if (!isDraft) await checkNewBranch(project, name)
  else if (await repo.git.text(['for-each-ref', '--format=%(worktreepath)', ref])) {
    throw new PlanchartError('ILLEGAL_STATE', `"${name}" is checked out, so it cannot move. Switch to another branch.`)
  }
  return { repo, tip }
}

/** The parents of a commit on `start` that adds to a draft branch, so that it can be pushed without force. */
export async function parentsOnDraft(store: ObjectStore, tip: string | null, start: string | null): Promise<string[]> {
  const hasStart =
    tip !== null && start !== null && (await store.git.holds(['merge-base', '--is-ancestor', start, tip]))
  return [tip, hasStart ? null : start].filter((parent) => parent !== null)
}

/** A draft holds the plan's work already, so a commit for its first step would take most of that out again. */
export function refuseStepsOnDraft(tip: string | null, name: string, hasStages: boolean): void {
  if (tip === null || !hasStages) return
  const remedy = { move: 'apply', branch: suggestBranch() } as const
  const hint = 'Apply to a new branch, or without --commit-per-step.'
  throw new WorkError('resource', `"${name}" is the plan's draft, which can only be finished with one commit.`, {
    hint,
    remedy,
  })
}

/** `checkNewBranch`, for a folder that has no object store yet. */
export async function checkBranchAt(path: string, name: string, env: Env): Promise<void> {
  await checkNewBranch(await projectAt(path, env), name)
}

async function checkName({ root, repo }: Project, name: string): Promise<ProjectRepo> {
  if (!repo) throw new PlanchartError('INVALID_INPUT', `${root} is not a git repository, so it cannot have a branch.`)
  await checkBranchName(repo.git, name)
  return repo
}

export async function checkBranchName(git: Git, name: string): Promise<string> {
  if (
    /^-|^HEAD$|^@$/.test(name) ||
    name.includes('\0') ||
    !(await git.holds(['check-ref-format', `refs/heads/${name}`]))
  ) {
    throw new PlanchartError('INVALID_INPUT', `${JSON.stringify(name)} is not a valid name for a git branch.`)
  }
  return name
}

/** Publishing again adds a commit. */
export async function publishBranch(
  store: ObjectStore,
  project: Project,
  { revision, branch, message }: { revision: Revision; branch: string; message: string },
): Promise<string> {
  const { repo, tip } = await claimBranch(store, project, branch)
  const start = await startOf(store, repo, revision)
  const { tree, conflicts } = await mergeTrees(
    store,
    revision.base,
    revision.commit,
    start ?? (await store.emptyTree()),
  )
  if (conflicts.length > 0) {
    throw new PlanchartError(
      'ILLEGAL_STATE',
      `The plan's changes to ${conflicts.join(', ')} build on work that the project had not committed. Commit it, then sync the plan.`,
    )
  }
  if (tip !== null && tree === (await store.treeOf(tip))) return tip
  const parents = await parentsOnDraft(store, tip, start)
  const { commit } = await commitAsUser(store, repo.git, { tree, parents, message })
  await store.keep([commit], 'published')
  await deliverCommit(store, repo, commit)
  await moveRef(store, repo, { name: `refs/heads/${branch}`, from: tip, to: commit })
  return commit
}

/** The commit that the plan started from, where later work cannot conflict with it; failing that, HEAD. */
export async function startOf(store: ObjectStore, repo: ProjectRepo, { base }: Revision): Promise<string | null> {
  const head = await borrowHead(store, repo)
  const parent = await resolveRef(store.git, `${base}^`)
  const inProject = parent !== null && (await repo.git.holds(['cat-file', '-e', parent]))
  return inProject ? parent : head.commit
}
