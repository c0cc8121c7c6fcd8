import { readlink, realpath } from 'node:fs/promises'
import { join } from 'node:path'
import { inBatches } from '../disk.ts'
import type { ObjectStore } from '../object-store.ts'
import { toText } from '../paths.ts'
import { linksOf } from '../trees.ts'
import { isWithin } from './repoint.ts'

/** The links in a snapshot of `root` that name a place in it by an absolute path. */
export async function linksInto(store: ObjectStore, snapshot: string, root: string): Promise<string[]> {
  const links = (await linksOf(store, snapshot)).map(toText)
  const found: string[] = []
  await inBatches(links, async (path) => {
    const written = await readlink(join(root, path)).catch(() => '')
    if (!written.startsWith('/')) return
    if (isWithin(root, await realpath(written).catch(() => written))) found.push(path)
  })
  return found.sort()
}
