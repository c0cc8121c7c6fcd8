import { randomUUID } from 'node:crypto'
import type { ApplyIntent, ApplyMode, ProjectFolder, Revision } from '../../../machines/model/files.ts'
import { type Contents, commitContents, mergeExtrasOf, NO_EXTRAS, readContents, sameContents } from '../extras.ts'
import { mergeTrees } from '../merge.ts'
import type { ObjectStore } from '../object-store.ts'
import { listPaths, type RawPath, toText } from '../paths.ts'
import type { Head, Project, ProjectRepo } from '../project.ts'
import { borrowHead, commitSurvey, isAsSnapshot, type Survey, surveyProject } from '../snapshot.ts'
import { type Change, diffTrees, treeWith } from '../trees.ts'
import { asBranchTaken, claimBranch, parentsOnDraft, refuseStepsOnDraft, startOf } from './branch.ts'
import type { RefMove } from './commit.ts'
import { refuseOpenOperation, waitForIndex } from './locks.ts'
import { warnOfLosses } from './losses.ts'
import { findObstacles, overlapping } from './obstacles.ts'
import { commitSeries, type Stage } from './series.ts'

export interface ApplyRequest {
  revision: Revision
  project: ProjectFolder
  mode: ApplyMode
  message: string
  /** For a commit each. */
  stages?: Stage[]
  /** Refuse, where the changes would otherwise be left uncommitted. */
  mustCommit?: boolean
  /** It is meant to discard work that was never committed, so that is worth no warning. */
  isUndo?: boolean
  /** A new branch starts at the commit that the plan started from, and not at HEAD. */
  isFromBase?: boolean
}

export interface RefusedApply {
  conflicts: string[]
  ignoredInTheWay: string[]
  /** For a new branch: those of the conflicts that are with work which the project has not committed. */
  uncommitted?: string[]
  /** The plan's paths in which the user has work that a commit would take along. */
  shared?: string[]
}

export interface PreparedApply {
  /** The whole tree that the apply would leave, for validating in a checkout. */
  merged: Revision
  /** Whether that is the very tree of the plan's revision. */
  sameTree: boolean
  intent: ApplyIntent
  /** The branch that the project is on now. */
  branch: string | null
  warnings: string[]
}

interface PlannedCommit {
  ref: RefMove | null
  commits?: number
  warnings: string[]
  /** Why there is none. */
  shared?: RawPath[]
}

export async function prepareApply(
  store: ObjectStore,
  project: Project,
  request: ApplyRequest,
): Promise<PreparedApply | RefusedApply> {
  const { revision, mode } = request
  if (mode.kind === 'branch') return prepareBranch(store, project, mode.name, request)
  const { repo } = project
  if (repo) {
    await refuseOpenOperation(repo)
    await waitForIndex(repo)
  }
  const survey = await surveyProject(store, project)
  const { tree, conflicts } = await mergeTrees(store, revision.base, revision.commit, survey.tree)
  const changes = await diffTrees(store, survey.tree, tree)
  const ignoredInTheWay = (await findObstacles(store, project.root, changes)).map(toText)
  if (conflicts.length > 0 || ignoredInTheWay.length > 0) return { conflicts, ignoredInTheWay }

  const before = (await isAsSnapshot(store, survey, revision.base))
    ? revision.base
    : await commitSurvey(store, project, survey)
  const extras = await mergeExtrasOf(store, revision.base, revision.commit, survey.extras)
  const { merged, sameTree } = await keepMerged(store, { tree, extras }, before, revision)
  const { head } = survey
  const { ref, commits, warnings, shared }: PlannedCommit =
    repo && head && mode.kind === 'commit' && changes.length > 0
      ? await planCommit(store, repo, { ...survey, head }, { tree, changes }, request)
      : { ref: null, warnings: [] }
  if (shared && request.mustCommit) return { conflicts: [], ignoredInTheWay: [], shared: shared.map(toText) }
  const branch = head?.branch ?? null
  const files = { before, after: merged.commit }
  const intent = { token: randomUUID(), files, ref, commits, branch, filesChanged: changes.length }
  const losses = request.isUndo ? [] : await warnOfLosses(store, project.root, survey, { tree, extras, changes })
  return { merged, sameTree, intent, branch, warnings: [...survey.warnings, ...losses, ...warnings] }
}

