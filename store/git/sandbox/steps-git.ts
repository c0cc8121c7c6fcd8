import { join } from 'node:path'
import { entryAt, unlessMissing } from '../disk.ts'
import type { Extras } from '../extras.ts'
import type { Git } from '../git.ts'
import { copyFile, cp, mkdir, readFile, rename, rm } from '../in-place.ts'
import { isIndex } from '../index-file.ts'
import type { ObjectStore } from '../object-store.ts'
import { diffTrees } from '../trees.ts'
import { blockDiscovery, createDotGit, gitIn, hasDotGit, resetIndex, resetRefs } from './dot-git.ts'
import { hashRefs, restoreGitState, saveGitState } from './git-state.ts'
import { layMirror } from './mirror.ts'
import type { LastLook, SandboxNotes } from './notes.ts'
import { alignTracking, diffIndex, stagingOf, stampIndex } from './staging.ts'
import type { Tracker } from './tracker.ts'

export type GitLook = Pick<LastLook, 'staging' | 'onlyStaged' | 'refs' | 'isPristine'>

const SPARSE_PATTERNS = join('info', 'sparse-checkout')

/** The sandbox's own `.git`, which is there for steps and people, who may do anything to it. */
export class StepsGit {
  readonly git: Git
  readonly gitDir: string
  readonly mirror: string
  readonly #store: ObjectStore
  readonly #tracker: Tracker
  readonly #folder: string

  constructor(store: ObjectStore, tracker: Tracker, folder: string) {
    this.git = gitIn(store, tracker.root)
    this.gitDir = join(tracker.root, '.git')
    this.mirror = join(tracker.gitDir, 'mirror')
    this.#store = store
    this.#tracker = tracker
    this.#folder = folder
  }

  async isSound(): Promise<boolean> {
    const [index, head] = [join(this.gitDir, 'index'), join(this.gitDir, 'HEAD')]
    return (await hasDotGit(this.#tracker.root)) && isIndex(index) && !!(await entryAt(head))
  }

  async isSparse(): Promise<boolean> {
    return (await entryAt(join(this.gitDir, SPARSE_PATTERNS))) !== undefined
  }

  /** Whether a step has made a sparse checkout of a project that is none. If so, it no longer is. */
  async endOwnSparseCheckout(): Promise<boolean> {
    if (!(await this.isSparse()) || (await entryAt(join(this.mirror, SPARSE_PATTERNS)))) return false
    await rm(join(this.gitDir, SPARSE_PATTERNS))
    return true
  }

  /** Clears what would stop the next step. */
  async tidy({ subfolder }: SandboxNotes): Promise<void> {
    await blockDiscovery(this.#folder)
    await rm(join(this.gitDir, 'index.lock'), { force: true })
    const folder = join(this.#tracker.root, subfolder)
    if (!(await entryAt(folder))) await mkdir(folder, { recursive: true })
  }

  save({ base }: SandboxNotes, commit: string): Promise<void> {
    return saveGitState(this.gitDir, this.#savedAt(base, commit))
  }

  /** From now on a restore gives these settings back. They outlast a rollback, because `setup` may have written some. */
  async keepSettings(): Promise<void> {
    const [current, kept] = [join(this.gitDir, 'config'), join(this.mirror, 'config')]
    if ((await unlessMissing(readFile(kept)))?.equals(await readFile(current))) return
    await mkdir(this.mirror, { recursive: true })
    await copyFile(current, `${kept}.new`)
    await rename(`${kept}.new`, kept)
  }

  /** Puts git back as it was when `commit` was made, or resets it if that is not known here. */
  async restore(notes: SandboxNotes, commit: string, extras: Extras): Promise<GitLook> {
    const isThere = await hasDotGit(this.#tracker.root)
    if (isThere) await unlessMissing(cp(join(this.mirror, 'config'), join(this.gitDir, 'config')))
    if (isThere && commit !== notes.base && (await restoreGitState(this.gitDir, this.#savedAt(notes.base, commit)))) {
      // A later step may have pruned the objects that it needs.
      if (await this.#hasAllObjects(notes.base)) return { ...(await this.look(notes, true)), isPristine: false }
    }
    return this.reset(notes, commit, extras)
  }

  /** HEAD is the base, and the plan's work shows as uncommitted. The tracker's index must hold `commit`. */
  async reset(notes: SandboxNotes, commit: string, extras: Extras): Promise<GitLook> {
    const [store, tracker] = [this.#store, this.#tracker]
    const isNew = !(await hasDotGit(tracker.root))
    if (isNew) {
      await createDotGit(store, tracker.root, notes.base)
      await tracker.lendSettings()
    }
    await resetRefs(store, tracker.root, notes.base, notes.branch)
    await layMirror(this.mirror, this.gitDir, isNew)
    await resetIndex(store, tracker.root, { base: notes.base, commit }, tracker.gitDir)
    const changes = commit === notes.base ? [] : await diffTrees(store, notes.base, commit)
    const mayDiffer = changes.some(({ path, status }) => status === 'added' || extras.get(path) === 'untracked')
    if (mayDiffer && (await this.align(commit, extras))) return this.look(notes, true)
    const onlyStaged = changes.filter(({ status }) => status === 'deleted').map(({ path }) => path)
    return { ...(await this.look(notes, false)), onlyStaged }
  }

  align(commit: string, extras: Extras): Promise<boolean> {
    return alignTracking({ steps: this.git, tracker: this.#tracker.git }, commit, extras)
  }

  async look({ base }: SandboxNotes, hasStaged: boolean): Promise<GitLook> {
    const stamp = await stampIndex(this.#tracker.root)
    const staging = stagingOf(stamp, hasStaged ? await diffIndex(this.git, base) : [])
    return { staging, onlyStaged: null, refs: await hashRefs(this.gitDir), isPristine: true }
  }

  /** What a partial clone has yet to fetch does not count. git tells that apart only if it knows of some such remote. */
  #hasAllObjects(base: string): Promise<boolean> {
    const git = this.git.with({ settings: ['remote.project.promisor=true'], env: { GIT_ALLOW_PROTOCOL: '' } })
    const all = ['--objects', '--all', '--indexed-objects', '--missing=allow-promisor']
    return git.holds(['rev-list', '--quiet', ...all, '--not', base])
  }

  #savedAt(base: string, commit: string): string {
    return join(this.#tracker.gitDir, 'git-states', base, commit)
  }
}
