import { appendFile, copyFile, cp, mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { unlessMissing } from '../disk.ts'
import type { Git } from '../git.ts'
import type { ObjectStore } from '../object-store.ts'
import { literalPattern, type RawPath } from '../paths.ts'
import { readStatus, type Status } from '../status.ts'
import { editIndex } from '../trees.ts'
import { hasIndex } from './dot-git.ts'
import { readNotes, type SandboxNotes } from './notes.ts'
import { copyFilterState } from './settings.ts'
import { lendIndex, splitIfLarge } from './split-index.ts'

const SETTINGS = [
  // git does not use the untracked cache for a status that lists ignored files.
  'core.untrackedCache=false',
  'core.checkStat=default',
  'core.trustCtime=true',
  // The tracker has no patterns. This makes git look at a file that a sparse checkout left out, once it is on disk.
  'core.sparseCheckout=true',
  'sparse.expectFilesOutsideOfPatterns=false',
  'checkout.workers=0',
  'splitIndex.sharedIndexExpire=now',
]

/**
 * Planchart's own git folder for a sandbox: a warm index, the project's settings and a few notes.
 * It lies beside the files, so whatever git commands a step runs, checkpoints follow the files.
 */
export class Tracker {
  readonly git: Git
  readonly gitDir: string
  /** The root of the files. */
  readonly root: string
  readonly #index: string
  readonly #store: ObjectStore
  /** The sandbox's own tracker, if this is a copy. */
  readonly #original: string

  constructor(store: ObjectStore, gitDir: string, root: string, original = gitDir) {
    const env = { GIT_DIR: gitDir, GIT_WORK_TREE: root, GIT_OPTIONAL_LOCKS: '1' }
    this.git = store.redirect(store.anywhere.with({ cwd: root, env, settings: SETTINGS }).without('core.splitIndex'))
    this.#index = join(gitDir, 'index')
    this.#store = store
    this.gitDir = gitDir
    this.root = root
    this.#original = original
  }

  /** Starts from the settings of the sandbox's new `.git`. */
  async create(commit: string): Promise<void> {
    await copySettings(join(this.root, '.git'), this.gitDir)
    await this.#aimAt(commit)
  }

  /** Gives those settings back to a `.git` that had to be made again. */
  lendSettings(): Promise<void> {
    return copySettings(this.gitDir, join(this.root, '.git'))
  }

  /** A tracker of the same files whose index is a copy, for a reader beside the owner. */
  async copyTo(gitDir: string): Promise<Tracker> {
    const copy = new Tracker(this.#store, gitDir, this.root, this.gitDir)
    await copySettings(this.gitDir, gitDir)
    await lendIndex(this.gitDir, gitDir)
    await copy.#aimAt((await readFile(join(this.gitDir, 'HEAD'), 'utf8')).trim())
    return copy
  }

  /** Undefined until the sandbox is complete. */
  readNotes(): Promise<SandboxNotes | undefined> {
    return readNotes(this.gitDir)
  }

  /** The time by the disk's clock, which need not be this process's. */
  async now(): Promise<number> {
    const clock = join(this.gitDir, 'clock')
    await writeFile(clock, '.')
    return (await stat(clock)).ctimeMs
  }

  /** The permission bits that the umask let through when the sandbox was made. */
  async allowedBits(): Promise<number> {
    return (await stat(join(this.#original, 'info'))).mode & 0o777
  }

  /** Ignores paths in both git folders, so that a status need not list them and a step's `git clean` spares them. */
  async ignore(paths: RawPath[]): Promise<void> {
    const patterns = `\n${paths.map(literalPattern).join('\n')}\n`
    for (const gitDir of [this.gitDir, join(this.root, '.git')]) {
      await unlessMissing(appendFile(join(gitDir, 'info', 'exclude'), patterns, 'latin1'))
    }
  }

  /** How the files differ from the index, and the index from `commit`. A damaged index is made again on the way. */
  async compare(commit: string, spared: RawPath[]): Promise<Status> {
    await this.#aimAt(commit)
    // One process owns the sandbox, so a lock here was left by a crash.
    await rm(`${this.#index}.lock`, { force: true })
    const read = (): Promise<Status> => readStatus(this.git, new Set(spared))
    const status = (await hasIndex(this.gitDir)) ? await read().catch(() => undefined) : undefined
    if (status) return status
    await rm(this.#index, { force: true })
    await this.git.run(['read-tree', commit])
    return read()
  }

  /** How the files differ from `commit`. What an unfinished checkpoint staged is dropped: it may have been pruned. */
  async changesSince(commit: string, spared: RawPath[]): Promise<Status> {
    const status = await this.compare(commit, spared)
    await splitIfLarge(this.git, this.gitDir)
    if (status.staged.length === 0) return status
    await this.git.run(['read-tree', '--reset', commit])
    return this.compare(commit, spared)
  }

  /** Makes git read these files again, whatever their size and time. False if it tracks none of them. */
  async forgetStats(paths: RawPath[]): Promise<boolean> {
    if (paths.length === 0) return false
    const wanted = new Set(paths)
    const entries = await this.git.fields(['ls-files', '--stage', '-z'])
    const doubted = entries.filter((entry) => wanted.has(entry.slice(entry.indexOf('\t') + 1)))
    return (await this.git.feed(['update-index', '-z', '--index-info'], doubted)) !== undefined
  }

  /** The next look makes it again. */
  dropIndex(): Promise<void> {
    return rm(this.#index, { force: true })
  }

  /** When the index matches the files, this checks a commit out without looking at every file again. */
  advanceTo(commit: string): Promise<boolean> {
    return this.git.holds(['read-tree', '-m', '-u', commit])
  }

  async resetTo(commit: string, strays: RawPath[]): Promise<void> {
    // Listed in the index under any id, stray files are removed by git with the rest, and without being read.
    await editIndex(
      this.git,
      strays.map((path) => ({ path, mode: '100644', id: commit })),
    )
    await this.git.run(['read-tree', '--reset', '-u', commit])
  }

  /** The first checkout of a sparse project. */
  async checkOutWithout(commit: string, paths: RawPath[]): Promise<void> {
    await this.git.run(['read-tree', commit])
    const held = new Set(await this.git.fields(['ls-files', '-z']))
    await this.leaveOut(paths.filter((path) => held.has(path)))
    await this.git.run(['checkout-index', '--all', '--force', '--index'])
  }

  /** These tracked files are not on disk, and stay in checkpoints all the same. */
  async leaveOut(paths: RawPath[]): Promise<void> {
    await this.git.feed(['update-index', '--skip-worktree', '-z', '--stdin'], paths)
  }

  async #aimAt(commit: string): Promise<void> {
    await mkdir(join(this.gitDir, 'refs'), { recursive: true })
    // A reader beside the owner must never find HEAD empty.
    await writeFile(join(this.gitDir, 'HEAD.new'), `${commit}\n`)
    await rename(join(this.gitDir, 'HEAD.new'), join(this.gitDir, 'HEAD'))
  }
}

async function copySettings(from: string, to: string): Promise<void> {
  await mkdir(join(to, 'info'), { recursive: true })
  await copyFile(join(from, 'config'), join(to, 'config'))
  await unlessMissing(cp(join(from, 'info'), join(to, 'info'), { recursive: true }))
  await copyFilterState(from, to)
}
