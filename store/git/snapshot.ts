import { realpath } from 'node:fs/promises'
import { join, relative } from 'node:path'
import { borrowObjects, borrowSubmodules } from './borrow.ts'
import { copyIndex, entryAt, inBatches } from './disk.ts'
import type { Git } from './git.ts'
import type { ObjectStore } from './object-store.ts'
import { listPaths, onDisk, type RawPath, rootOf, toRaw } from './paths.ts'
import { type Head, type Project, type ProjectRepo, readHead } from './project.ts'
import { readStatus, stage } from './status.ts'

/** The project as it is on disk. */
export interface Survey {
  tree: string
  /** Undefined for a plain folder. */
  head: Head | undefined
  /** Where the user's index differs from HEAD. */
  staged: RawPath[]
  warnings: string[]
}

/** Runs in the project with its own settings, but on the given index and the store's objects, so it writes nothing there. */
export function projectGit(store: ObjectStore, { root, repo }: Project, index: string): Git {
  const env = { GIT_DIR: repo?.gitDir ?? store.path, GIT_WORK_TREE: root, GIT_INDEX_FILE: index }
  const settings = ['core.untrackedCache=false', ...(repo ? [] : ['core.autocrlf=false'])]
  return store.redirect(store.anywhere.with({ cwd: root, env, settings }))
}

/** The data folder's path, if it lies in the project. */
export async function dataFolderIn(store: ObjectStore, root: string): Promise<Set<RawPath>> {
  const path = relative(root, await realpath(store.dataDir))
  if (path === '') return new Set(['repositories', 'sandboxes', 'set-aside'])
  return new Set(path === '..' || path.startsWith('../') ? [] : [toRaw(path)])
}

/** Reads HEAD and makes sure that the store has it. Call only inside `exclusively`. */
export async function borrowHead(store: ObjectStore, repo: ProjectRepo): Promise<Head> {
  await store.create(repo.objectFormat)
  const head = await readHead(repo)
  await borrowObjects(store, repo, head.commit)
  return head
}

/** Call only inside `exclusively`. */
export async function surveyProject(store: ObjectStore, project: Project): Promise<Survey> {
  const { root, repo } = project
  await store.create(repo?.objectFormat ?? 'sha1')
  return store.withScratch(async (scratch) => {
    const index = join(scratch, 'index')
    const git = projectGit(store, project, index)
    // The index is copied first, so that every object that it names is among those borrowed.
    if (repo) await copyIndex(join(repo.gitDir, 'index'), index)
    const head = repo && (await borrowHead(store, repo))
    try {
      const dataFolder = await dataFolderIn(store, root)
      if (repo) await revealFiles(git, dataFolder)
      const status = await readStatus(git, dataFolder)
      const warnings = await stage(git, status, store.maxFileBytes)
      if (status.dirtySubmodules.length > 0) {
        warnings.push(`Uncommitted edits inside a submodule are left out: ${listPaths(status.dirtySubmodules)}.`)
      }
      const staged = status.staged.filter((path) => !rootOf(path, dataFolder))
      return { tree: await git.text(['write-tree']), head, staged, warnings }
    } catch (error) {
      // The user has committed meanwhile, and git met objects that were not there to borrow.
      if (repo && (await readHead(repo)).commit !== head?.commit) return surveyProject(store, project)
      throw error
    }
  })
}

/** Commits a survey on top of the project's HEAD, so that `git log` in a sandbox shows the project's history. */
export async function commitSurvey(store: ObjectStore, project: Project, { tree, head }: Survey): Promise<string> {
  const commit = await store.commit(tree, head?.commit ? [head.commit] : [], 'The project as it was on disk')
  await store.keep([commit])
  await borrowSubmodules(store, project.root, commit)
  return commit
}

/** Clears the flags that hide edits from git, except on files that a sparse checkout has left out. */
async function revealFiles(git: Git, dataFolder: ReadonlySet<RawPath>): Promise<void> {
  const entries = await git.fields(['ls-files', '-v', '-z'])
  const tagged = (tag: RegExp): RawPath[] => entries.filter((entry) => tag.test(entry)).map((entry) => entry.slice(2))
  const present: RawPath[] = []
  await inBatches(tagged(/^s/i), async (path) => {
    if (await entryAt(onDisk(git.cwd, path))) present.push(path)
  })
  await git.feed(['update-index', '--no-assume-unchanged', '-z', '--stdin'], tagged(/^[hs]/))
  await git.feed(['update-index', '--no-skip-worktree', '-z', '--stdin'], present)
  // A careless `git add -A` may have tracked the data folder. Merely reading its LOCK file would release the lock.
  const ours = dataFolder.size === 0 ? [] : tagged(/./).filter((path) => rootOf(path, dataFolder))
  await git.feed(['update-index', '--force-remove', '-z', '--stdin'], ours)
}
