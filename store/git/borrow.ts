import { join, resolve } from 'node:path'
import { entryAt, inBatches, linesOf, linkOrCopy, namesIn, unlessMissing } from './disk.ts'
import { mkdir } from './in-place.ts'
import type { ObjectStore } from './object-store.ts'
import { toText } from './paths.ts'
import { locateProject, type ProjectRepo } from './project.ts'
import { noteSharedPacks, packsOf } from './shared-packs.ts'
import { submodulesOf } from './trees.ts'

const FAN_OUT = /^[0-9a-f]{2}$/
const OBJECT = /^[0-9a-f]{38,}$/

/**
 * Hard-links the objects that the store lacks, so that nothing done to the project can take them away.
 * Unlike a fetch, this brings blobs that are only staged, and runs nothing in the project.
 * Call only inside `exclusively`.
 */
export async function borrowObjects(store: ObjectStore, repo: ProjectRepo, head: string | null): Promise<void> {
  const objects = join(repo.commonDir, 'objects')
  // A Set's loop visits what is added on the way, so this follows alternates of alternates.
  const sources = new Set([objects])
  const indexes: string[] = []
  for (const source of sources) {
    await shareLoose(source, join(store.path, 'objects'))
    indexes.push(...(await sharePacks(join(source, 'pack'), packsOf(store))))
    for (const line of await linesOf(join(source, 'info', 'alternates'))) sources.add(resolve(source, line))
  }
  await noteSharedPacks(store, indexes)
  await shareLargeFiles(repo.commonDir, store.path)
  // A partial clone lacks old blobs that only its remote can supply, so its history is cut off here.
  const partial = (await namesIn(join(objects, 'pack'))).some((name) => name.endsWith('.promisor'))
  await store.markShallow([...(await linesOf(join(repo.commonDir, 'shallow'))), ...(partial && head ? [head] : [])])
}

/** The same for every submodule of `commit` that is checked out below `root`. */
export async function borrowSubmodules(store: ObjectStore, root: string, commit: string): Promise<void> {
  for (const submodule of await submodulesOf(store, commit)) {
    const folder = join(root, toText(submodule.path))
    const repo = (await entryAt(join(folder, '.git'))) && (await locateProject(store.anywhere, folder)).repo
    if (!repo) continue
    await borrowObjects(store, repo, submodule.commit)
    if (!(await store.has(submodule.commit))) continue
    await store.keep([submodule.commit])
    await borrowSubmodules(store, folder, submodule.commit)
  }
}

/** Shares what git-lfs keeps beside the objects of one git folder with another. */
export function shareLargeFiles(fromGitDir: string, toGitDir: string): Promise<void> {
  return shareLoose(join(fromGitDir, 'lfs', 'objects'), join(toGitDir, 'lfs', 'objects'))
}

/** Gives the path of each index in `source` whose pack is now in `target` too. */
export async function sharePacks(source: string, target: string): Promise<string[]> {
  await mkdir(target, { recursive: true })
  const present = new Set(await namesIn(target))
  const indexes = (await namesIn(source)).filter((name) => /^[^.]+\.idx$/.test(name))
  for (const index of indexes.filter((name) => !present.has(name))) {
    const pack = index.replace(/idx$/, 'pack')
    // The index goes last, because it is what makes git see a pack.
    for (const name of [pack, index]) await unlessMissing(linkOrCopy(join(source, name), join(target, name)))
    // A repack has just replaced this pack with one that the list does not hold.
    if (!(await entryAt(join(source, index)))) return [join(source, index), ...(await sharePacks(source, target))]
  }
  return indexes.map((index) => join(source, index))
}

async function shareLoose(source: string, target: string): Promise<void> {
  const [names, present] = await Promise.all([namesIn(source), namesIn(target).then((found) => new Set(found))])
  const wanted = names.filter((name) => OBJECT.test(name) && !present.has(name))
  if (wanted.length > 0) await mkdir(target, { recursive: true })
  // An object that vanishes has been packed, and packs are shared afterwards.
  for (const name of wanted) await unlessMissing(linkOrCopy(join(source, name), join(target, name)))
  const folders = names.filter((name) => FAN_OUT.test(name))
  await inBatches(folders, (name) => shareLoose(join(source, name), join(target, name)))
}
