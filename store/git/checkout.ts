import { mkdir, rename, rm } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { WorkError } from '../../machines/errors.ts'
import type { ProjectFolder, Revision } from '../../machines/files.ts'
import { borrowSubmodules } from './borrow.ts'
import { entryAt, onBehalfOf, removeTree, together } from './disk.ts'
import type { ObjectStore } from './object-store.ts'
import { listPaths, type RawPath, toText } from './paths.ts'
import type { Repository } from './repository.ts'
import { setAside } from './sandbox/aside.ts'
import { blockDiscovery, createDotGit, hasDotGit, hasIndex, resetIndex, resetRefs } from './sandbox/dot-git.ts'
import { copyIncludes } from './sandbox/includes.ts'
import { addSettings, inheritSettings, REMOTE_SETTINGS } from './sandbox/settings.ts'
import { editedSubmodules, fillSubmodules, submoduleRefusal } from './sandbox/submodules.ts'
import { type SandboxNotes, Tracker } from './sandbox/tracker.ts'
import { largeFiles, readIgnored, readTopmostIgnored, type Status, stage, unstaged, without } from './status.ts'
import { submodulesOf } from './trees.ts'

interface Captured {
  commit: string
  warnings: string[]
}

/** A plan's sandbox: the files that steps work on, and the means to checkpoint and restore them. */
export class Checkout {
  /** The root of the files. */
  readonly path: string
  readonly #folder: string
  readonly #repository: Repository
  readonly #store: ObjectStore
  readonly #tracker: Tracker
  /** Saves the next checkpoint a process. */
  #latest: { commit: string; tree: string } | undefined

