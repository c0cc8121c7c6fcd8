import { commitContents, filterExtras, sameContents } from '../extras.ts'
import type { RawPath } from '../paths.ts'
import { nestedWarnings, unstaged, written } from '../status.ts'
import { type Draft, draftCheckpoint, type Source } from './draft.ts'
import { hashRefs } from './git-state.ts'
import { watchAfter } from './inspect.ts'
import { leftOutWarnings, refuseMisfits, stageOrSetAside } from './misfits.ts'
import { writeLastLook, writeNotes } from './notes.ts'
import type { GitLook } from './steps-git.ts'
import { editedSubmodules } from './submodules.ts'

export interface Captured {
  commit: string
  warnings: string[]
}

export interface CaptureRequest {
  parent: string
  message: string
  aside?: string | undefined
  /** Empty folders, permission bits and what was done in `.git` are then the sandbox's own, and make no commit. */
  isSetup?: boolean
  /** A program may be at work in the sandbox, so a lock in its `.git` is no leftover. */
  isInUse?: boolean
  /** Makes a new commit last. */
  hold(this: void, commit: string): Promise<void>
}

export async function capture(source: Source, request: CaptureRequest): Promise<Captured> {
  const { store, tracker, steps, notes, last } = source
  const { parent, message, aside, isSetup = false } = request
  if (!request.isInUse) await steps.tidy(notes)
  const draft = await draftCheckpoint(source, parent, true)
  const { leftOut, warnings } = await stageDraft(source, draft, aside)
  await store.fault('checkpoint.staged')

  const contents = { tree: await treeOf(source, draft), extras: isSetup ? draft.parent.extras : draft.extras }
  let git = await lookAtGit(source, draft)
  const hasUsedGit = !!git && !!last && (git.refs !== last.refs || git.staging.hash !== last.staging.hash)
  // A step that only stages, commits or tags gets a commit too, for its `.git` to be saved under.
  const isNew = !sameContents(contents, draft.parent) || (hasUsedGit && last.commit === parent && !aside && !isSetup)
  const commit = isNew ? await commitContents(store, contents, [parent], message) : parent
  await store.fault('checkpoint.committed')
  if (isNew) await request.hold(commit)

  if (git && !notes.local && (await steps.align(commit, contents.extras))) git = await steps.look(notes, true)
  git = git ? { ...git, isPristine: git.isPristine && !hasUsedGit } : await steps.reset(notes, commit, contents.extras)
  if (isNew && !git.isPristine) await steps.save(notes, commit)
  if (!aside) await steps.keepSettings()
  const found = draft.scan.extras
  if (!notes.local || (isSetup && !isNew)) {
    const local = filterExtras(found, (path, extra) => contents.extras.get(path) !== extra)
    await writeNotes(tracker.gitDir, { ...notes, local: [...local] })
  }
  const files = { commit, tree: contents.tree, extras: [...contents.extras], found: [...found], leftOut }
  const skipped = { ignored: draft.status.ignored, nested: draft.status.nested }
  const watch = watchAfter(tracker, [...draft.scan.racy, ...written(draft.status)])
  await writeLastLook(tracker.gitDir, { ...files, ...git, skipped, watch, atMs: draft.atMs })
  return { commit, warnings }
}

/** Commits the files under no ref, and changes nothing but `source.tracker`, which is a copy. */
export async function peek(source: Source, parent: string): Promise<string> {
  const { store, tracker } = source
  const draft = await draftCheckpoint(source, parent, false)
  refuseMisfits(tracker.root, draft, [])
  await tracker.stage(draft.status)
  const contents = { tree: await treeOf(source, draft), extras: draft.extras }
  if (sameContents(contents, draft.parent)) return parent
  return commitContents(store, contents, [parent], 'The sandbox as it was on disk')
}

async function treeOf({ tracker }: Source, { status, parent }: Draft): Promise<string> {
  return unstaged(status).length === 0 ? parent.tree : tracker.writeTree(status)
}

async function stageDraft(
  { store, tracker, notes, last }: Source,
  draft: Draft,
  aside: string | undefined,
): Promise<{ leftOut: RawPath[]; warnings: string[] }> {
  const { status, scan } = draft
  const { maxFileBytes } = store
  const submodules = await editedSubmodules(store, tracker.root, status, notes)
  const passedOver = [...status.nested, ...scan.special]
  // What an unfinished step has added of these would be in the way of its next try.
  const earlier = new Set(last?.leftOut ?? status.nested)
  const added = new Set(aside ? passedOver.filter((path) => !earlier.has(path)) : [])
  const stays = (path: RawPath): boolean => !added.has(path)
  if (!aside) refuseMisfits(tracker.root, draft, submodules)
  const misfits = [...scan.unreadable, ...submodules, ...added]
  const warnings = aside
    ? await stageOrSetAside(tracker, status, { misfits, aside, maxFileBytes })
    : await tracker.stage(status)
  warnings.push(...nestedWarnings(status.nested.filter(stays)), ...leftOutWarnings(scan.special.filter(stays)))
  return { leftOut: passedOver.filter(stays), warnings }
}

/** Undefined if the `.git` has to be reset. */
async function lookAtGit({ steps, last }: Source, { tracking, status }: Draft): Promise<GitLook | undefined> {
  if (!tracking) return undefined
  const added = new Set(status.untracked)
  const onlyStaged = [...new Set([...tracking.onlyStaged, ...status.deleted])].filter((path) => !added.has(path))
  const dropped = new Set(tracking.dropped)
  return {
    staging: tracking.staging,
    onlyStaged: onlyStaged.filter((path) => !dropped.has(path)),
    refs: await hashRefs(steps.gitDir),
    isPristine: last?.isPristine ?? false,
  }
}
