import { chmod, mkdir, rename } from 'node:fs/promises'
import { entryAt } from '../disk.ts'
import { listPaths, onDisk, parentsOf, type RawPath } from '../paths.ts'
import { entryInPlace, grantAccess } from '../write-extras.ts'

/** Moves paths to the same places under another folder, and gives the warning that says so. */
export async function setAside(root: string, paths: RawPath[], folder: string): Promise<string[]> {
  const moved: RawPath[] = []
  for (const path of paths.toSorted()) {
    // Nothing is moved through a link, which may lead out of the sandbox.
    if (!(await entryInPlace(root, path))) continue
    const parent = parentsOf(path).at(-1) ?? ''
    const mode = (await entryAt(onDisk(root, parent)))?.mode ?? 0o700
    await mkdir(onDisk(folder, parent), { recursive: true, mode: 0o700 })
    // A move writes to the folder that it leaves, and to a folder that is moved.
    for (const each of [parent, path]) await grantAccess(root, each)
    await rename(onDisk(root, path), onDisk(folder, path))
    await chmod(onDisk(root, parent), mode)
    moved.push(path)
  }
  return moved.length > 0 ? [`What no checkpoint can hold has been moved to ${folder}: ${listPaths(moved)}.`] : []
}
