import type { Applied, ApplyIntent } from '../../../machines/model/files.ts'
import type { ObjectStore } from '../object-store.ts'
import { listPaths, type RawPath } from '../paths.ts'
import { type Project, readHead, resolveRef } from '../project.ts'
import { borrowHead } from '../snapshot.ts'
import { type Change, diffTrees, stagedAgainst } from '../trees.ts'
import { ProjectLocks } from './locks.ts'
import { Swap } from './swap.ts'
import { catchUpIndex, changesOf, resultOf } from './write.ts'

export interface Settled {
  /** Null if the apply was undone, or never began. */
  applied: Applied | null
  warnings: string[]
}

/** Forward if the branch holds our commit or the write was seen to end; otherwise back. */
export async function settleApply(store: ObjectStore, project: Project, intent: ApplyIntent): Promise<Settled> {
  const { repo } = project
  const { ref } = intent
  const locks = repo && new ProjectLocks(repo, store.planId, intent)
  await locks?.clearLeftovers()
  const swap = new Swap(store, project, intent.token)
  const stage = await swap.stage()
  if (stage === 'done') return { applied: resultOf(intent), warnings: [] }

  const changes = await changesOf(store, intent)
  if (repo && locks && ref && (await repo.git.holds(['merge-base', '--is-ancestor', ref.to, ref.name]))) {
    // Every file was written before the ref moved. If HEAD has moved on, the index is the user's business.
    if ((await readHead(repo)).commit === ref.to) {
      await locks.holding(async () => {
        // What they have staged since is theirs too.
        const staged = new Set(await stagedAgainst(repo.git, ref.from ?? (await store.emptyTree())))
        await catchUpIndex(
          repo,
          locks,
          changes.filter(({ path }) => !staged.has(path)),
        )
      })
    }
    await swap.finish()
    return { applied: resultOf(intent), warnings: [] }
  }

  const kept = stage === 'writing' ? await undo(store, project, intent, swap, changes) : []
  await swap.discard()
  const warning = `The unfinished apply was undone, except in ${listPaths(kept)}, which you have changed since.`
  return { applied: null, warnings: kept.length > 0 ? [warning] : [] }
}

/** Returns the paths that were left as the user has them. */
async function undo(
  store: ObjectStore,
  { repo }: Project,
  { files }: ApplyIntent,
  swap: Swap,
  changes: Change[],
): Promise<RawPath[]> {
  // A half-written file that the user went on to commit is now their work.
  const committed = new Set<RawPath>()
  const head = repo && (await borrowHead(store, repo)).commit
  if (files && head) {
    const start = (await resolveRef(store.git, `${files.before}^`)) ?? (await store.emptyTree())
    for (const { path } of await diffTrees(store, start, head)) committed.add(path)
  }
  const ours = changes.filter(({ path }) => !committed.has(path))
  const theirs = changes.map(({ path }) => path).filter((path) => committed.has(path))
  return [...theirs, ...(await swap.turnTo('old', ours))].sort()
}
