import { realpath } from 'node:fs/promises'
import { join, relative } from 'node:path'
import { borrowObjects, borrowSubmodules } from './borrow.ts'
import { copyIndex, entryAt, inBatches, together } from './disk.ts'
import {
  type Contents,
  commitContents,
  type Extra,
  type Extras,
  filterExtras,
  readContents,
  sameContents,
} from './extras.ts'
import type { Git } from './git.ts'
import { mkdir, stat } from './in-place.ts'
import { checksumOf } from './index-file.ts'
import { noteMergeRules } from './merge-rules.ts'
import type { ObjectStore } from './object-store.ts'
import { fetchMissing } from './partial.ts'
import { listPaths, onDisk, type RawPath, rootOf, toRaw, toText } from './paths.ts'
import { type Head, type Project, type ProjectRepo, readHead } from './project.ts'
import { Recent } from './recent.ts'
import { scanFiles } from './scan.ts'
import { nestedWarnings, readStatus, type Status, stage, unstaged } from './status.ts'

/** Bits that more files than this share come from how the project was checked out, and are nobody's choice. */
const COMMON_MODE_FILES = 1000

/** The project as it is on disk. */
export interface Survey extends Contents {
  /** Undefined for a plain folder. */
  head: Head | undefined
  /** Where the user's index differs from HEAD. */
  staged: RawPath[]
  warnings: string[]
}

interface Reading extends Omit<Survey, 'extras'> {
  status: Status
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
  const [head] = await together(borrowCommit(store, repo), noteMergeRules(store, repo))
  return head
}

async function borrowCommit(store: ObjectStore, repo: ProjectRepo): Promise<Head> {
  const head = await readHead(repo)
  await borrowObjects(store, repo, head.commit)
  if (head.commit) await fetchMissing(store, repo, [`${head.commit}^{tree}`])
  if (head.commit && head.tree) store.noteTree(head.commit, head.tree)
  return head
}

/** What git sees of the project on disk. Call only inside `exclusively`. */
export async function readProject(store: ObjectStore, project: Project): Promise<Reading> {
  const { root, repo } = project
  await store.create(repo?.objectFormat ?? 'sha1')
  return store.withScratch(async (scratch) => {
    const index = join(scratch, 'index')
    const git = projectGit(store, project, index)
    // The index is copied first, so that every object that it names is among those borrowed.
    if (repo) await copyIndex(join(repo.gitDir, 'index'), index)
    const head = repo && (await borrowCommit(store, repo))
    try {
      const dataFolder = await dataFolderIn(store, root)
      if (repo) await revealFiles(git, index, dataFolder)
      const status = await readStatus(git, dataFolder, { inSubmodules: true })
      const warnings = [...(await stage(git, status, store.maxFileBytes)), ...nestedWarnings(status.nested)]
      const isClean = status.head === head?.commit && status.staged.length + unstaged(status).length === 0
      const tree = (isClean && head?.tree) || (await git.text(['write-tree']))
      if (repo) await fetchMissing(store, repo, [tree])
      store.noteTree(tree, tree)
      const staged = status.staged.filter((path) => !rootOf(path, dataFolder))
      return { tree, head, staged, warnings, status }
    } catch (error) {
      // The user has committed meanwhile, and git met objects that were not there to borrow.
      if (repo && (await readHead(repo)).commit !== head?.commit) return readProject(store, project)
      throw error
    }
  })
}

/** `readProject`, with what git does not see. Call only inside `exclusively`. */
export async function surveyProject(store: ObjectStore, project: Project): Promise<Survey> {
  const { root, repo, subfolder } = project
  await store.create(repo?.objectFormat ?? 'sha1')
  const [{ status, warnings, ...reading }, allowed] = await together(
    readProject(store, project),
    allowedBits(store),
    repo && noteMergeRules(store, repo),
  )
  const skip = new Set([...status.ignored, ...status.nested, ...(await dataFolderIn(store, root))])
  const scan = await scanFiles(root, { skip, allowed, subfolder })
  const unnamed = scan.unreadable.filter((path) => !warnings.some((warning) => warning.includes(`'${toText(path)}/'`)))
  if (unnamed.length > 0) warnings.push(`Any edits are left out, because these cannot be read: ${listPaths(unnamed)}.`)
  if (status.dirtySubmodules.length > 0) {
    warnings.push(`Uncommitted edits inside a submodule are left out: ${listPaths(status.dirtySubmodules)}.`)
  }
  return { ...reading, extras: withoutCommonModes(scan.extras), warnings }
}

/** Whether the project is as it was when this snapshot was taken. */
export async function isAsSnapshot(store: ObjectStore, survey: Survey, snapshot: string): Promise<boolean> {
  const isSame = sameContents(survey, await readContents(store, snapshot))
  return isSame && (survey.head?.commit ?? undefined) === (await store.parentOf(snapshot))
}

/** Commits a survey on top of the project's HEAD, so that `git log` in a sandbox shows the project's history. */
export async function commitSurvey(store: ObjectStore, project: Project, survey: Survey): Promise<string> {
  const parents = survey.head?.commit ? [survey.head.commit] : []
  const commit = await commitContents(store, survey, parents, 'The project as it was on disk')
  await store.keep([commit])
  await borrowSubmodules(store, project.root, commit)
  return commit
}

/** The permission bits that this process's umask lets through. Node cannot read the umask without setting it. */
export function allowedBits(store: ObjectStore): Promise<number> {
  return store.withScratch(async (scratch) => {
    await mkdir(join(scratch, 'probe'))
    return (await stat(join(scratch, 'probe'))).mode & 0o777
  })
}

function withoutCommonModes(extras: Extras): Extras {
  const counts = new Map<Extra, number>()
  for (const extra of extras.values()) counts.set(extra, (counts.get(extra) ?? 0) + 1)
  return filterExtras(extras, (_, extra) => extra === 'empty' || (counts.get(extra) ?? 0) <= COMMON_MODE_FILES)
}

/** The checksums of indexes that hide nothing. */
const openIndexes = new Recent<boolean>()

/** Clears the flags that hide edits from git, except on files that a sparse checkout has left out. */
async function revealFiles(git: Git, index: string, dataFolder: ReadonlySet<RawPath>): Promise<void> {
  const checksum = dataFolder.size === 0 ? checksumOf(index) : undefined
  if (checksum && openIndexes.get(checksum)) return
  const entries = await git.fields(['ls-files', '-v', '-z'])
  if (checksum)
    openIndexes.set(
      checksum,
      entries.every((entry) => entry.startsWith('H')),
    )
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
