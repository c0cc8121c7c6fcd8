import { randomUUID } from 'node:crypto'
import type { WorkErrorOptions } from '../../../machines/model/errors.ts'
import type { Applied, ApplyIntent } from '../../../machines/model/files.ts'
import { asBranchTaken, parentsOnDraft, refuseStepsOnDraft, suggestBranch } from '../apply/branch.ts'
import { type ApplyRequest, type PreparedApply, type RefusedApply, warnOfLostExtras } from '../apply/prepare.ts'
import { commitSeries } from '../apply/series.ts'
import { resultOf } from '../apply/write.ts'
import { mergeTrees } from '../merge.ts'
import type { ObjectStore } from '../object-store.ts'
import { diffTrees } from '../trees.ts'
import { claimRemoteBranch } from './branch.ts'
import { Rejected } from './connection.ts'
import type { Remote } from './remote.ts'

// An apply is one atomic push of two refs: the branch, and the plan's fence, which gets a commit on top of the one
// that it had when the apply was prepared. Whoever takes over puts another commit there first. The push is then
// no fast-forward, so it can never land, however long its owner has been frozen.

export async function preparePush(
  store: ObjectStore,
  remote: Remote,
  { revision, mode, message, stages }: ApplyRequest,
): Promise<PreparedApply | RefusedApply> {
  const isNew = mode.kind === 'branch'
  const branch = isNew ? mode.name : remote.branch
  const draft = isNew ? await claimRemoteBranch(store, remote, branch).catch(asBranchTaken) : null
  refuseStepsOnDraft(draft, branch, stages !== undefined)
  if (draft) await remote.obtain([draft])
  const { tip, fence } = await remote.head()
  const { tree, conflicts } = await mergeTrees(store, revision.base, revision.commit, tip)
  if (conflicts.length > 0) return { conflicts, ignoredInTheWay: [] }

  const filesChanged = (await diffTrees(store, tip, tree)).length
  const found = { sameTree: tree === (await store.treeOf(revision.commit)), branch: remote.branch }
  const idle = { token: randomUUID(), files: null, ref: null, branch: isNew ? null : branch, filesChanged }
  const lost = await warnOfLostExtras(store, revision)
  if (filesChanged === 0 && !draft) {
    const warnings = isNew ? [`The plan changes nothing, so the branch "${branch}" was not made.`] : []
    return { ...found, merged: { commit: tip, base: tip }, intent: idle, warnings: [...warnings, ...lost] }
  }
  const parents = await parentsOnDraft(store, draft, tip)
  const { commit, commits, warnings } = await commitSeries(store, store.userGit, {
    start: tip,
    tree,
    parents,
    message,
    stages,
  })
  const ref = { name: `refs/heads/${branch}`, from: isNew ? draft : tip, to: commit }
  const post = await store.commit(tree, fence ? [fence] : [], `Apply ${idle.token}`)
  const intent = {
    ...idle,
    branch,
    ref,
    commits,
    change: { before: tip, after: commit },
    fence: { from: fence, to: post },
  }
  return { ...found, merged: { commit, base: tip }, intent, warnings: [...warnings, ...lost] }
}

function adviceOnRefusal(isProjectsBranch: boolean): WorkErrorOptions {
  if (!isProjectsBranch) {
    return { hint: 'Meet the rule that the remote names, then retry; or apply with another --branch or --message.' }
  }
  const hint =
    'If the branch is protected, apply to a new one. Otherwise meet the rule that the remote names, and retry.'
  return { hint, remedy: { move: 'apply', branch: suggestBranch() } }
}

export async function push(store: ObjectStore, remote: Remote, intent: ApplyIntent): Promise<Applied | 'moved'> {
  const { ref, fence } = intent
  if (!ref || !fence) return resultOf(intent)
  const connection = await remote.connect()
  await store.fault('apply.locked')
  try {
    await connection.push([`${ref.to}:${ref.name}`, `${fence.to}:${remote.refs}/fence`], '--atomic')
  } catch (error) {
    if (!(error instanceof Rejected)) throw error
    if (error.isOutrun) return 'moved'
    throw error.category === 'resource' ? error.advised(adviceOnRefusal(intent.branch === remote.branch)) : error
  }
  await store.fault('apply.moved-branch')
  return resultOf(intent)
}

/** Whether the push has landed. If it has not, it no longer can once this resolves. */
export async function settlePush(store: ObjectStore, remote: Remote, intent: ApplyIntent): Promise<boolean> {
  const { ref, fence, branch } = intent
  if (!ref || !fence || !branch) return true
  const holds = async (tip: string | null, commit: string): Promise<boolean> =>
    tip !== null && store.git.holds(['merge-base', '--is-ancestor', commit, tip])

  const now = await remote.look(branch)
  // The fence still tells when the branch has been rewritten or deleted since.
  if ((await holds(now.tip, ref.to)) || (await holds(now.fence, fence.to))) return true
  if (now.fence !== null && now.fence !== fence.from) return false

  const post = await store.commit(await store.emptyTree(), now.fence ? [now.fence] : [], `Call off ${intent.token}`)
  try {
    await (await remote.connect()).push([`${post}:${remote.refs}/fence`])
    return false
  } catch (error) {
    if (error instanceof Rejected && error.isOutrun) return settlePush(store, remote, intent)
    throw error
  }
}
