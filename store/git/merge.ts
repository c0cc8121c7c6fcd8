import { withMergeRules } from './merge-rules.ts'
import type { ObjectStore } from './object-store.ts'
import { toText } from './paths.ts'

export interface Merge {
  /** Holds conflict markers where there are conflicts. */
  tree: string
  conflicts: string[]
}

async function treesOf(store: ObjectStore, sides: string[]): Promise<string[]> {
  const known = sides.flatMap((side) => store.knownTree(side) ?? [])
  return known.length === sides.length
    ? known
    : store.git.lines(['rev-parse', ...sides.map((side) => `${side}^{tree}`)])
}

/** A three-way merge of commits or trees, on the given base whatever their ancestry, by the attributes of `project`. */
export async function mergeTrees(store: ObjectStore, base: string, plan: string, project: string): Promise<Merge> {
  const trees = await treesOf(store, [base, plan, project])
  const [baseTree = '', planTree = '', projectTree = ''] = trees
  if (projectTree === baseTree || projectTree === planTree) return { tree: planTree, conflicts: [] }
  if (planTree === baseTree) return { tree: projectTree, conflicts: [] }

  // Before 2.40 merge-tree cannot be told the base, so both sides are given it as their only ancestor.
  const ancestor = await store.commit(baseTree, [], 'base')
  // Markers show each side's name as given, and git reads this form, that of `git describe`, as the commit it ends in.
  const side = async (name: string, tree: string): Promise<string> =>
    `${name}-0-g${await store.commit(tree, [ancestor], name)}`
  const sides = await Promise.all([side('plan', planTree), side('project', projectTree)])
  const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ...sides]
  const [tree = '', ...conflicts] = await withMergeRules(store, projectTree, (git) =>
    git.with({ settings: ['merge.directoryRenames=false'] }).fields(args, { allow: [1] }),
  )
  return { tree, conflicts: conflicts.map(toText) }
}

/** Those of `paths` that hold the line that opens or closes one of our conflicts. */
export async function withMarkers(store: ObjectStore, commit: string, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return []
  const pattern = '^(<+ plan|>+ project)-0-g[0-9a-f]+'
  const literal = paths.map((path) => `:(literal)${path}`)
  const found = await store.git.fields(['grep', '-l', '-z', '-E', '-e', pattern, commit, '--', ...literal], {
    allow: [1],
  })
  return found.map((match) => toText(match.slice(commit.length + 1)))
}
