import { join } from 'node:path'
import { WorkError } from '../../../machines/model/errors.ts'
import type { ApplyIntent } from '../../../machines/model/files.ts'
import { shareLargeFiles, sharePacks } from '../borrow.ts'
import { flush } from '../disk.ts'
import type { Env } from '../environment.ts'
import type { Git } from '../git.ts'
import { commitTree, type ObjectStore, OUR_IDENTITY } from '../object-store.ts'
import type { ProjectRepo } from '../project.ts'
import { writePack } from '../transfer.ts'

export type RefMove = NonNullable<ApplyIntent['ref']>

/** Makes a commit in the store as the user would make it in the project: with their name, and signed if they sign. */
export async function commitAsUser(
  store: ObjectStore,
  userGit: Git,
  { tree, parents, message }: { tree: string; parents: string[]; message: string },
): Promise<{ commit: string; warnings: string[] }> {
  const signs = await userGit.text(['config', '--type=bool', '--get', 'commit.gpgSign'], { allow: [1] })
  const args = signs === 'true' ? ['--gpg-sign', tree] : [tree]
  const commitWith = (env: Env): Promise<string> =>
    commitTree(store.redirect(userGit).with({ env }), args, parents, message)
  const warnings: string[] = []
  const commit = await commitWith({})
    .catch(async (error: unknown) => {
      if (await knowsUser(userGit)) throw error
      warnings.push("git has no user.name and user.email here, so the commit is in Planchart's name.")
      return commitWith(OUR_IDENTITY)
    })
    .catch((cause: Error) => {
      throw new WorkError('resource', `The commit could not be made. ${cause.message}`, {
        cause,
        hint: 'Check that `git commit` works in the project, signing included, then retry.',
      })
    })
  store.noteTree(commit, tree)
  await store.keep([commit])
  return { commit, warnings }
}

async function knowsUser(git: Git): Promise<boolean> {
  return (await git.holds(['var', 'GIT_AUTHOR_IDENT'])) && git.holds(['var', 'GIT_COMMITTER_IDENT'])
}

/** Gives the project what the last `count` commits add to their parents. Nothing refers to it there until a ref moves. */
export async function deliverCommit(store: ObjectStore, repo: ProjectRepo, commit: string, count = 1): Promise<void> {
  const packs = join(repo.commonDir, 'objects', 'pack')
  await store.withScratch(async (scratch) => {
    await writePack(store, [commit, `${commit}~${count - 1}^!`], scratch)
    await sharePacks(scratch, packs)
  })
  await flush(packs)
  await shareLargeFiles(store.path, repo.commonDir)
}

/** Fails unless the ref still is where it was. */
export async function moveRef(store: ObjectStore, repo: ProjectRepo, { name, from, to }: RefMove): Promise<void> {
  await repo.git.run(['update-ref', '--no-deref', '-m', `planchart: plan ${store.planId}`, name, to, from ?? ''])
}
