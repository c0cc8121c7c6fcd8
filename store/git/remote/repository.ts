import { WorkError } from '../../../machines/model/errors.ts'
import type { Applied, ApplyIntent, ProjectFolder, Revision } from '../../../machines/model/files.ts'
import type { ApplyRequest, PreparedApply, RefusedApply } from '../apply/prepare.ts'
import type { Settled } from '../apply/settle.ts'
import { resultOf } from '../apply/write.ts'
import { onBehalfOf } from '../disk.ts'
import type { RepositoryOptions } from '../object-store.ts'
import { Repository, type Snapshot, type Synced } from '../repository.ts'
import { preparePush, push, settlePush } from './apply.ts'
import { claimRemoteBranch, publishToRemote } from './branch.ts'
import { Rejected } from './connection.ts'
import { Remote, type RemoteOptions } from './remote.ts'

const NOT_THERE = /not our ref|couldn't find remote ref|nonexistent object/

/**
 * A plan's files when its project is a branch on a remote. The object store is then only a cache: every commit that
 * a checkpoint may name is on the remote before the promise resolves, and one that is not here is fetched.
 */
export class RemoteRepository extends Repository {
  readonly #remote: Remote
  /** The token of an apply that is known not to have landed, which leaves nothing to settle. */
  #rejected: string | undefined

  constructor(options: RepositoryOptions, remote: RemoteOptions) {
    super(options)
    this.#remote = new Remote(this.store, remote, options.env)
  }

  override obtain(commits: string[]): Promise<void> {
    return onBehalfOf('fetch the checkpoints', () => this.#remote.obtain(commits))
  }

  override async hold(commits: string[], parent?: string): Promise<void> {
    await super.hold(commits)
    await this.#remote.share(commits, parent)
  }

  override async locate(): Promise<undefined> {}

  override snapshot(): Promise<Snapshot> {
    return onBehalfOf('read the project', async () => {
      const { tip } = await this.#remote.head()
      await this.hold([tip])
      return { commit: tip, branch: this.#remote.branch, warnings: [] }
    })
  }

  /** Throws if the remote cannot be asked, for then the files are not known to be lost. */
  override async canRestore(revision: Revision): Promise<boolean> {
    try {
      await this.obtain([revision.commit, revision.base])
    } catch (error) {
      if (error instanceof WorkError && NOT_THERE.test(error.output ?? '')) return false
      throw error
    }
    return super.canRestore(revision)
  }

  override sync(revision: Revision): Promise<Synced> {
    return onBehalfOf('sync with the project', async () => this.syncWith(revision, (await this.#remote.head()).tip))
  }

  override async prepareApply(request: ApplyRequest): Promise<PreparedApply | RefusedApply> {
    const revisions = [request.revision, ...(request.stages ?? []).map(({ revision }) => revision)]
    await this.obtain(revisions.flatMap(({ commit, base }) => [commit, base]))
    return onBehalfOf('prepare the apply', () => preparePush(this.store, this.#remote, request))
  }

  override async writeApply(intent: ApplyIntent): Promise<Applied | 'moved'> {
    try {
      return await push(this.store, this.#remote, intent)
    } catch (error) {
      if (error instanceof Rejected) this.#rejected = intent.token
      throw error
    }
  }

  override async settleApply(intent: ApplyIntent): Promise<Settled> {
    const hasLanded =
      intent.token !== this.#rejected &&
      (await onBehalfOf('settle the apply', () => settlePush(this.store, this.#remote, intent)))
    return { applied: hasLanded ? resultOf(intent) : null, warnings: [] }
  }

  override async checkBranch(name: string): Promise<void> {
    await claimRemoteBranch(this.store, this.#remote, name)
  }

  override publish(
    revision: Revision,
    _: ProjectFolder,
    branch: string,
    message: string,
  ): Promise<{ branch: string; commit: string }> {
    return onBehalfOf('publish the branch', async () => ({
      branch,
      commit: await publishToRemote(this.store, this.#remote, { revision, branch, message }),
    }))
  }

  /** Drops this plan's refs on the remote. Those in each data folder go with `forget`. */
  withdraw(): Promise<void> {
    return this.#remote.drop()
  }
}
