import { readdir } from 'node:fs/promises'
import { entryAt, inBatches } from '../disk.ts'
import type { ObjectStore } from '../object-store.ts'
import { onDisk, parentsOf, type RawPath, rootOf } from '../paths.ts'
import { dataFolderIn } from '../snapshot.ts'
import type { Change } from '../trees.ts'

/** What no snapshot holds, such as an ignored file, and yet lies where the changes would add something. */
export async function findObstacles(store: ObjectStore, root: string, changes: Change[]): Promise<RawPath[]> {
  const withStatus = (status: Change['status']): RawPath[] =>
    changes.filter((change) => change.status === status).map(({ path }) => path)
  const deleted = new Set(withStatus('deleted'))
  const dataFolder = await dataFolderIn(store, root)
  const obstacles = new Set<RawPath>()

  async function inspect(path: RawPath): Promise<void> {
    const stats = await entryAt(onDisk(root, path))
    if (!stats || deleted.has(path)) return
    if (!stats.isDirectory()) return void obstacles.add(path)
    for (const name of await readdir(onDisk(root, path), 'latin1')) await inspect(`${path}/${name}`)
  }

  await inBatches(withStatus('added'), async (path) => {
    if (rootOf(path, dataFolder)) return void obstacles.add(path)
    for (const parent of parentsOf(path)) {
      if (!(await entryAt(onDisk(root, parent)))?.isDirectory()) return inspect(parent)
    }
    return inspect(path)
  })
  return [...obstacles].sort()
}

/** The changed paths that the user has uncommitted work in, above or below. */
export function overlapping(changes: Change[], uncommitted: RawPath[]): RawPath[] {
  const dirty = new Set(uncommitted)
  const aboveDirty = new Set(uncommitted.flatMap(parentsOf))
  return changes.map(({ path }) => path).filter((path) => rootOf(path, dirty) !== undefined || aboveDirty.has(path))
}
