import type { ApplyIntent, Revision } from '../../../machines/model/files.ts'
import type { Git } from '../git.ts'
import { mergeTrees } from '../merge.ts'
import type { ObjectStore } from '../object-store.ts'
import { commitAsUser } from './commit.ts'

// The commits of one apply: one in all, or one for each step. The ref moves once, to the last of them.

/** The plan's files after a step, which are to be a commit of their own. */
export interface Stage {
  name: string
  revision: Revision
}

export interface Series {
  commit: string
  /** How many lead up to it, itself included, if there are several. */
  commits: number | undefined
  warnings: string[]
}

export interface Commit {
  id: string
  tree: string
  parents: string[]
  message: string
}

interface Wanted {
  /** What the first commit builds on, and the tree of the last. */
  start: string
  tree: string
  parents: string[]
  message: string
  stages?: Stage[]
}

async function commitAll(
  store: ObjectStore,
  userGit: Git,
  parents: string[],
  drafts: Pick<Commit, 'tree' | 'message'>[],
): Promise<Series> {
  let made = { commit: '', warnings: [] as string[] }
  for (const { tree, message } of drafts) {
    made = await commitAsUser(store, userGit, { tree, message, parents: made.commit ? [made.commit] : parents })
  }
  return { ...made, commits: drafts.length > 1 ? drafts.length : undefined }
}

/** Each stage is merged with `start`, which keeps the user's uncommitted work out of it. */
export async function commitSeries(store: ObjectStore, userGit: Git, wanted: Wanted): Promise<Series> {
  const { start, tree, parents, message, stages = [] } = wanted
  const drafts: Pick<Commit, 'tree' | 'message'>[] = []
  const folded: string[] = []
  let previous = stages.length > 0 ? await store.treeOf(start) : undefined
  for (const stage of stages) {
    const { base, commit } = stage.revision
    const merged = stage === stages.at(-1) ? { tree, conflicts: [] } : await mergeTrees(store, base, commit, start)
    if (merged.conflicts.length > 0) folded.push(JSON.stringify(stage.name))
    if (merged.conflicts.length > 0 || merged.tree === previous) continue
    drafts.push({ tree: merged.tree, message: `${stage.name}\n\n${message}` })
    previous = merged.tree
  }
  const series = await commitAll(store, userGit, parents, drafts.length > 0 ? drafts : [{ tree, message }])
  const warning = `The project conflicts with the files as they were after ${folded.join(', ')}, so that work is in the next commit.`
  return { ...series, warnings: [...series.warnings, ...(folded.length > 0 ? [warning] : [])] }
}

/** The commits that an apply would add, oldest first. */
export async function readSeries(store: ObjectStore, { ref, commits: count = 1 }: ApplyIntent): Promise<Commit[]> {
  const series: Commit[] = []
  for (let id = ref?.to; id !== undefined && series.length < count; id = series[0]?.parents[0]) {
    const text = await store.git.text(['cat-file', 'commit', id])
    const end = text.indexOf('\n\n')
    const [tree = '', ...parents] = text.slice(0, end).match(/(?<=^(?:tree|parent) )\w+$/gm) ?? []
    series.unshift({ id, tree, parents, message: `${text.slice(end + 2)}\n` })
  }
  return series
}

/** Makes the commits again, with the messages that they have here. Gives the last. */
export async function rewriteSeries(store: ObjectStore, userGit: Git, series: Commit[]): Promise<string> {
  return (await commitAll(store, userGit, series[0]?.parents ?? [], series)).commit
}
