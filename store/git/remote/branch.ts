import type { Revision } from '../../../machines/model/files.ts'
import { checkBranchName, parentsOnDraft, refuseTaken } from '../apply/branch.ts'
import { commitAsUser } from '../apply/commit.ts'
import type { ObjectStore } from '../object-store.ts'
import type { Remote } from './remote.ts'

const HEADS = 'refs/heads/'

async function listRefs(store: ObjectStore, remote: Remote, name: string): Promise<Map<string, string>> {
  const connection = await remote.connect()
  await checkBranchName(store.git, name)
  return connection.list(`${HEADS}*`, `${remote.refs}/published/*`)
}

function branchesIn(refs: Map<string, string>): string[] {
  return [...refs.keys()].filter((ref) => ref.startsWith(HEADS)).map((ref) => ref.slice(HEADS.length))
}

function markOf(remote: Remote, commit: string): string {
  return `${remote.refs}/published/${commit}`
}

/** Refuses a branch that this plan may not write. Gives its tip if it is the plan's own draft, and null if it is new. */
export async function claimRemoteBranch(store: ObjectStore, remote: Remote, name: string): Promise<string | null> {
  const refs = await listRefs(store, remote, name)
  const tip = refs.get(HEADS + name) ?? null
  if (tip === null || !refs.has(markOf(remote, tip))) refuseTaken(branchesIn(refs), name)
  return tip
}

/** Publishing again adds a commit. A ref beside the branch says that it is this plan's, to every machine. */
export async function publishToRemote(
  store: ObjectStore,
  remote: Remote,
  { revision, branch, message }: { revision: Revision; branch: string; message: string },
): Promise<string> {
  const tip = await claimRemoteBranch(store, remote, branch)
  await remote.obtain([revision.commit, revision.base, ...(tip ? [tip] : [])])
  const tree = await store.treeOf(revision.commit)
  if (tip && tree === (await store.treeOf(tip))) return tip
  const parents = await parentsOnDraft(store, tip, revision.base)
  const { commit } = await commitAsUser(store, store.userGit, { tree, parents, message })
  await (await remote.connect()).push(
    [`${commit}:${HEADS}${branch}`, `${commit}:${markOf(remote, commit)}`],
    '--atomic',
  )
  return commit
}
