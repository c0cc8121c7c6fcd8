import type { Revision } from '../../machines/model/files.ts'
import { differences, renamesOf } from './compare.ts'
import { commitContents, readContents } from './extras.ts'
import type { ObjectStore } from './object-store.ts'
import { parentsOf, type RawPath, toText } from './paths.ts'
import { diffTrees, treeWith } from './trees.ts'

/** Says whether a change is wanted. It is given one path, or both of a rename, which is never cut in two. */
export type Chooser = (paths: string[]) => boolean

export interface Part {
  /** The base, with only the chosen changes. No ref holds it. */
  revision: Revision
  chosen: string[]
  leftOut: string[]
  /** Those left out that change all the same, because a chosen file stands where they need a folder, or the reverse. */
  displaced: string[]
}

export async function partOf(store: ObjectStore, whole: Revision, chooses: Chooser): Promise<Part> {
  const { base, commit } = whole
  const [{ all, changes }, renames] = await Promise.all([
    differences(store, base, commit),
    renamesOf(store, base, commit),
  ])
  const pairs = new Map([...renames].flatMap((pair) => pair.map((path): [RawPath, RawPath[]] => [path, pair])))
  const paths = all.map(({ path }) => path)
  const wanted = new Set(paths.filter((path) => chooses((pairs.get(path) ?? [path]).map(toText))))
  // A new folder gets its permission bits with its first file, or a private one would land open to all.
  const above = new Set([...wanted].flatMap(parentsOf).map((folder) => `${folder}/`))
  for (const { path, status } of all) if (status === 'added' && above.has(path)) wanted.add(path)
  const unwanted = new Set(paths.filter((path) => !wanted.has(path)))
  const lists = { chosen: [...wanted].map(toText), leftOut: [...unwanted].map(toText) }
  if (unwanted.size === 0) return { revision: whole, ...lists, displaced: [] }

  const picked = changes.filter(({ path }) => wanted.has(path))
  const [tree, older, newer] = await Promise.all([
    treeWith(store, base, picked),
    readContents(store, base),
    readContents(store, commit),
  ])
  const extras = new Map([...older.extras].filter(([path, extra]) => extra !== 'empty' || !above.has(path)))
  for (const path of wanted) {
    const extra = newer.extras.get(path)
    if (extra === undefined) extras.delete(path)
    else extras.set(path, extra)
  }
  const made = await commitContents(store, { tree, extras }, [base], 'A part of the plan')
  const displaced = (await diffTrees(store, base, tree)).filter(({ path }) => !wanted.has(path))
  return { revision: { base, commit: made }, ...lists, displaced: displaced.map(({ path }) => toText(path)) }
}