/** The commit is HEAD with exactly the changed paths replaced, so none of the user's own work slips in. */
async function planCommit(
  store: ObjectStore,
  repo: ProjectRepo,
  { head, staged, tree: onDisk }: Survey & { head: Head },
  { tree: merged, changes }: { tree: string; changes: Change[] },
  { message, stages }: ApplyRequest,
): Promise<PlannedCommit> {
  const start = head.commit ?? (await store.emptyTree())
  const unsaved = (await diffTrees(store, start, onDisk)).map(({ path }) => path)
  const shared = overlapping(changes, [...staged, ...unsaved])
  const tree = unsaved.length === 0 ? merged : await treeWith(store, start, changes)
  if (shared.length > 0) {
    // Taking back changes that were never committed leaves nothing to commit.
    if (tree === (await store.treeOf(start)) && overlapping(changes, staged).length === 0)
      return { ref: null, warnings: [] }
    const warning = `The changes were left uncommitted, because you have uncommitted work in ${listPaths(shared)}.`
    return { ref: null, warnings: [warning], shared }
  }
  const { commit, ...made } = await commitSeries(store, repo.git, {
    start,
    tree,
    parents: parentsAt(head),
    message,
    stages,
  })
  return { ref: { name: head.ref, from: head.commit, to: commit }, ...made }
}

/** Merging with HEAD instead of the disk takes the user's uncommitted work out again. */
async function prepareBranch(
  store: ObjectStore,
  project: Project,
  name: string,
  { revision, message, stages, isFromBase }: ApplyRequest,
): Promise<PreparedApply | RefusedApply> {
  const { repo, tip } = await claimBranch(store, project, name).catch(asBranchTaken)
  refuseStepsOnDraft(tip, name, stages !== undefined)
  const head = await borrowHead(store, repo)
  const parent = isFromBase ? await startOf(store, repo, revision) : head.commit
  const start = parent ?? (await store.commit(await store.emptyTree(), [], 'The project before its first commit'))
  const { tree, conflicts } = await mergeTrees(store, revision.base, revision.commit, start)
  if (conflicts.length > 0) {
    const unsaved = await diffTrees(store, start, (await surveyProject(store, project)).tree)
    const paths = new Set(unsaved.map(({ path }) => toText(path)))
    return { conflicts, ignoredInTheWay: [], uncommitted: conflicts.filter((path) => paths.has(path)) }
  }

  const { extras } = await readContents(store, revision.commit)
  const { merged, sameTree } = await keepMerged(store, { tree, extras }, start, revision)
  const filesChanged = (await diffTrees(store, start, tree)).length
  const parents = await parentsOnDraft(store, tip, parent)
  const made =
    filesChanged > 0 || tip ? await commitSeries(store, repo.git, { start, tree, parents, message, stages }) : null
  const ref = made && { name: `refs/heads/${name}`, from: tip, to: made.commit }
  const written = made && { change: { before: start, after: made.commit }, commits: made.commits }
  const intent = { token: randomUUID(), files: null, ref, branch: made && name, filesChanged, ...written }
  const warnings = made?.warnings ?? [`The plan changes nothing, so the branch "${name}" was not made.`]
  warnings.push(...(await warnOfLostExtras(store, revision)))
  return { merged, sameTree, intent, branch: head.branch, warnings }
}

/** A commit is all that a branch or a remote gets. */
export async function warnOfLostExtras(store: ObjectStore, revision: Revision): Promise<string[]> {
  const own = await mergeExtrasOf(store, revision.base, revision.commit, NO_EXTRAS)
  const lost = [...own].filter(([, extra]) => extra !== 'untracked').map(([path]) => path)
  return lost.length > 0 ? [`A branch cannot hold the empty folders or permission bits of ${listPaths(lost)}.`] : []
}

async function keepMerged(
  store: ObjectStore,
  contents: Contents,
  base: string,
  revision: Revision,
): Promise<Pick<PreparedApply, 'merged' | 'sameTree'>> {
  const commit = await commitContents(store, contents, [base], 'The project with the plan applied')
  await store.keep([commit])
  return { merged: { commit, base }, sameTree: sameContents(contents, await readContents(store, revision.commit)) }
}

function parentsAt({ commit }: Head): string[] {
  return commit === null ? [] : [commit]
}
