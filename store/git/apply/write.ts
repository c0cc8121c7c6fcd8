import { join } from 'node:path'
import { WorkError } from '../../../machines/model/errors.ts'
import type { Applied, ApplyIntent } from '../../../machines/model/files.ts'
import { copyIndex, flush } from '../disk.ts'
import { rename } from '../in-place.ts'
import type { ObjectStore } from '../object-store.ts'
import { listPaths } from '../paths.ts'
import { type Project, type ProjectRepo, resolveRef } from '../project.ts'
import { readProject } from '../snapshot.ts'
import { type Change, diffTrees, editIndex } from '../trees.ts'
import { deliverCommit, moveRef } from './commit.ts'
import { ProjectLocks, refuseOpenOperation } from './locks.ts'
import { findObstacles, overlapping } from './obstacles.ts'
import { Swap } from './swap.ts'

export function resultOf({ branch, ref, filesChanged, filesLeftOut, commits }: ApplyIntent): Applied {
  return {
    branch,
    commit: ref?.to ?? null,
    filesChanged,
    ...(filesLeftOut && { filesLeftOut }),
    ...(commits && { commits }),
  }
}

export async function changesOf(store: ObjectStore, { files }: ApplyIntent): Promise<Change[]> {
  return files ? diffTrees(store, files.before, files.after) : []
}

/** Files, then the ref, then the index. Moving the ref is the moment at which the apply has happened. */
export async function writeApply(
  store: ObjectStore,
  project: Project,
  intent: ApplyIntent,
): Promise<Applied | 'moved'> {
  const { repo } = project
  const { files, ref } = intent
  const locks = repo && new ProjectLocks(repo, store.planId, intent)
  const swap = new Swap(store, project, intent.token)
  const changes = await changesOf(store, intent)

  async function write(): Promise<Applied | 'moved'> {
    await store.fault('apply.locked')
    // In this order: an edit that comes before the check fails it, and a later one differs from the copies.
    if (files) await swap.layOut(changes, files)
    if (await hasMoved(store, project, intent, changes)) {
      await swap.discard()
      return 'moved'
    }
    await swap.begin()
    await store.fault('apply.backed-up')
    if (repo && ref) await deliverCommit(store, repo, ref.to, intent.commits)
    await store.fault('apply.copied-objects')
    const edited = await swap.turnTo('new', changes, () => store.fault('apply.wrote-file'))
    if (edited.length > 0) {
      throw new WorkError('resource', `${listPaths(edited)} changed while the plan was being applied.`, {
        hint: 'Stop whatever is writing there, then retry.',
      })
    }
    await store.fault('apply.wrote-files')
    if (repo && ref) await moveRef(store, repo, ref)
    await store.fault('apply.moved-branch')
    if (repo && locks && ref) await catchUpIndex(repo, locks, changes)
    await store.fault('apply.wrote-index')
    await swap.finish()
    return resultOf(intent)
  }

  return locks ? locks.holding(write) : write()
}

async function hasMoved(
  store: ObjectStore,
  project: Project,
  { files, ref, branch }: ApplyIntent,
  changes: Change[],
): Promise<boolean> {
  const { root, repo } = project
  if (ref && !repo) return true
  if (!files) return !!repo && !!ref && (await resolveRef(repo.git, ref.name)) !== ref.from
  if (repo) await refuseOpenOperation(repo)
  const { tree, head, staged } = await readProject(store, project)
  return (
    (ref !== null && head?.commit !== ref.from) ||
    (head?.branch ?? null) !== branch ||
    tree !== (await store.treeOf(files.before)) ||
    (ref !== null && overlapping(changes, staged).length > 0) ||
    (await findObstacles(store, root, changes)).length > 0
  )
}

/** Records the committed paths in the user's index. Hold the locks. */
export async function catchUpIndex(repo: ProjectRepo, { draftIndex }: ProjectLocks, changes: Change[]): Promise<void> {
  if (changes.length === 0) return
  const index = join(repo.gitDir, 'index')
  await copyIndex(index, draftIndex)
  const git = repo.git.with({ env: { GIT_INDEX_FILE: draftIndex } })
  await editIndex(git, changes)
  // Without the files' times in the index, commands such as `git diff-index` would call them modified.
  await git.run(['update-index', '-q', '--unmerged', '--ignore-submodules', '--refresh'], { allow: [1] })
  await flush(draftIndex)
  await rename(draftIndex, index)
  await flush(repo.gitDir)
}
