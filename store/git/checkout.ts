import { dirname, join, resolve } from 'node:path'
import { WorkError } from '../../machines/model/errors.ts'
import type { ProjectFolder, Revision } from '../../machines/model/files.ts'
import { discardedWork } from './apply/losses.ts'
import { entryAt, onBehalfOf, removeTree } from './disk.ts'
import { readContents } from './extras.ts'
import { mkdir, rename } from './in-place.ts'
import type { ObjectStore } from './object-store.ts'
import { toText } from './paths.ts'
import type { Repository } from './repository.ts'
import { build } from './sandbox/build.ts'
import { type Captured, type CaptureRequest, capture, peek } from './sandbox/capture.ts'
import type { Source } from './sandbox/draft.ts'
import { readLastLook, removeNotes, type SandboxNotes } from './sandbox/notes.ts'
import { restore } from './sandbox/restore.ts'
import { StepsGit } from './sandbox/steps-git.ts'
import { Tracker } from './sandbox/tracker.ts'
import { readTopmostIgnored } from './status.ts'
import { grantAccess } from './write-extras.ts'

/** A plan's sandbox: the files that steps work on, and the means to checkpoint and restore them. */
export class Checkout {
  /** The root of the files. */
  readonly path: string
  /** Holds the files, and our notes on them. */
  readonly folder: string
  readonly #repository: Repository
  readonly #store: ObjectStore
  readonly #tracker: Tracker
  readonly #steps: StepsGit
  /** The commit below a snapshot, if the two differ. */
  #committed: { base: string; commit: string | undefined } | undefined

  /** `name` is that of the project's root folder, which tools such as Compose and npm take for the project's name. */
  constructor(repository: Repository, folder: string, name = '') {
    this.folder = resolve(folder)
    this.#repository = repository
    this.#store = repository.store
    this.path = join(this.folder, 'files', name)
    this.#tracker = new Tracker(this.#store, join(this.folder, 'tracker'), this.path)
    this.#steps = new StepsGit(this.#store, this.#tracker, this.folder)
  }