  /** `name` is that of the project's root folder, which tools such as Compose and npm take for the project's name. */
  constructor(repository: Repository, folder: string, name = '') {
    this.#folder = resolve(folder)
    this.#repository = repository
    this.#store = repository.store
    this.path = join(this.#folder, 'files', name)
    this.#tracker = new Tracker(this.#store, join(this.#folder, 'tracker'), this.path)
  }

  async exists(): Promise<boolean> {
    return (await this.#readNotes()) !== undefined
  }

  /** Replaces whatever is there. On failure nothing is left. */
  create(revision: Revision, project: ProjectFolder): Promise<{ warnings: string[] }> {
    return onBehalfOf('make the sandbox', async () => {
      await this.remove()
      try {
        return { warnings: await this.#build(revision, project) }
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
    return onBehalfOf('checkpoint the sandbox', async () => {
      const notes = await this.#requireNotes()
      const found = await this.#tracker.changesSince(parentCommit, notes.spared)
      const submodules = await editedSubmodules(this.path, found, notes.emptySubmodules)
      if (submodules.length > 0 && !aside) throw submoduleRefusal(submodules)
      const status = aside ? await this.#withoutMisfits(found, submodules, aside) : found
      const warnings = await stage(this.#tracker.git, status, this.#store.maxFileBytes)
      await this.#store.fault('checkpoint.staged')
      const commit = await this.#commit(this.#tracker, status, parentCommit, message)
      await this.#store.fault('checkpoint.committed')
      if (commit !== parentCommit) await this.#repository.hold([commit], parentCommit)
      await this.#mend(notes)
      return { commit, warnings }
    })
  }

  /** Like `capture`, but safe beside the owner. The commit is under no ref, and lasts an hour at least. */
  peek(parentCommit: string): Promise<string> {
    return onBehalfOf('read the sandbox', async () => {
      const { spared } = await this.#requireNotes()
      return this.#store.withScratch(async (scratch) => {
        const tracker = await this.#tracker.copyTo(scratch)
        const status = await tracker.changesSince(parentCommit, spared)
        await stage(tracker.git, status, this.#store.maxFileBytes)
        return this.#commit(tracker, status, parentCommit, 'The sandbox as it was on disk')
      })
    })
  }

  /** The ignored files, by their topmost folders, which end in a slash. Safe beside the owner. */
  ignoredPaths(): Promise<string[]> {
    return onBehalfOf('read the sandbox', async () => {
      if (!(await this.exists())) return []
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
  restore({ commit, base }: Revision, captured?: string): Promise<void> {
    return onBehalfOf('restore the sandbox', async () => {
      let notes = await this.#requireNotes()
      await this.#repository.obtain([commit, base])
      const { paths, checkOut } = await this.#tracker.wayTo(commit, notes.spared, captured)
      if (paths.some((path) => /(^|\/)\.gitignore$/.test(path))) notes = await this.#spareIgnored(notes)
      await this.#store.fault('restore.started')
      const [submodules] = await together(submodulesOf(this.#store, commit), checkOut())
      await this.#store.fault('restore.wrote-files')
      const restored = { ...notes, base, emptySubmodules: await fillSubmodules(this.#store, this.path, submodules) }
      await this.#resetDotGit(restored)
      if (!isDeepStrictEqual(restored, notes)) await this.#tracker.writeNotes(restored)
    })
  }

  /** For files that can no longer be checkpointed at all. It leaves no sandbox. */
  moveTo(aside: string): Promise<void> {
    return onBehalfOf('set the sandbox aside', async () => {
      await mkdir(dirname(aside), { recursive: true, mode: 0o700 })
      await rename(this.path, aside)
    })
  }

  remove(): Promise<void> {
    return onBehalfOf('remove the sandbox', async () => {
      // The notes go first, so that what a crash leaves is not taken for a sandbox whose files were deleted.
      await this.#tracker.removeNotes()
      await removeTree(this.#folder)
    })
  }

  async #build({ commit, base }: Revision, folder: ProjectFolder): Promise<string[]> {
    const store = this.#store
    const project = await this.#repository.locate(folder)
    await this.#repository.obtain([commit, base])
    await mkdir(this.#folder, { recursive: true, mode: 0o700 })
    await blockDiscovery(this.#folder)
    await createDotGit(store, this.path, commit)
    await inheritSettings(project?.repo, join(this.path, '.git'))
    if (!project) await addSettings(join(this.path, '.git'), REMOTE_SETTINGS)
    await this.#tracker.create(commit)
    // These come first, so that the revision's files win and nothing is copied through one of its links.
    const spared = project ? await copyIncludes(store, project, folder.include, this.path) : []
    await this.#tracker.ignore(spared)
    await this.#tracker.git.run(['read-tree', '--reset', '-u', commit])
    const submodules = await submodulesOf(store, commit)
    // An imported plan brings no submodule's objects with it.
    if (project && submodules.length > 0) await store.exclusively(() => borrowSubmodules(store, project.root, commit))
    const emptySubmodules = await fillSubmodules(store, this.path, submodules)
    const notes = { subfolder: project?.subfolder ?? '', base, spared, emptySubmodules }
    await this.#resetDotGit(notes)
    await this.#tracker.writeNotes(notes)

    const warnings: string[] = []
    if (folder.include.length > 0 && spared.length === 0) {
      warnings.push(`No ignored file in the project matches ${folder.include.join(', ')}, so none was copied.`)
    }
    if (emptySubmodules.length > 0) {
      warnings.push(
        `Left empty, because the project has not checked these submodules out: ${listPaths(emptySubmodules)}.`,
      )
    }
    return warnings
  }

  async #withoutMisfits(status: Status, submodules: RawPath[], aside: string): Promise<Status> {
    const misfits = [...submodules, ...(await largeFiles(this.path, status.untracked, this.#store.maxFileBytes))]
    const warnings = [...status.warnings, ...(await setAside(this.path, misfits, aside))]
    return { ...without(status, misfits), warnings }
  }

  async #commit({ git }: Tracker, status: Status, parent: string, message: string): Promise<string> {
    if (unstaged(status).length === 0) return parent
    const tree = await git.text(['write-tree'])
    const parentTree = this.#latest?.commit === parent ? this.#latest.tree : await this.#store.treeOf(parent)
    const commit = tree === parentTree ? parent : await this.#store.commit(tree, [parent], message)
    this.#latest = { commit, tree }
    return commit
  }

  /** The rules are about to change, and what they hid must not surface as the plan's work. */
  async #spareIgnored(notes: SandboxNotes): Promise<SandboxNotes> {
    const known = new Set(notes.spared)
    const more = (await readIgnored(this.#tracker.git)).filter((path) => !known.has(path))
    const next = { ...notes, spared: [...notes.spared, ...more] }
    await this.#tracker.writeNotes(next)
    await this.#tracker.ignore(more)
    return next
  }

  /** Leaves the sandbox fit for the next step, whatever the last one did to its `.git`. */
  async #mend(notes: SandboxNotes): Promise<void> {
    await blockDiscovery(this.#folder)
    const gitDir = join(this.path, '.git')
    const sound = (await hasDotGit(this.path)) && (await hasIndex(gitDir)) && (await entryAt(join(gitDir, 'HEAD')))
    if (!sound) return this.#resetDotGit(notes)
    await rm(join(gitDir, 'index.lock'), { force: true })
    await this.#makeSubfolder(notes)
  }

  /** HEAD is the base, so a step that runs again sees the plan's work as uncommitted, as it did the first time. */
  async #resetDotGit(notes: SandboxNotes): Promise<void> {
    if (!(await hasDotGit(this.path))) {
      await createDotGit(this.#store, this.path, notes.base)
      await this.#tracker.lendSettings()
    }
    await resetRefs(this.#store, this.path, notes.base)
    await resetIndex(this.#store, this.path, notes.base, this.#tracker.gitDir)
    await this.#makeSubfolder(notes)
  }

  /** Steps start there, and git keeps no empty folder. */
  async #makeSubfolder({ subfolder }: SandboxNotes): Promise<void> {
    const folder = join(this.path, subfolder)
    if (!(await entryAt(folder))) await mkdir(folder, { recursive: true })
  }

  async #readNotes(): Promise<SandboxNotes | undefined> {
    return (await entryAt(this.path))?.isDirectory() ? this.#tracker.readNotes() : undefined
  }

  async #requireNotes(): Promise<SandboxNotes> {
    const notes = await this.#readNotes()
    if (notes) return notes
    throw new WorkError('resource', `The sandbox at ${this.path} is gone.`, {
      hint: 'Retry, and it is made again from the last checkpoint.',
    })
  }
}
