import { dirname, join, resolve } from 'node:path'
import type { FaultHook } from '../faults.ts'
import { entryAt, linesOf, removeTree, replaceFile } from './disk.ts'
import { type Env, plumbingEnv } from './environment.ts'
import type { GitFaultPoint } from './fault-points.ts'
import { Git } from './git.ts'
import { mkdir, mkdtemp, rename, rm } from './in-place.ts'
import { writeCommit, writeRef } from './loose.ts'
import { withMutex } from './mutex.ts'
import { Recent } from './recent.ts'

export interface RepositoryOptions {
  dataDir: string
  /** Names the project's object store. */
  id: string
  planId: string
  env: Env
  /** The largest new file that a checkpoint takes. */
  maxFileBytes: number
  fault?: FaultHook | undefined
}

const [NAME, EMAIL] = ['Planchart', 'planchart@localhost']

export const OUR_IDENTITY = {
  GIT_AUTHOR_NAME: NAME,
  GIT_AUTHOR_EMAIL: EMAIL,
  GIT_COMMITTER_NAME: NAME,
  GIT_COMMITTER_EMAIL: EMAIL,
}

/** The bare repository that holds every checkpoint of one project, as one plan uses it. */
export class ObjectStore {
  readonly dataDir: string
  readonly path: string
  readonly planId: string
  /** The prefix of this plan's refs. */
  readonly refs: string
  /** Where this plan's applies keep what a crash would need. */
  readonly applies: string
  readonly maxFileBytes: number
  readonly fault: (point: GitFaultPoint) => void | Promise<void>
  /** Aimed at no repository. */
  readonly anywhere: Git
  readonly git: Git
  /** As `git`, but commits are in the user's name. */
  readonly userGit: Git
  /** The trees of commits that are known to be here. */
  readonly #trees = new Recent<string>()
  /** The text of commits that have just been made. */
  readonly #made = new Recent<string>()

  constructor({ dataDir, id, planId, env, maxFileBytes, fault }: RepositoryOptions) {
    this.dataDir = resolve(dataDir)
    this.path = join(this.dataDir, 'repositories', id)
    this.planId = planId
    this.refs = `refs/plans/${planId}`
    this.applies = join(this.path, 'applies', planId)
    this.maxFileBytes = maxFileBytes
    this.fault = (point) => fault?.(point)
    this.anywhere = new Git(this.dataDir, plumbingEnv(env))
    this.userGit = this.anywhere.with({ cwd: this.path, env: { GIT_DIR: this.path } })
    this.git = this.userGit.with({ env: OUR_IDENTITY })
  }

  async exists(): Promise<boolean> {
    return (await entryAt(join(this.path, 'HEAD'))) !== undefined
  }

  /** Keeps other plans from borrowing objects, pruning or applying meanwhile. Checkpoints do not need it. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    return withMutex(`${this.path}.lock`, work)
  }

  /** Call only inside `exclusively`. */
  async create(objectFormat: string): Promise<void> {
    if (await this.exists()) {
      // Archives and caches often leave empty folders out, and git does not know a repository without these.
      for (const name of ['refs', 'objects/pack']) await mkdir(join(this.path, name), { recursive: true })
      return
    }
    const draft = `${this.path}.new`
    await removeTree(draft)
    await mkdir(draft, { mode: 0o700 })
    await this.anywhere.with({ cwd: dirname(draft) }).run(['init', '--bare', `--object-format=${objectFormat}`, draft])
    await removeTree(this.path)
    await rename(draft, this.path)
  }

  /** Makes another repository's commands read and write objects here, large files of git-lfs included. */
  redirect(git: Git): Git {
    return git.with({
      env: { GIT_OBJECT_DIRECTORY: join(this.path, 'objects') },
      // A fetch ends with a clean-up, which would judge our objects by the other repository's refs.
      settings: [`lfs.storage=${join(this.path, 'lfs')}`, 'gc.auto=0', 'maintenance.auto=false'],
    })
  }