  async exists(): Promise<boolean> {
    return (await this.#readNotes()) !== undefined
  }

  /** Replaces whatever is there. On failure nothing is left. */
  create(revision: Revision, project: ProjectFolder): Promise<{ warnings: string[] }> {
    return onBehalfOf('make the sandbox', async () => {
      await this.remove()
      try {
        const located = await this.#repository.locate(project)
        await this.#repository.obtain([revision.commit, revision.base])
        await mkdir(this.folder, { recursive: true, mode: 0o700 })
        const parts = { store: this.#store, tracker: this.#tracker, steps: this.#steps }
        return { warnings: await build(parts, revision, located, project) }
      } catch (error) {
        await this.remove()
        throw error
      }
    })
  }

  /**
   * Commits the files as they are. The commit is `parentCommit` itself if nothing changed.
   * What a commit cannot hold is refused; or, if the sandbox is about to be restored or removed, moved to `aside`.
   */
  capture(parentCommit: string, message: string, aside?: string): Promise<Captured> {
    return this.#capture({ parent: parentCommit, message, aside })
  }

  /** `capture`, beside a program that may be in the middle of a git command. */
  captureInUse(parentCommit: string, message: string): Promise<Captured> {
    return this.#capture({ parent: parentCommit, message, isInUse: true })
  }

  /**
   * `capture`, after `setup`. The commit differs from `parentCommit` only if files do. The empty folders and
   * permission bits that `setup` brought belong to this sandbox: they outlast a restore, and enter no checkpoint.
   */
  captureSetup(parentCommit: string): Promise<Captured> {
    return this.#capture({ parent: parentCommit, message: 'Setup', isSetup: true })
  }

  /** Like `capture`, but safe beside the owner. The commit is under no ref, and lasts an hour at least. */
  peek(parentCommit: string): Promise<string> {
    return onBehalfOf('read the sandbox', async () => {
      const source = await this.#source()
      return this.#store.withScratch(async (scratch) =>
        peek({ ...source, tracker: await source.tracker.copyTo(scratch) }, parentCommit),
      )
    })
  }

  /**
   * The snapshot has the user's uncommitted work as a commit, so git takes that off the disk when a step leaves it for
   * one of the project's branches. Gives the paths that were lost in that way.
   */
  async leftBehind({ commit, base }: Revision): Promise<string[]> {
    const store = this.#store
    const unsaved = async (): Promise<string | undefined> => {
      const [{ tree }, parent] = [await readContents(store, base), await store.parentOf(base)]
      const before = parent && (await store.treeOf(parent).catch(() => undefined))
      return before && tree !== before ? parent : undefined
    }
    if (this.#committed?.base !== base) this.#committed = { base, commit: await unsaved() }
    const committed = this.#committed.commit
    if (!committed || (await this.#steps.git.holds(['merge-base', '--is-ancestor', base, 'HEAD']))) return []
    return (await discardedWork(store, committed, base, commit)).map(toText)
  }

  /** The ignored files, by their topmost folders, which end in a slash. Safe beside the owner. `captured` is as for `restore`. */
  ignoredPaths(captured?: string): Promise<string[]> {
    return onBehalfOf('read the sandbox', async () => {
      if (!(await this.exists())) return []
      const last = captured === undefined ? undefined : await readLastLook(this.#tracker.gitDir)
      if (last && last.commit === captured && last.skipped.ignored.length === 0) return []
      return this.#store.withScratch(async (scratch) => {
        const { git } = await this.#tracker.copyTo(scratch)
        return (await readTopmostIgnored(git)).map(toText)
      })
    })
  }

  /**
   * Writes only the paths that differ. Ignored files and nested repositories stay as they are.
   * `captured` is a commit that has just been made of all the files, which then need no second look.
   */
  restore(revision: Revision, captured?: string): Promise<void> {
    return onBehalfOf('restore the sandbox', async () => {
      const source = await this.#source()
      await this.#repository.obtain([revision.commit, revision.base])
      await grantAccess(this.path, '')
      await restore(source, revision, captured)
    })
  }

  /** For files that can no longer be checkpointed at all. It leaves no sandbox. */
  moveTo(aside: string): Promise<void> {
    return onBehalfOf('set the sandbox aside', async () => {
      await mkdir(dirname(aside), { recursive: true, mode: 0o700 })
      await grantAccess(this.path, '')
      await rename(this.path, aside)
    })
  }

  remove(): Promise<void> {
    return onBehalfOf('remove the sandbox', async () => {
      // The notes go first, so that what a crash leaves is not taken for a sandbox whose files were deleted.
      await removeNotes(this.#tracker.gitDir)
      await removeTree(this.folder)
    })
  }

  #capture(request: Omit<CaptureRequest, 'hold'>): Promise<Captured> {
    return onBehalfOf('checkpoint the sandbox', async () => {
      const source = await this.#source()
      // No checkpoint holds the bits of the root, so there is nothing to lose.
      await grantAccess(this.path, '')
      const hold = (commit: string): Promise<void> => this.#repository.hold([commit], request.parent)
      return capture(source, { ...request, hold })
    })
  }

  async #readNotes(): Promise<SandboxNotes | undefined> {
    return (await entryAt(this.path))?.isDirectory() ? this.#tracker.readNotes() : undefined
  }

  async #source(): Promise<Source> {
    const [notes, last] = await Promise.all([this.#readNotes(), readLastLook(this.#tracker.gitDir)])
    const tracker = last && !last.watch ? this.#tracker.afterBulkWrite() : this.#tracker
    if (notes) return { store: this.#store, tracker, steps: this.#steps, notes, last }
    throw new WorkError('resource', `The sandbox at ${this.path} is gone.`, {
      hint: 'Retry, and it is made again from the last checkpoint.',
    })
  }
}
