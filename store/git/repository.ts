import { createHash } from 'node:crypto'
import { PlanchartError } from '../../machines/model/errors.ts'
import type {
  Applied,
  ApplyIntent,
  Base,
  Change,
  FileChange,
  FileDiff,
  ProjectFolder,
  Revision,
} from '../../machines/model/files.ts'
import { shellQuote } from '../../machines/model/shell-quote.ts'
import { claimBranch, publishBranch } from './apply/branch.ts'
import { findHooks, type Hook } from './apply/hooks.ts'
import { type ApplyRequest, type PreparedApply, prepareApply, type RefusedApply } from './apply/prepare.ts'
import { commitToPush, remoteOf } from './apply/push.ts'
import { type Commit, readSeries, rewriteSeries } from './apply/series.ts'
import { type Settled, settleApply } from './apply/settle.ts'
import { writeApply } from './apply/write.ts'
import { snapshotBase } from './base.ts'
import { compare, differences, patchOf } from './compare.ts'
import { onBehalfOf } from './disk.ts'
import { commitContents, mergeExtrasOf, readContents, sameContents } from './extras.ts'
import { mergeTrees, withMarkers } from './merge.ts'
import { ObjectStore, type RepositoryOptions } from './object-store.ts'
import { type Chooser, type Part, partOf } from './part.ts'
import { toText } from './paths.ts'
import { locateProject, type Project, type ProjectRepo, resolveRef } from './project.ts'
import { forgetPlan, pruneStore } from './prune.ts'
import { type Reverted, revert } from './revert.ts'
import { commitSurvey, isAsSnapshot, surveyProject } from './snapshot.ts'
import { packRevisions, unpackRevisions } from './transfer.ts'
import { diffTrees } from './trees.ts'

export interface Snapshot {
  commit: string
  branch: string | null
  warnings: string[]
}

export interface Synced {
  revision: Revision
  conflicts: string[]
  warnings: string[]
}

/**
 * One plan's view of the object store that Planchart keeps for a project, which plans and processes share.
 * Every commit that it returns is on disk, and under a ref of this plan, before the promise resolves.
 */
export class Repository {
  readonly store: ObjectStore

  constructor(options: RepositoryOptions) {
    this.store = new ObjectStore(options)
  }

  /** Makes sure that the store has these commits. For a project on this machine, there is nowhere else to look. */
  async obtain(_commits: string[]): Promise<void> {}

  /** Makes commits last, so that the journal may name them. `parent` is an ancestor of the first. */
  hold(commits: string[], _parent?: string): Promise<void> {
    return this.store.keep(commits)
  }

  /** Undefined for a project that is not on this machine. */
  locate(folder: ProjectFolder): Promise<Project | undefined> {
    return locateProject(this.store.anywhere, folder.path)
  }

