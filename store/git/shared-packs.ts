import { rm, writeFile } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { WorkError } from '../../machines/model/errors.ts'
import { entryAt, flush, linesOf, namesIn, replaceFile } from './disk.ts'
import type { ObjectStore } from './object-store.ts'

// A pack that is linked from the project costs no disk while the project has it too. The store lists where each came
// from, so that it can leave those alone, and replace the ones that the project has dropped.
// Call all of these only inside `exclusively`.

const LIST = 'shared-packs'
/** The index goes first, because it is what makes git see a pack. */
const ENDINGS = ['idx', 'pack', 'keep', 'mtimes', 'rev']
/** About 100 objects. */
const SMALL_INDEX_BYTES = 4096

export function packsOf(store: ObjectStore): string {
  return join(store.path, 'objects', 'pack')
}

function nameOf(index: string): string {
  return basename(index, '.idx')
}

/**
 * Notes the packs that have just been linked, given by the paths of their indexes in the project. Of a pack that the
 * project has since replaced, only what no shared pack holds is kept. No object is lost.
 */
export async function noteSharedPacks(store: ObjectStore, indexes: string[]): Promise<void> {
  const known = await linesOf(join(store.path, LIST))
  const listed = [...new Set([...known, ...indexes])]
  const current: string[] = []
  for (const index of listed) if (await entryAt(index)) current.push(index)
  if (listed.length === known.length && current.length === listed.length) return

  const files = new Set(await namesIn(packsOf(store)))
  const isHere = (name: string): boolean => files.has(`${name}.idx`) && files.has(`${name}.pack`)
  const shared = new Set(current.map(nameOf).filter(isHere))
  const dropped = [...new Set(listed.map(nameOf))].filter((name) => isHere(name) && !shared.has(name))
  // With nothing to take their place, the project is gone, and its packs are best left as they are.
  try {
    if (dropped.length > 0 && shared.size > 0) await replacePacks(store, dropped, [...shared])
    if (dropped.length > 0 || (await isWorthPruning(current.filter((index) => !known.includes(index)))))
      await store.git.run(['prune-packed', '--quiet'])
  } catch (error) {
    // This only saves space, so it must not stop a plan. What stays is left to `gc`, which reports its own failures.
    if (!(error instanceof WorkError)) throw error
  }
  await replaceFile(join(store.path, LIST), current.map((index) => `${index}\n`).join(''))
}

/** Every apply brings the project a small pack, whose loose copies can wait. */
async function isWorthPruning(indexes: string[]): Promise<boolean> {
  const entries = await Promise.all(indexes.map(entryAt))
  return entries.some((entry) => (entry?.size ?? 0) > SMALL_INDEX_BYTES)
}

async function replacePacks(store: ObjectStore, dropped: string[], shared: string[]): Promise<void> {
  const input = [...dropped.map((name) => `${name}.pack\n`), ...shared.map((name) => `^${name}.pack\n`)].join('')
  const rest = await packInto(store, ['--stdin-packs'], input)
  await flush(packsOf(store))
  for (const name of dropped.filter((each) => each !== rest)) {
    for (const ending of ENDINGS) await rm(join(packsOf(store), `${name}.${ending}`), { force: true })
  }
}

/** Gives the new pack's name, or undefined if there was nothing to put in it. */
export async function packInto(store: ObjectStore, flags: string[], input: string): Promise<string | undefined> {
  const args = ['pack-objects', '--quiet', '--non-empty', '--delta-base-offset', ...flags, join(packsOf(store), 'pack')]
  const hash = await store.git.with({ settings: ['pack.packSizeLimit=0'] }).text(args, { input })
  return hash === '' ? undefined : `pack-${hash}`
}

/** Tells git to leave the shared packs as they are, and no others. Repacking one would make a second copy of it. */
export async function keepSharedPacks(store: ObjectStore): Promise<void> {
  await noteSharedPacks(store, [])
  const shared = new Set((await linesOf(join(store.path, LIST))).map(nameOf))
  for (const name of await namesIn(packsOf(store))) {
    if (name.endsWith('.keep') && !shared.has(basename(name, '.keep'))) await rm(join(packsOf(store), name))
    if (name.endsWith('.idx') && shared.has(nameOf(name))) await keepPack(store, nameOf(name))
  }
}

export function keepPack(store: ObjectStore, name: string): Promise<void> {
  return writeFile(join(packsOf(store), `${name}.keep`), '')
}
