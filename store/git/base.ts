import { PlanchartError, WorkError } from '../../machines/model/errors.ts'
import type { Base } from '../../machines/model/files.ts'
import { borrowSubmodules } from './borrow.ts'
import type { Env } from './environment.ts'
import type { ObjectStore } from './object-store.ts'
import { fetchMissing } from './partial.ts'
import { projectAt, type Project } from './project.ts'
import { borrowHead } from './snapshot.ts'

/** The commit that a ref names now, in the repository that a folder is in. */
export async function resolveBase(path: string, ref: string, env: Env): Promise<Base> {
  const { root, subfolder, repo } = await projectAt(path, env)
  if (!repo) throw new PlanchartError('INVALID_INPUT', `${root} is not a git repository, so it has no "${ref}".`)
  const resolve = (name: string): Promise<string> =>
    repo.git.text(['rev-parse', '--quiet', '--verify', '--end-of-options', name], { allow: [1, 128] })
  const object = await resolve(ref)
  const commit = /^\w+$/.test(object) && (await resolve(`${object}^{commit}`))
  if (!commit) {
    throw new PlanchartError('INVALID_INPUT', `${JSON.stringify(ref)} is no branch, tag or commit of ${root}.`)
  }
  if (!(await resolve(`${commit}:${subfolder}`))) {
    throw new PlanchartError('INVALID_INPUT', `The project's folder, ${subfolder}, is not in ${ref}.`)
  }
  return { ref, commit }
}

/** A snapshot of that commit, as a clean checkout of it would give. Call only inside `exclusively`. */
export async function snapshotBase(
  store: ObjectStore,
  { root, repo }: Project,
  { ref, commit }: Base,
): Promise<string> {
  if (repo) await borrowHead(store, repo)
  if (!repo || !(await store.has(commit))) {
    const hint = 'Fetch it again, then retry.'
    throw new WorkError('resource', `The project no longer has ${commit}, which ${ref} named.`, { hint })
  }
  await fetchMissing(store, repo, [`${commit}^{tree}`])
  const snapshot = await store.commit(await store.treeOf(commit), [commit], 'The project at its base')
  await store.keep([snapshot])
  await borrowSubmodules(store, root, snapshot)
  return snapshot
}
