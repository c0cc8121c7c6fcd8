import type { Revision } from '../../../machines/files.ts'
import { checkBranchName, refuseTaken } from '../apply/branch.ts'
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

export async function checkNewRemoteBranch(store: ObjectStore, remote: Remote, name: string): Promise<void> {
  refuseTaken(branchesIn(await listRefs(store, remote, name)), name)
}

/** Publishing again adds a commit. A ref beside the branch says that it is this plan's, to every machine. */
export async function publishToRemote(
  store: ObjectStore,
  remote: Remote,
  { revision, branch, message }: { revision: Revision; branch: string; message: string },
): Promise<string> {
  const refs = await listRefs(store, remote, branch)
  const markOf = (commit: string): string => `${remote.refs}/published/${commit}`
  const tip = refs.get(HEADS + branch)
  if (tip === undefined || !refs.has(markOf(tip))) refuseTaken(branchesIn(refs), branch)

  const earlier = tip ? [tip] : []
  await remote.obtain([revision.commit, revision.base, ...earlier])
  const tree = await store.treeOf(revision.commit)
  if (tip && tree === (await store.treeOf(tip))) return tip
  const hasBase = tip && (await store.git.holds(['merge-base', '--is-ancestor', revision.base, tip]))
  const parents = hasBase ? earlier : [...earlier, revision.base]
  const { commit } = await commitAsUser(store, store.userGit, { tree, parents, message })
  await (await remote.connect()).push([`${commit}:${HEADS}${branch}`, `${commit}:${markOf(commit)}`], '--atomic')
  return commit
}
