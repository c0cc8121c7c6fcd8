import { existsSync } from 'node:fs'
import type { ProjectFolder, Revision } from '../../../machines/model/files.ts'
import { borrowSubmodules } from '../borrow.ts'
import { together } from '../disk.ts'
import { readContents } from '../extras.ts'
import { listPaths, onDisk } from '../paths.ts'
import type { Project, ProjectRepo } from '../project.ts'
import { diffTrees, submodulesOf } from '../trees.ts'
import { createDotGit } from './dot-git.ts'
import type { Source } from './draft.ts'
import { copyIncludes } from './includes.ts'
import { createMirror, isSparse, layMirror } from './mirror.ts'
import { type SandboxNotes, writeNotes } from './notes.ts'
import { settle } from './restore.ts'
import { addSettings, inheritSettings, REMOTE_SETTINGS } from './settings.ts'
import { sparsePaths } from './staging.ts'
import { fillSubmodules } from './submodules.ts'

type Parts = Pick<Source, 'store' | 'tracker' | 'steps'>

async function checkOut({ store, tracker }: Parts, { commit, base }: Revision, repo?: ProjectRepo): Promise<void> {
  if (!repo || !(await isSparse(repo))) return tracker.resetTo(commit, [])
  const changed = new Set((await diffTrees(store, base, commit)).map(({ path }) => path))
  // `--skip-worktree` also marks files that are there, with edits of the user's own.
  const isAway = (path: string): boolean => !changed.has(path) && !existsSync(onDisk(repo.git.cwd, path))
  await tracker.checkOutWithout(commit, (await sparsePaths(repo.git)).filter(isAway))
}

/** Makes a sandbox in an empty folder, and gives the warnings. `project` is undefined if it is not on this machine. */
export async function build(
  parts: Parts,
  { commit, base }: Revision,
  project: Project | undefined,
  { include }: ProjectFolder,
): Promise<string[]> {
  const { store, tracker, steps } = parts
  const { root } = tracker
  const { gitDir, mirror } = steps
  const repo = project?.repo
  const contents = await readContents(store, commit)
  await createDotGit(store, root, commit)
  await inheritSettings(repo, gitDir)
  if (!project) await addSettings(gitDir, REMOTE_SETTINGS)
  await tracker.create(commit)

  // These come first, so that the revision's files win and nothing is copied through one of its links.
  const spared = project ? await copyIncludes(store, project, include, root) : []
  await tracker.ignore(spared)
  const [mirrored] = await together(
    repo && createMirror(store, repo, { gitDir, mirror, tree: contents.tree }),
    checkOut(parts, { commit, base }, repo),
  )
  await layMirror(mirror, gitDir, true)
  const submodules = await submodulesOf(store, commit)
  // An imported plan brings no submodule's objects with it.
  if (project && submodules.length > 0) await store.exclusively(() => borrowSubmodules(store, project.root, commit))
  const emptySubmodules = await fillSubmodules(store, root, submodules)

  const subfolder = project?.subfolder ?? ''
  const notes: SandboxNotes = { subfolder, base, spared, submodules, emptySubmodules, local: [] }
  if (mirrored) notes.branch = mirrored.branch
  const isPlain = contents.extras.size + submodules.length + spared.length === 0
  const known = isPlain ? { leftOut: [], racy: undefined } : undefined
  await settle({ ...parts, notes, last: undefined }, commit, contents, { ignored: [], nested: [] }, known)
  await writeNotes(tracker.gitDir, notes)

  const warnings = mirrored?.warnings ?? []
  if (include.length > 0 && spared.length === 0) {
    warnings.push(`No ignored file in the project matches ${include.join(', ')}, so none was copied.`)
  }
  if (emptySubmodules.length > 0) {
    warnings.push(
      `Left empty, because the project has not checked these submodules out: ${listPaths(emptySubmodules)}.`,
    )
  }
  return warnings
}
