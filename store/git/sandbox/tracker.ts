import { appendFile, copyFile, cp, mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { replaceFile, unlessMissing } from '../disk.ts'
import type { Git } from '../git.ts'
import type { ObjectStore } from '../object-store.ts'
import { literalPattern, type RawPath } from '../paths.ts'
import { readStatus, type Status, unstaged } from '../status.ts'
import { diffTrees, editIndex } from '../trees.ts'
import { hasIndex } from './dot-git.ts'
import { lendIndex, splitIfLarge } from './split-index.ts'

export interface SandboxNotes {
  subfolder: string
  /** What HEAD is in the sandbox's own `.git`. */
  base: string
  /** Paths that stay out of checkpoints even where no ignore rule covers them any more. */
  spared: RawPath[]
  emptySubmodules: RawPath[]
}

interface Way {
  paths: RawPath[]
  checkOut(this: void): Promise<void>
}

const SETTINGS = [
  // The untracked cache saves reading every folder, but only serves a status that lists files as the settings do.
  'core.untrackedCache=true',
  'status.showUntrackedFiles=all',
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
  readonly #index: string
  readonly #store: ObjectStore
  readonly #root: string

  constructor(store: ObjectStore, gitDir: string, root: string) {
    const env = { GIT_DIR: gitDir, GIT_WORK_TREE: root, GIT_OPTIONAL_LOCKS: '1' }
    this.git = store.redirect(store.anywhere.with({ cwd: root, env, settings: SETTINGS }).without('core.splitIndex'))
    this.#index = join(gitDir, 'index')
    this.#store = store
    this.gitDir = gitDir
    this.#root = root
  }

  /** Starts from the settings of the sandbox's new `.git`. */
  async create(commit: string): Promise<void> {
    await copySettings(join(this.#root, '.git'), this.gitDir)
    await this.#aimAt(commit)
  }

  /** Gives those settings back to a `.git` that had to be made again. */
  lendSettings(): Promise<void> {
    return copySettings(this.gitDir, join(this.#root, '.git'))
  }

  /** A tracker of the same files whose index is a copy, for a reader beside the owner. */
  async copyTo(gitDir: string): Promise<Tracker> {
    const copy = new Tracker(this.#store, gitDir, this.#root)
    await copySettings(this.gitDir, gitDir)
    await lendIndex(this.gitDir, gitDir)
    await copy.#aimAt((await readFile(join(this.gitDir, 'HEAD'), 'utf8')).trim())
    return copy
  }

  /** Undefined until the sandbox is complete. */
  async readNotes(): Promise<SandboxNotes | undefined> {
    const text = await unlessMissing(readFile(join(this.gitDir, 'notes.json'), 'utf8'))
    try {
      return JSON.parse(text ?? '') as SandboxNotes
    } catch {
      return undefined
    }
  }

  writeNotes(notes: SandboxNotes): Promise<void> {
    return replaceFile(join(this.gitDir, 'notes.json'), JSON.stringify(notes))
  }

  removeNotes(): Promise<void> {
    return rm(join(this.gitDir, 'notes.json'), { force: true })
  }

  /** Ignores paths in both git folders, so that a status need not list them and a step's `git clean` spares them. */
  async ignore(paths: RawPath[]): Promise<void> {
    const patterns = `\n${paths.map(literalPattern).join('\n')}\n`
    for (const gitDir of [this.gitDir, join(this.#root, '.git')]) {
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

  /** Which paths differ from `commit`, and how to check it out. `captured` is what the index and the files both hold. */
  async wayTo(commit: string, spared: RawPath[], captured?: string): Promise<Way> {
    if (!captured) {
      const status = await this.compare(commit, spared)
      return { paths: [...status.staged, ...unstaged(status)], checkOut: () => this.#checkOut(commit, status) }
    }
    return {
      paths: (await diffTrees(this.#store, captured, commit)).map(({ path }) => path),
      checkOut: async () => {
        if (!(await this.#merge(commit))) await this.#checkOut(commit, await this.compare(commit, spared))
      },
    }
  }

  /** When the index matches the files, this checks a commit out without looking at every file again. */
  #merge(commit: string): Promise<boolean> {
    return this.git.holds(['read-tree', '-m', '-u', commit])
  }

  async #checkOut(commit: string, status: Status): Promise<void> {
    if (unstaged(status).length === 0 && (await this.#merge(commit))) return
    // Listed in the index under any id, stray files are removed by git with the rest, and without being read.
    const strays = status.untracked.map((path) => ({ path, mode: '100644', id: commit }))
    await editIndex(this.git, strays)
    await this.git.run(['read-tree', '--reset', '-u', commit])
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
}