  async withScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
    await mkdir(join(this.path, 'scratch'), { recursive: true, mode: 0o700 })
    const folder = await mkdtemp(join(this.path, 'scratch', 'work-'))
    try {
      return await work(folder)
    } finally {
      await rm(folder, { recursive: true }).catch(() => removeTree(folder))
    }
  }

  /** A commit in Planchart's name. The tree and the parents are full ids. */
  async commit(tree: string, parents: string[], message: string, atMs = Date.now()): Promise<string> {
    const stamp = `${NAME} <${EMAIL}> ${Math.floor(atMs / 1000)} +0000`
    const ancestry = [...new Set(parents)].map((parent) => `parent ${parent}\n`).join('')
    const text = `tree ${tree}\n${ancestry}author ${stamp}\ncommitter ${stamp}\n\n${asMessage(message)}`
    const commit = await writeCommit(this.path, tree, text)
    this.#made.set(commit, text)
    this.noteTree(commit, tree)
    return commit
  }

  /** The lines of a commit that are not empty. */
  async readCommit(commit: string): Promise<string[]> {
    return (this.#made.get(commit) ?? (await this.git.text(['cat-file', 'commit', commit]))).split('\n').filter(Boolean)
  }

  async parentOf(commit: string): Promise<string | undefined> {
    return /^parent (\w+)$/.exec((await this.readCommit(commit))[1] ?? '')?.[1]
  }

  /** Holds commits under this plan's refs, out of reach of `prune`. */
  async keep(commits: string[], kind: 'kept' | 'published' = 'kept'): Promise<void> {
    const refs = [...new Set(commits)].map((commit) => ({ commit, name: `${this.refs}/${kind}/${commit}` }))
    if (commits.every((commit) => this.#trees.get(commit))) {
      for (const { name, commit } of refs) await writeRef(this.path, name, commit)
      return
    }
    // Only this plan writes these refs, so a lock on one was left by a crash.
    for (const { name } of refs) await rm(join(this.path, `${name}.lock`), { force: true })
    await this.git.feed(
      ['update-ref', '-z', '--stdin'],
      refs.flatMap(({ name, commit }) => [`update ${name}`, commit, '']),
    )
  }

  has(commit: string): Promise<boolean> {
    return this.git.holds(['cat-file', '-e', `${commit}^{commit}`])
  }

  async treeOf(treeish: string): Promise<string> {
    return this.knownTree(treeish) ?? this.git.text(['rev-parse', '--verify', `${treeish}^{tree}`])
  }

  /** `treeOf`, where that needs no git. */
  knownTree(treeish: string): string | undefined {
    return this.#trees.get(treeish)
  }

  /** For a commit or a tree that has just been put here. */
  noteTree(treeish: string, tree: string): void {
    this.#trees.set(tree, this.#trees.set(treeish, tree))
  }

  /** git knows the empty tree without storing it, but a pack or a ref needs it stored. */
  emptyTree(): Promise<string> {
    return this.git.text(['hash-object', '-w', '-t', 'tree', '/dev/null'])
  }

  /** The commits whose parents are not here. */
  shallowCommits(): Promise<string[]> {
    return linesOf(join(this.path, 'shallow'))
  }

  /** Call only inside `exclusively`. */
  async markShallow(commits: string[]): Promise<void> {
    const known = new Set(await this.shallowCommits())
    if (commits.every((commit) => known.has(commit))) return
    await replaceFile(join(this.path, 'shallow'), `${[...new Set([...known, ...commits])].join('\n')}\n`)
  }
}

function asMessage(text: string): string {
  return `${text.replaceAll('\0', '').trimEnd()}\n`
}

export function commitTree(git: Git, args: string[], parents: string[], message: string): Promise<string> {
  const input = asMessage(message)
  return git.text(['commit-tree', ...parents.flatMap((parent) => ['-p', parent]), ...args], { input })
}
