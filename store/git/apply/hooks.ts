import { access, constants } from 'node:fs/promises'
import { join } from 'node:path'
import type { Revision } from '../../../machines/model/files.ts'
import type { Checkout } from '../checkout.ts'
import type { ObjectStore } from '../object-store.ts'
import { toText } from '../paths.ts'
import type { ProjectRepo } from '../project.ts'
import { dropLinks, gitIn } from '../sandbox/dot-git.ts'
import { stagedAgainst } from '../trees.ts'
import type { Commit } from './series.ts'

const HOOKS = ['pre-commit', 'commit-msg'] as const

export interface Hook {
  name: (typeof HOOKS)[number]
  file: string
}

/** Those that `git commit` would run in the project, in its order. A plan that edits a hook is judged by the old one. */
export async function findHooks({ git }: ProjectRepo): Promise<Hook[]> {
  const folder = await git
    .without('core.hooksPath')
    .text(['rev-parse', '--path-format=absolute', '--git-path', 'hooks'])
  const hooks: Hook[] = []
  for (const name of HOOKS) {
    const file = join(folder, name)
    await access(file, constants.X_OK).then(
      () => hooks.push({ name, file }),
      () => {},
    )
  }
  return hooks
}

/** Shows a hook a commit in the sandbox, as `git commit` would find it in a checkout. */
export class Rehearsal {
  readonly #store: ObjectStore
  readonly #checkout: Checkout
  readonly #commit: Commit

  constructor(store: ObjectStore, checkout: Checkout, commit: Commit) {
    this.#store = store
    this.#checkout = checkout
    this.#commit = commit
  }

  /** Makes the sandbox hold the commit's files. */
  async checkOut(): Promise<Revision> {
    const store = this.#store
    const { id, parents } = this.#commit
    const base = parents[0] ?? (await store.commit(await store.emptyTree(), [], 'The project before its first commit'))
    await this.#checkout.restore({ commit: id, base })
    return { commit: id, base }
  }

  /** Puts HEAD on the branch, at the commit's parent, with all of the commit staged. */
  async stage({ commit, base }: Revision, branch: string | null): Promise<void> {
    const git = gitIn(this.#store, this.#checkout.path)
    await this.dropLinks()
    if (branch !== null) await git.run(['symbolic-ref', 'HEAD', `refs/heads/${branch}`])
    await git.run(['update-ref', 'HEAD', base])
    await git.run(['read-tree', '--reset', commit])
    await git.run(['update-index', '-q', '--ignore-submodules', '--refresh'], { allow: [1] })
  }

  /** For after `setup` or a hook, which may be confined where we are not. */
  dropLinks(): Promise<void> {
    return dropLinks(join(this.#checkout.path, '.git'))
  }

  /** The paths in which the index is no longer the commit. */
  async restaged(): Promise<string[]> {
    return (await stagedAgainst(gitIn(this.#store, this.#checkout.path), this.#commit.id)).map(toText)
  }
}