  /** Commits the project as it is on disk, uncommitted and untracked work included, and writes nothing there. */
  snapshot(folder: ProjectFolder, base?: Base): Promise<Snapshot> {
    return this.#inProject(folder, 'read the project', async (project) => {
      if (base) return { commit: await snapshotBase(this.store, project, base), branch: base.ref, warnings: [] }
      const survey = await surveyProject(this.store, project)
      const commit = await commitSurvey(this.store, project, survey)
      return { commit, branch: survey.head?.branch ?? null, warnings: survey.warnings }
    })
  }

  async canRestore({ commit, base }: Revision): Promise<boolean> {
    if (!(await this.store.exists())) return false
    return this.store.git.holds(['rev-list', '--quiet', '--objects', '--no-walk', commit, base, '--'])
  }

  async changes(fromCommit: string, toCommit: string): Promise<FileChange[]> {
    await this.obtain([fromCommit, toCommit])
    const changes = await diffTrees(this.store, fromCommit, toCommit)
    return changes.map(({ path, status }) => ({ path: toText(path), status }))
  }

  /** `changes` in detail, and with those that git does not see: empty folders and permission bits. */
  async diff(
    revision: Revision,
    { chooses, patch, renames }: { chooses?: Chooser; patch: boolean; renames?: boolean },
  ): Promise<{ files: FileDiff[]; patch: string }> {
    await this.obtain([revision.base, revision.commit])
    const { base, commit } = chooses ? (await partOf(this.store, revision, chooses)).revision : revision
    const [files, text] = await Promise.all([
      compare(this.store, base, commit),
      patch ? patchOf(this.store, base, commit, renames) : '',
    ])
    return { files, patch: text }
  }

  /** The same for the same files on the same base, whether or not a checkpoint holds them yet. */
  async fingerprint({ base, commit }: Revision): Promise<string> {
    await this.obtain([commit])
    const { tree, extras } = await readContents(this.store, commit)
    return createHash('sha256')
      .update(JSON.stringify([base, tree, [...extras]]))
      .digest('hex')
      .slice(0, 32)
  }

  /** The paths that `diff` would list. */
  async changedPaths({ base, commit }: Revision): Promise<string[]> {
    await this.obtain([base, commit])
    return (await differences(this.store, base, commit)).all.map(({ path }) => toText(path))
  }

  async part(revision: Revision, chooses: Chooser): Promise<Part> {
    await this.obtain([revision.base, revision.commit])
    return partOf(this.store, revision, chooses)
  }

  /** Merges the project's current state into a revision, with markers where they disagree, and moves its base. */
  sync(revision: Revision, folder: ProjectFolder): Promise<Synced> {
    const { store } = this
    return this.#inProject(folder, 'sync with the project', async (project) => {
      const survey = await surveyProject(store, project)
      const { warnings } = survey
      if (await isAsSnapshot(store, survey, revision.base)) return { revision, conflicts: [], warnings }

      const synced = await this.syncWith(revision, await commitSurvey(store, project, survey))
      return { ...synced, warnings: [...warnings, ...synced.warnings] }
    })
  }

  /** `sync`, with a commit in the store standing for the project. That is how a child catches up with its parent. */
  async syncWith(revision: Revision, base: string): Promise<Synced> {
    const { store } = this
    if (base === revision.base) return { revision, conflicts: [], warnings: [] }
    await this.obtain([revision.commit, revision.base, base])
    const { tree, conflicts } = await mergeTrees(store, revision.base, revision.commit, base)
    const extras = await mergeExtrasOf(store, revision.base, revision.commit, (await readContents(store, base)).extras)
    const commit = await commitContents(store, { tree, extras }, [revision.commit, base], 'Sync with the project')
    await this.hold([commit, base], revision.commit)
    const marked = new Set(await withMarkers(store, commit, conflicts))
    const unmarked = conflicts.filter((path) => !marked.has(path))
    const notTheirs = new Set(unmarked.length > 0 ? (await this.changes(base, commit)).map(({ path }) => path) : [])
    const warnings = unmarked.map((path) => {
      const [kept, other] = notTheirs.has(path) ? ["plan's", base] : ["project's", revision.commit]
      const way = `git restore --source ${other.slice(0, 12)} -- ${shellQuote(`:/${path}`)}`
      return `${path} conflicts in a way that markers cannot show. The ${kept} version was kept. For the other, run in the sandbox: ${way}`
    })
    return { revision: { commit, base }, conflicts, warnings }
  }

  /** Which of these paths still hold the conflict markers that `sync` wrote. */
  async withMarkers(commit: string, paths: string[]): Promise<string[]> {
    await this.obtain([commit])
    return withMarkers(this.store, commit, paths)
  }

  /** Merges a child plan's files into its parent's, on the child's base. */
  async merge(ours: Revision, theirs: Revision): Promise<{ commit: string } | { conflicts: string[] }> {
    await this.obtain([ours.commit, theirs.commit, theirs.base])
    const { tree, conflicts } = await mergeTrees(this.store, theirs.base, ours.commit, theirs.commit)
    if (conflicts.length > 0) return { conflicts }
    const before = await readContents(this.store, ours.commit)
    const merged = { tree, extras: await mergeExtrasOf(this.store, theirs.base, theirs.commit, before.extras) }
    if (sameContents(merged, before)) return { commit: ours.commit }
    const commit = await commitContents(this.store, merged, [ours.commit, theirs.commit], 'Merge a child plan')
    await this.hold([commit], theirs.commit)
    return { commit }
  }

  /** No ref holds the commit that it gives. */
  async revert(change: Change, onto: string): Promise<Reverted> {
    await this.obtain([change.before, change.after, onto])
    return revert(this.store, change, onto)
  }

  /** What a commit of the project changed. Undefined for a first commit, and for one that is gone. */
  async changeIn(commit: string): Promise<Change | undefined> {
    const before = (await this.canRestore({ commit, base: commit })) && (await resolveRef(this.store.git, `${commit}^`))
    return before ? { before, after: commit } : undefined
  }

  /** Merges and builds the commit, and writes nothing to the project. */
  prepareApply(request: ApplyRequest): Promise<PreparedApply | RefusedApply> {
    return this.#inProject(request.project, 'prepare the apply', (project) =>
      prepareApply(this.store, project, request),
    )
  }

  async hooks(folder: ProjectFolder): Promise<Hook[]> {
    return findHooks(await this.#repoAt(folder))
  }

  series(intent: ApplyIntent): Promise<Commit[]> {
    return readSeries(this.store, intent)
  }

  /** The same apply, with the messages that these commits have. */
  async reword(intent: ApplyIntent, series: Commit[], folder: ProjectFolder): Promise<ApplyIntent> {
    const to = await rewriteSeries(this.store, (await this.#repoAt(folder)).git, series)
    const { ref, change } = intent
    return { ...intent, ref: ref && { ...ref, to }, change: change && { ...change, after: to } }
  }

  async remoteOf(folder: ProjectFolder, branch?: string): Promise<string> {
    return remoteOf(await this.#repoAt(folder), branch)
  }

  async commitToPush(
    folder: ProjectFolder,
    push: Record<'commit' | 'branch' | 'remote', string>,
  ): Promise<string | null> {
    return commitToPush(await this.#repoAt(folder), { ...push, planId: this.store.planId })
  }

  /** `moved` means that the project has changed since `prepareApply`, and nothing was written. After a throw, settle. */
  writeApply(intent: ApplyIntent, folder: ProjectFolder): Promise<Applied | 'moved'> {
    return this.#inProject(folder, 'write to the project', (project) => writeApply(this.store, project, intent))
  }

  /** Finishes or undoes an apply that stopped at any point. It may be called any number of times. */
  settleApply(intent: ApplyIntent, folder: ProjectFolder): Promise<Settled> {
    return this.#inProject(folder, 'settle the apply', (project) => settleApply(this.store, project, intent))
  }

  /** Refuses a name that is not valid, or is neither free nor this plan's own draft. */
  async checkBranch(name: string, folder: ProjectFolder): Promise<void> {
    await claimBranch(this.store, await locateProject(this.store.anywhere, folder.path), name)
  }

  /** Puts only the plan's changes on a branch that is new, or that still is where this plan last put it. */
  publish(
    revision: Revision,
    folder: ProjectFolder,
    branch: string,
    message: string,
  ): Promise<{ branch: string; commit: string }> {
    return this.#inProject(folder, 'publish the branch', async (project) => ({
      branch,
      commit: await publishBranch(this.store, project, { revision, branch, message }),
    }))
  }

  /** Holds another plan's revisions under this plan's refs too. */
  async keep(revisions: Revision[]): Promise<void> {
    const commits = revisions.flatMap(({ commit, base }) => [commit, base])
    await this.obtain(commits)
    await this.hold(commits)
  }

  /** Drops this plan's refs. The objects stay until `prune`. */
  forget(): Promise<void> {
    return this.#tidy(forgetPlan)
  }

  /** Frees what no plan holds, and the whole store once no plan holds anything. Safe beside running plans. */
  prune(): Promise<void> {
    return this.#tidy(pruneStore)
  }

  pack(revisions: Revision[]): Promise<Buffer> {
    return onBehalfOf('pack the checkpoints', () => packRevisions(this.store, revisions))
  }

  /** Creates the store if need be, and keeps what was packed under this plan's refs. */
  unpack(archive: Buffer): Promise<void> {
    return onBehalfOf('unpack the checkpoints', async () => this.hold(await unpackRevisions(this.store, archive)))
  }

  async #repoAt({ path }: ProjectFolder): Promise<ProjectRepo> {
    const { root, repo } = await locateProject(this.store.anywhere, path)
    if (repo) return repo
    throw new PlanchartError('INVALID_INPUT', `${root} is not a git repository, so nothing is committed there.`)
  }

  #inProject<T>(folder: ProjectFolder, action: string, work: (project: Project) => Promise<T>): Promise<T> {
    return onBehalfOf(action, async () => {
      const project = await locateProject(this.store.anywhere, folder.path)
      return this.store.exclusively(() => work(project))
    })
  }

  #tidy(work: (store: ObjectStore) => Promise<void>): Promise<void> {
    return onBehalfOf('remove old checkpoints', () =>
      this.store.exclusively(async () => {
        if (await this.store.exists()) await work(this.store)
      }),
    )
  }
}
