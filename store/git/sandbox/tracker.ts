import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { unlessMissing } from '../disk.ts'
import type { Git } from '../git.ts'
import { appendFile, copyFile, cp, mkdir, rm } from '../in-place.ts'
import { checksumOf, isRacy, withoutRacyCheck } from '../index-file.ts'
import type { ObjectStore } from '../object-store.ts'
import { literalPattern, type RawPath } from '../paths.ts'
import { readStatus, type Status, stage, unstaged } from '../status.ts'
import { editIndex } from '../trees.ts'
import { readNotes, type SandboxNotes } from './notes.ts'
import { copyFilterState } from './settings.ts'
import { lendIndex, splitIfLarge } from './split-index.ts'

type RacyCheck = Pick<Status, 'needsRacyCheck'>

const SETTINGS = [
  // git does not use the untracked cache for a status that lists ignored files.
  'core.untrackedCache=false',
  'core.checkStat=default',
  'core.trustCtime=true',
  // The tracker has no patterns. This makes git look at a file that a sparse checkout left out, once it is on disk.
  'core.sparseCheckout=true',
  'sparse.expectFilesOutsideOfPatterns=false',
  'checkout.workers=0',
  'index.skipHash=false',
  'splitIndex.sharedIndexExpire=now',
]
/** A kernel's clock for files ticks every 1 to 10 ms. A disk that counts in seconds is not waited for. */
const MAX_TICK_MS = 10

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
  /** Many files are as new as the index, so git's racy check would read them all. */
  readonly #isFresh: boolean

  constructor(store: ObjectStore, gitDir: string, root: string, { original = gitDir, isFresh = false } = {}) {
    const env = { GIT_DIR: gitDir, GIT_WORK_TREE: root, GIT_OPTIONAL_LOCKS: '1' }
    this.git = store.redirect(store.anywhere.with({ cwd: root, env, settings: SETTINGS }).without('core.splitIndex'))
    this.#index = join(gitDir, 'index')
    this.#store = store
    this.gitDir = gitDir
    this.root = root
    this.#original = original
    this.#isFresh = isFresh
  }

  /** The same, for a look at many files that have only just been written. */
  afterBulkWrite(): Tracker {
    return new Tracker(this.#store, this.gitDir, this.root, { isFresh: true })
  }

  /** Starts from the settings of the sandbox's new `.git`. */
  async create(commit: string): Promise<void> {
    await copySettings(join(this.root, '.git'), this.gitDir)
    this.#aimAt(commit)
  }

  /** Gives those settings back to a `.git` that had to be made again. */
  lendSettings(): Promise<void> {
    return copySettings(this.gitDir, join(this.root, '.git'))
  }

  /** A tracker of the same files whose index is a copy, for a reader beside the owner. */
  async copyTo(gitDir: string): Promise<Tracker> {
    const copy = new Tracker(this.#store, gitDir, this.root, {
      original: this.gitDir,
      isFresh: this.#isFresh,
    })
    await copySettings(this.gitDir, gitDir)
    await lendIndex(this.gitDir, gitDir)
    copy.#aimAt(readFileSync(join(this.gitDir, 'HEAD'), 'utf8').trim())
    return copy
  }

  /** Undefined until the sandbox is complete. */
  readNotes(): Promise<SandboxNotes | undefined> {
    return readNotes(this.gitDir)
  }

  /** The time by the disk's clock, which need not be this process's. It is later than all that has been written. */
  async now(): Promise<number> {
    const clock = join(this.gitDir, 'clock')
    const read = (): number => {
      writeFileSync(clock, '.', { flag: 'r+' })
      return statSync(clock).ctimeMs
    }
    writeFileSync(clock, '', { flag: 'a' })
    const first = read()
    let time = read()
    for (let waitedMs = 0; time === first && waitedMs < MAX_TICK_MS; waitedMs++) time = await sleep(1).then(read)
    return time
  }

  /** Differs when the index does. Undefined if there is none. */
  checksum(): string | undefined {
    return checksumOf(this.#index)
  }

  /** The permission bits that the umask let through when the sandbox was made. */
  allowedBits(): number {
    return statSync(join(this.#original, 'info')).mode & 0o777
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
    this.#aimAt(commit)
    // One process owns the sandbox, so a lock here was left by a crash.
    rmSync(`${this.#index}.lock`, { force: true })
    const read = (): Promise<Status> => withoutRacyCheck(this.#index, () => readStatus(this.git, new Set(spared)))
    const status = this.checksum() && (await read().catch(() => undefined))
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

  /** Brings the index up to date with what a look has found, and returns what had to be left out. */
  stage(status: Status): Promise<string[]> {
    const git = this.#writerOf(status)
    const feed: Git['feed'] = (args, paths) => this.#write(status, () => git.feed(args, paths))
    return stage({ cwd: git.cwd, feed }, status, this.#store.maxFileBytes)
  }

  /** Call it with what was staged. */
  writeTree(status: Status): Promise<string> {
    return withoutRacyCheck(this.#index, () => this.#writerOf(status).text(['write-tree']))
  }

  /**
   * Adds files to `edited` that seem unchanged to git, and sees to it that they are read when they are staged or
   * restored. Undefined, with nothing done, unless all of them are as new as the index.
   */
  async withRacy(status: Status, files: [path: RawPath, mtimeMs: number][]): Promise<Status | undefined> {
    if (!files.every(([, mtimeMs]) => isRacy(this.#index, mtimeMs))) return undefined
    const paths = files.map(([path]) => path)
    if (this.#isFresh) await this.forgetStats(paths, status)
    return { ...status, edited: [...status.edited, ...paths], needsRacyCheck: !this.#isFresh && paths.length > 0 }
  }

  /** Makes git read these files again, whatever their size and time. False if it tracks none of them. */
  async forgetStats(paths: RawPath[], status: Status): Promise<boolean> {
    if (paths.length === 0) return false
    const wanted = new Set(paths)
    const entries = await this.git.fields(['ls-files', '--stage', '-z'])
    const doubted = entries.filter((entry) => wanted.has(entry.slice(entry.indexOf('\t') + 1)))
    await this.#write(status, () => this.git.feed(['update-index', '-z', '--index-info'], doubted))
    return doubted.length > 0
  }

  /** The next look makes it again. */
  dropIndex(): Promise<void> {
    return rm(this.#index, { force: true })
  }

  /** When the index matches the files, this checks a commit out without looking at every file again. */
  advanceTo(commit: string, check: RacyCheck): Promise<boolean> {
    return this.#write(check, () => this.git.holds(['read-tree', '-m', '-u', commit]))
  }

  async resetTo(commit: string, strays: RawPath[], check: RacyCheck = {}): Promise<void> {
    // Listed in the index under any id, stray files are removed by git with the rest, and without being read.
    const entries = strays.map((path) => ({ path, mode: '100644', id: commit }))
    await this.#write(check, () => editIndex(this.git, entries))
    await this.#write(check, () => this.git.run(['read-tree', '--reset', '-u', commit]))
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

  /** Syncing objects as a batch takes a folder of its own, which costs more than it saves for a file or two. */
  #writerOf(status: Status): Git {
    return unstaged(status).length > 2 ? this.git : this.git.with({ settings: ['core.fsyncMethod=fsync'] })
  }

  /** Besides being slow, git's check would convert files that nobody has touched, if their attributes have changed. */
  #write<T>({ needsRacyCheck }: RacyCheck, command: () => Promise<T>): Promise<T> {
    return needsRacyCheck ? command() : withoutRacyCheck(this.#index, command)
  }

  #aimAt(commit: string): void {
    mkdirSync(join(this.gitDir, 'refs'), { recursive: true })
    // A reader beside the owner must never find HEAD empty.
    writeFileSync(join(this.gitDir, 'HEAD.new'), `${commit}\n`)
    renameSync(join(this.gitDir, 'HEAD.new'), join(this.gitDir, 'HEAD'))
  }
}

async function copySettings(from: string, to: string): Promise<void> {
  await mkdir(join(to, 'info'), { recursive: true })
  await copyFile(join(from, 'config'), join(to, 'config'))
  await unlessMissing(cp(join(from, 'info'), join(to, 'info'), { recursive: true }))
  await copyFilterState(from, to)
}
